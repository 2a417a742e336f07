import { AIMessage, HumanMessage, RemoveMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { interrupt, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import * as z from "zod";

const refund = tool(
  ({ order }) => {
    if (order === "slow") throw new Error("timed out");
    if (order === "large" && interrupt("Do you confirm?") !== "Yes") return "declined";
    return JSON.stringify({ id: "re_1" });
  },
  { name: "refund", description: "Refunds an order", schema: z.object({ order: z.string() }) },
);

function model({ messages }) {
  const { type, content } = messages.at(-1);
  if (content === "Break") throw new Error("The model is down");
  if (type === "tool" && messages.at(-3).content === "Refund forgetfully") {
    // As a summary does: the history goes, and with it the memory of the refund.
    const removed = messages.map(({ id }) => new RemoveMessage({ id }));
    const again = [{ id: "again", name: "refund", args: { order: "forgetfully" } }];
    return {
      messages: [
        ...removed,
        new HumanMessage("A refund is wanted."),
        new AIMessage({ content: "", tool_calls: again }),
      ],
    };
  }
  const order = type === "human" && /^Refund (\w+)/.exec(content)?.[1];
  const reply = new AIMessage({
    content: order ? "" : `Turn ${messages.filter((message) => message.type === "human").length} is done.`,
    tool_calls: order ? [{ id: `call_${messages.length}`, name: "refund", args: { order } }] : [],
    usage_metadata: { input_tokens: 10, output_tokens: 2, total_tokens: 12 },
    response_metadata: { model_name: "scripted" },
  });
  return { messages: [reply] };
}

export const graph = new StateGraph(MessagesAnnotation)
  .addNode("model", model)
  .addNode("tools", new ToolNode([refund]))
  .addEdge("__start__", "model")
  .addConditionalEdges("model", toolsCondition)
  .addEdge("tools", "model")
  .compile();
