import { randomBytes } from "node:crypto";
import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { tracing } from "@opentelemetry/sdk-node";

export const spansInAConversation = 10;

const said = (role: string, content: string) => JSON.stringify([{ role, parts: [{ type: "text", content }] }]);

/** The rules that the conversations below keep to. */
export const customerRules = {
  get_order: { result: { type: "object", required: ["id"] } },
  issue_refund: { sideEffect: true, subject: "$.order_id", after: "get_order" },
};

/** Makes the spans of good conversations with the real SDK: one turn looks an order up, and the next refunds it. */
export function customersOf(revision: string, promptBytes = 500): (conversations: number) => tracing.ReadableSpan[] {
  const ended: tracing.ReadableSpan[] = [];
  const tracer = new tracing.BasicTracerProvider({
    resource: resourceFromAttributes({ "service.name": "support-agent", "service.version": revision }),
    spanProcessors: [
      { onStart() {}, onEnd: (span) => ended.push(span), forceFlush: async () => {}, shutdown: async () => {} },
    ],
  }).getTracer("load");
  const turn = (conversation: string, tool: string, startTime: number) => {
    const agent = { "gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": conversation };
    const root = tracer.startSpan("invoke_agent support-agent", { attributes: agent, startTime });
    const step = (name: string, attributes: Record<string, string | number>, parent = root) => {
      const span = tracer.startSpan(name, { attributes, startTime }, trace.setSpan(ROOT_CONTEXT, parent));
      span.end(++startTime);
      return span;
    };
    const chat = () =>
      step("chat model", {
        ...{ "gen_ai.operation.name": "chat", "gen_ai.request.model": "model" },
        ...{ "gen_ai.usage.input_tokens": 900, "gen_ai.usage.output_tokens": 40 },
        "gen_ai.input.messages": said("user", "A customer's words. ".repeat(promptBytes / 20)),
        "gen_ai.output.messages": said("assistant", "The agent's words. ".repeat(10)),
      });
    chat();
    const call = step(`execute_tool ${tool}`, {
      ...{ "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool },
      "gen_ai.tool.call.arguments": JSON.stringify({ order_id: `ord_${conversation}`, amount: 2000 }),
      "gen_ai.tool.call.result": JSON.stringify({ id: `id_${conversation}`, total: 5000, status: "paid" }),
    });
    step("POST", { "http.request.method": "POST", "http.response.status_code": 200 }, call);
    chat();
    root.end(startTime);
  };
  return (conversations) => {
    for (let made = 0; made < conversations; made++) {
      const conversation = randomBytes(9).toString("base64url");
      turn(conversation, "get_order", Date.now() - 20);
      turn(conversation, "issue_refund", Date.now() - 10);
    }
    return ended.splice(0);
  };
}
