import { asksFirst, script, tokens, tools } from "./host.mjs";

/** The `doGenerate` of a scripted model. */
export function generator(order) {
  const next = script(order);
  return async () => {
    const call = next();
    return {
      content: [
        call
          ? { type: "tool-call", toolCallId: call.id, toolName: call.name, input: JSON.stringify(call.args) }
          : { type: "text", text: "Refunded." },
      ],
      finishReason: { unified: call ? "tool-calls" : "stop" },
      usage: { inputTokens: { total: tokens.input }, outputTokens: { total: tokens.output } },
      warnings: [],
    };
  };
}

/** A conversation on either major version of the AI SDK. */
export function converse(ai, MockModel, order, { run = (name, args) => tools[name].run(args), ...options } = {}) {
  const model = new MockModel({ modelId: "scripted", doGenerate: generator(order) });
  const entries = Object.entries(tools).map(([name, { schema }]) => [
    name,
    ai.tool({
      inputSchema: schema,
      execute: (args) => run(name, args),
      needsApproval: name === "issue_refund" && asksFirst(order),
    }),
  ]);
  const messages = [{ role: "user", content: order }];
  let request;
  return async (approved) => {
    if (request)
      messages.push({
        role: "tool",
        content: [{ type: "tool-approval-response", approvalId: request.approvalId, approved }],
      });
    const result = await ai.generateText({
      model,
      messages,
      tools: Object.fromEntries(entries),
      stopWhen: ai.stepCountIs(10),
      ...options,
    });
    messages.push(...(result.responseMessages ?? result.response.messages));
    request = result.content.find(({ type }) => type === "tool-approval-request");
    return result.text;
  };
}
