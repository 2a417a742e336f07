import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import type { TestContext } from "vitest";
import { folder } from "../support/folder.ts";
import { freePort } from "../support/server.ts";
import { root } from "../support/smoke.ts";
import { installed, startServer } from "./programs.ts";

/** Starts n8n with the workflow in examples/n8n, whose AI Agent node may be given an older version. */
export async function startN8n(context: TestContext, given: Record<string, string>, agentVersion?: number) {
  const { BACKEND_URL, OTEL_EXPORTER_OTLP_ENDPOINT } = given;
  const example = readFileSync(`${root}examples/n8n/workflow.json`, "utf8");
  const workflow = JSON.parse(example.replaceAll("https://payments.example.com", BACKEND_URL!));
  if (agentVersion) workflow.nodes.find(({ name }) => name === "Agent").typeVersion = agentVersion;
  const model = { id: "model", name: "Model", type: "openAiApi", data: { apiKey: "none", url: `${BACKEND_URL}/v1` } };
  const home = folder({ "workflow.json": JSON.stringify(workflow), "credentials.json": JSON.stringify([model]) });
  const port = await freePort();
  const env = {
    ...{ ...given, HOME: home, N8N_LISTEN_ADDRESS: "127.0.0.1", N8N_PORT: String(port) },
    ...{ N8N_RUNNERS_BROKER_PORT: String(await freePort()), N8N_DIAGNOSTICS_ENABLED: "false" },
    ...{ N8N_VERSION_NOTIFICATIONS_ENABLED: "false", N8N_TEMPLATES_ENABLED: "false" },
    ...{ N8N_COMMUNITY_PACKAGES_ENABLED: "false", N8N_LICENSE_AUTO_RENEW_ENABLED: "false" },
    ...{ N8N_OTEL_ENABLED: "true", N8N_OTEL_EXPORTER_OTLP_ENDPOINT: OTEL_EXPORTER_OTLP_ENDPOINT },
  };
  const [node, n8n] = [installed("programs/bin/node"), installed("n8n/node_modules/n8n/bin/n8n")];
  for (const args of [
    ["import:credentials", `--input=${join(home, "credentials.json")}`],
    ["import:workflow", `--input=${join(home, "workflow.json")}`],
    ["publish:workflow", `--id=${workflow.id}`],
  ])
    await execa(node, [n8n, ...args], { env, extendEnv: false });
  const webhook = `${await startServer(context, [node, n8n, "start"], port, env)}/webhook/refunds`;
  // It listens before its workflows do.
  const ask = () =>
    fetch(`${webhook}/chat`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: '{"chatInput": "Hello", "sessionId": "0"}',
    });
  await context.expect.poll(async () => (await ask()).text(), { timeout: 240_000, interval: 1000 }).toContain("output");
  return webhook;
}
