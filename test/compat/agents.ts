import type { TestContext } from "vitest";
import { freePort } from "../support/server.ts";
import { root } from "../support/smoke.ts";
import { startN8n } from "./n8n.ts";
import { installed, startServer } from "./programs.ts";

type Env = Record<string, string>;

/** What each needs in order to trace its tools' arguments, to use the backend's model, and to tell its maker nothing. */
const settings = ({ BACKEND_URL, OTEL_EXPORTER_OTLP_ENDPOINT }: Env) => ({
  "claude-agent-sdk": {
    ...{ ANTHROPIC_BASE_URL: BACKEND_URL, ANTHROPIC_API_KEY: "none", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    ...{ CLAUDE_CODE_ENABLE_TELEMETRY: "1", CLAUDE_CODE_ENHANCED_TELEMETRY_BETA: "1" },
    ...{ OTEL_TRACES_EXPORTER: "otlp", OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf" },
    ...{ OTEL_LOG_TOOL_DETAILS: "1", OTEL_LOG_TOOL_CONTENT: "1" },
    ...{ ENABLE_BETA_TRACING_DETAILED: "1", BETA_TRACING_ENDPOINT: OTEL_EXPORTER_OTLP_ENDPOINT },
  },
  crewai: { CREWAI_DISABLE_TELEMETRY: "true" },
  "google-adk": { GOOGLE_API_KEY: "none", OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "SPAN_ONLY" },
});

/** Gives its URL, and the suite's `agent` where that is not the harness's. */
export async function startAgent(
  context: TestContext,
  name: string,
  given: Env,
): Promise<{ target: string; agent?: object }> {
  if (name === "n8n")
    return { target: await startN8n(context, given), agent: { protocol: "n8n", url: "${target}/chat" } };
  const env = { ...given, ...settings(given)[name] };
  const start = async (...command: string[]) => startServer(context, command, await freePort(), env);
  const python = (file: string) =>
    start(installed("python", name, "bin/python"), "-B", `${root}test/compat/agents/${file}.py`);
  if (name === "spring-ai") return { target: await start("java", "-jar", installed("spring/target/agent.jar")) };
  if (name === "mcp") env.MCP_URL = `${await python("mcp-server")}/mcp`;
  return { target: await python(`${name}-agent`) };
}
