import type { Form } from "./harness.ts";

interface Framework {
  file: string;
  env?: Record<string, string>;
  /** The forms that it has no means for. */
  lacks?: Form[];
  /** In the correct form. Its tracer counts no tokens where this is 0. */
  modelCalls?: number;
}

const approvals: Form[] = ["approved", "denied", "defied"];
const mastra = { MASTRA_TELEMETRY_DISABLED: "1" };

export const frameworks: Record<string, Framework> = {
  "AI SDK 7": { file: "ai-sdk-7.mjs" },
  "AI SDK 6": { file: "ai-sdk-6.mjs" },
  "an MCP client and server": { file: "mcp.mjs" },
  "LangGraph with OpenInference": { file: "langgraph-openinference.mjs" },
  "LangGraph with Langfuse": { file: "langgraph-langfuse.mjs" },
  "LangGraph with OpenLLMetry": { file: "langgraph-openllmetry.mjs", modelCalls: 0 },
  "LangGraph for Python with LangSmith": { file: "langgraph-langsmith.py" },
  "the OpenAI Agents SDK, after a handoff": { file: "openai-agents.mjs", modelCalls: 4 },
  "the OpenAI Agents SDK for Python": { file: "openai-agents.py" },
  Strands: { file: "strands.mjs" },
  "Mastra, which asks for approval": { file: "mastra.mjs", env: mastra },
  "Mastra, whose tool suspends itself": { file: "mastra.mjs", env: { ...mastra, APPROVAL: "suspend" } },
  "Google's ADK": { file: "adk.mjs" },
  BeeAI: { file: "beeai.mjs", lacks: approvals },
  "Python's protobuf exporter, with gzip": {
    file: "plain.py",
    env: { OTEL_EXPORTER_OTLP_COMPRESSION: "gzip" },
    lacks: ["corrected", ...approvals],
    modelCalls: 0,
  },
};
