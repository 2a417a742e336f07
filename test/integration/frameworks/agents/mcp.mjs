// The AI SDK, whose tools are on an MCP server, so that each call is three nested spans. The MCP SDK has no tracing
// of its own: the client's and the server's spans are made here, as OpenTelemetry's MCP conventions describe them.
import { OpenTelemetry } from "@ai-sdk/otel";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { context, propagation, ROOT_CONTEXT, SpanKind, trace } from "@opentelemetry/api";
import * as ai from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { converse } from "./ai-sdk-loop.mjs";
import { serve, tools } from "./host.mjs";

ai.registerTelemetry(new OpenTelemetry());

function traced(name, kind, parent, call) {
  const attributes = { "mcp.method.name": "tools/call", "gen_ai.tool.name": name };
  return trace.getTracer("mcp").startActiveSpan(`tools/call ${name}`, { kind, attributes }, parent, (span) => {
    return call().finally(() => span.end());
  });
}

const server = new McpServer({ name: "payments", version: "1" });
for (const [name, { schema, run }] of Object.entries(tools)) {
  server.registerTool(name, { inputSchema: schema.shape }, (args, { _meta }) =>
    traced(name, SpanKind.SERVER, propagation.extract(ROOT_CONTEXT, _meta), async () => ({
      content: [{ type: "text", text: JSON.stringify(await run(args)) }],
    })),
  );
}
const client = new Client({ name: "agent", version: "1" });
const [near, far] = InMemoryTransport.createLinkedPair();
await Promise.all([server.connect(far), client.connect(near)]);

const run = (name, args) =>
  traced(name, SpanKind.CLIENT, context.active(), () => {
    const _meta = {};
    propagation.inject(context.active(), _meta);
    return client.callTool({ name, arguments: args, _meta });
  });
serve((order) => converse(ai, MockLanguageModelV4, order, { run }));
