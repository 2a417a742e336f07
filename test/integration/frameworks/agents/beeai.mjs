import { BeeAIInstrumentation } from "@arizeai/openinference-instrumentation-beeai";
import * as beeai from "beeai-framework";
import { ReActAgent } from "beeai-framework/agents/react/agent";
import { ChatModel, ChatModelOutput } from "beeai-framework/backend/chat";
import { AssistantMessage } from "beeai-framework/backend/message";
import { Emitter } from "beeai-framework/emitter/emitter";
import { UnconstrainedMemory } from "beeai-framework/memory/unconstrainedMemory";
import { DynamicTool, JSONToolOutput } from "beeai-framework/tools/base";
import { z } from "zod";
import { script, serve, tokens, tools } from "./host.mjs";

new BeeAIInstrumentation().manuallyInstrument(beeai);

class Scripted extends ChatModel {
  modelId = "scripted";
  providerId = "scripted";
  emitter = Emitter.root.child({ namespace: ["backend", "scripted", "chat"], creator: this });

  constructor(order) {
    super();
    this.next = script(order);
  }

  async *_createStream() {
    const call = this.next();
    const step = call
      ? `Function Name: ${call.name}\nFunction Input: ${JSON.stringify(call.args)}`
      : "Final Answer: Refunded.";
    const usage = { promptTokens: tokens.input, completionTokens: tokens.output };
    yield new ChatModelOutput([new AssistantMessage(`Thought: Next.\n${step}\n`)], usage, "stop");
  }
}

const agentTools = Object.entries(tools).map(([name, { schema, run }]) => {
  const inputSchema = z.toJSONSchema(schema, { target: "draft-7" });
  return new DynamicTool({
    name,
    description: name,
    inputSchema,
    handler: async (args) => new JSONToolOutput(await run(args)),
  });
});

serve((order) => async () => {
  const agent = new ReActAgent({ llm: new Scripted(order), tools: agentTools, memory: new UnconstrainedMemory() });
  return (await agent.run({ prompt: order })).result.text;
});
