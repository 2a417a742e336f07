import { Agent, InterruptResponseContent, Model, tool } from "@strands-agents/sdk";
import { asksFirst, declined, script, serve, tokens, tools } from "./host.mjs";

class Scripted extends Model {
  constructor(order) {
    super();
    this.next = script(order);
  }

  updateConfig() {}

  getConfig() {
    return { modelId: "scripted" };
  }

  async *stream() {
    const call = this.next();
    const start = call && { type: "toolUseStart", name: call.name, toolUseId: call.id };
    const delta = call
      ? { type: "toolUseInputDelta", input: JSON.stringify(call.args) }
      : { type: "textDelta", text: "Refunded." };
    yield { type: "modelMessageStartEvent", role: "assistant" };
    yield { type: "modelContentBlockStartEvent", start };
    yield { type: "modelContentBlockDeltaEvent", delta };
    yield { type: "modelContentBlockStopEvent" };
    yield { type: "modelMessageStopEvent", stopReason: call ? "toolUse" : "endTurn" };
    const usage = { inputTokens: tokens.input, outputTokens: tokens.output, totalTokens: tokens.input + tokens.output };
    yield { type: "modelMetadataEvent", usage };
  }
}

const agentTools = Object.entries(tools).map(([name, { schema, run }]) => {
  const callback = (args, context) =>
    name === "issue_refund" && asksFirst(args.order_id) && !context.interrupt({ name: "approval" }).approved
      ? declined
      : run(args);
  return tool({ name, description: name, inputSchema: schema, callback });
});

serve((order) => {
  const agent = new Agent({ model: new Scripted(order), tools: agentTools, printer: false });
  let result;
  return async (approved) => {
    const answers = result?.interrupts.map(
      ({ id }) => new InterruptResponseContent({ interruptId: id, response: { approved } }),
    );
    result = await agent.invoke(answers ?? order);
    return String(result);
  };
});
