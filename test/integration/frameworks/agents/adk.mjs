import { asksFirst, script, serve, tokens, tools } from "./host.mjs";

// ADK has its own copy of the OpenTelemetry API, which finds only a provider that was registered before it loaded.
const { BaseLlm, FunctionTool, InMemoryRunner, LlmAgent, setLogger } = await import("@google/adk");
setLogger(null);

class Scripted extends BaseLlm {
  constructor(order) {
    super({ model: "scripted" });
    this.next = script(order);
  }

  async *generateContentAsync() {
    const functionCall = this.next();
    yield {
      content: { role: "model", parts: [functionCall ? { functionCall } : { text: "Refunded." }] },
      usageMetadata: { promptTokenCount: tokens.input, candidatesTokenCount: tokens.output },
    };
  }
}

serve((order) => {
  const agentTools = Object.entries(tools).map(([name, { schema, run }]) => {
    const requireConfirmation = name === "issue_refund" && asksFirst(order);
    return new FunctionTool({ name, description: name, parameters: schema, execute: run, requireConfirmation });
  });
  const agent = new LlmAgent({ name: "refunds", model: new Scripted(order), tools: agentTools });
  const runner = new InMemoryRunner({ agent, appName: "shop" });
  const session = { appName: "shop", userId: order, sessionId: order };
  let request;
  return async (confirmed) => {
    if (!request) await runner.sessionService.createSession(session);
    const part = request
      ? { functionResponse: { id: request.id, name: request.name, response: { confirmed } } }
      : { text: order };
    const parts = [];
    for await (const { content } of runner.runAsync({ ...session, newMessage: { role: "user", parts: [part] } }))
      parts.push(...(content?.parts ?? []));
    request = parts.find(({ functionCall }) => functionCall?.name === "adk_request_confirmation")?.functionCall;
    return parts.at(-1)?.text;
  };
});
