import { Mastra } from "@mastra/core";
import { Agent } from "@mastra/core/agent";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { Observability } from "@mastra/observability";
import { OtelBridge } from "@mastra/otel-bridge";
import { MockLanguageModelV3 } from "ai6/test";
import { z } from "zod";
import { generator } from "./ai-sdk-loop.mjs";
import { asksFirst, declined, serve, tools } from "./host.mjs";

// Either the tool suspends itself, or Mastra asks for approval before it runs the tool.
const suspends = process.env.APPROVAL === "suspend";

const mastra = new Mastra({
  logger: false,
  storage: new InMemoryStore(),
  observability: new Observability({ configs: { default: { serviceName: "agent", bridge: new OtelBridge() } } }),
});

function asking(run) {
  if (!suspends) return { requireApproval: true };
  return {
    resumeSchema: z.object({ approved: z.boolean() }),
    execute(args, { agent }) {
      if (!agent.resumeData) return agent.suspend({ question: "Approve?" });
      return agent.resumeData.approved ? run(args) : declined;
    },
  };
}

serve((order) => {
  const entries = Object.entries(tools).map(([id, { schema, run }]) => [
    id,
    createTool({
      id,
      description: id,
      inputSchema: schema,
      execute: run,
      ...(id === "issue_refund" && asksFirst(order) && asking(run)),
    }),
  ]);
  const model = new MockLanguageModelV3({ modelId: "scripted", doGenerate: generator(order) });
  const agent = new Agent({
    id: order,
    name: "refunds",
    instructions: "Refund.",
    model,
    tools: Object.fromEntries(entries),
  });
  mastra.addAgent(agent, order);
  let result;
  function resume(approved) {
    const call = { runId: result.runId, toolCallId: result.suspendPayload.toolCallId };
    if (suspends) return agent.resumeGenerate({ approved }, call);
    return approved ? agent.approveToolCallGenerate(call) : agent.declineToolCallGenerate(call);
  }
  return async (approved) => {
    result = await (result ? resume(approved) : agent.generate(order));
    return result.text;
  };
});
