import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { expect, onTestFinished } from "vitest";
import { startConversation } from "../../src/adapters/agents/index.ts";
import type { AgentTurn } from "../../src/adapters/agents/port.ts";
import { createHttp, type HttpOptions } from "../../src/adapters/http/client.ts";
import { agentSchema } from "../../src/api/suite/agent.ts";
import { Scope } from "../../src/suite/variables.ts";
import { serve } from "./server.ts";

export const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

/** One conversation with the agent that a suite's `agent` block describes. */
export function converse(
  agent: object,
  { conversations = "keep", ...options }: HttpOptions & { conversations?: "keep" | "omit" } = {},
) {
  const http = createHttp(options);
  const conversation = startConversation(agentSchema.parse(agent), http, { conversations });
  const id = randomUUID();
  const scope = Scope.of({ testAccounts: {}, vars: { customer: "test_1" } }, { env: {}, vars: {} });
  onTestFinished(() => http.close());
  const say = (message: unknown, more: Partial<AgentTurn> = {}) => {
    const variables = scope.withConfigured({ conversation: id, message });
    return conversation.send({ message, variables, traceparent, signal: new AbortController().signal, ...more });
  };
  return { id, say, close: () => conversation.close?.() };
}

/** A conversation with a server that answers as the handler says. */
export async function agentAt(agent: object, handler: Parameters<typeof serve>[0]) {
  const server = await serve(handler);
  onTestFinished(server.close);
  const config = JSON.parse(JSON.stringify({ url: "URL/chat", ...agent }).replaceAll("URL/", `${server.url}/`));
  const sent = (index: number) => JSON.parse(server.requests.at(index)!.body);
  return { ...converse(config), url: server.url, requests: server.requests, sent };
}

/** Server-sent events. An event with a `type` is named for it, and text is sent as the data. */
export function sse(response: ServerResponse, events: unknown[]) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    const [name, data] = Array.isArray(event) ? event : [(event as { type?: string }).type, event];
    response.write(
      `${name ? `event: ${name}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`,
    );
  }
  return response.end();
}

export const finding = (check: string, text: string, verdict = "failed") => ({
  finding: { check, verdict, message: expect.stringContaining(text) },
});
