import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { asksFirst, declined, script, tokens, tools } from "./host.mjs";

class Scripted extends BaseChatModel {
  #next;

  constructor(order) {
    super({});
    this.#next = script(order);
  }

  _llmType() {
    return "scripted";
  }

  bindTools() {
    return this;
  }

  async _generate() {
    const call = this.#next();
    const usage_metadata = { input_tokens: tokens.input, output_tokens: tokens.output, total_tokens: 0 };
    const message = new AIMessage({ content: call ? "" : "Refunded.", tool_calls: call ? [call] : [], usage_metadata });
    return { generations: [{ text: message.content, message }] };
  }
}

const agentTools = Object.entries(tools).map(([name, { schema, run }]) => {
  const isDeclined = ({ order_id }) =>
    name === "issue_refund" && asksFirst(order_id) && !interrupt("Approve?").approved;
  return tool((args) => (isDeclined(args) ? declined : run(args)), { name, description: name, schema });
});

export function converse(order, config) {
  const agent = createReactAgent({ llm: new Scripted(order), tools: agentTools, checkpointer: new MemorySaver() });
  return async (approved) => {
    const input =
      approved === undefined ? { messages: [{ role: "user", content: order }] } : new Command({ resume: { approved } });
    const { messages } = await agent.invoke(input, { ...config, configurable: { thread_id: order } });
    return messages.at(-1).content;
  };
}
