import { OpenAIAgentsInstrumentation } from "@arizeai/openinference-instrumentation-openai-agents";
import * as agents from "@openai/agents";
import { asksFirst, provider, script, serve, timeoutMs, tokens, tools } from "./host.mjs";

// This replaces the SDK's own exporter, so nothing goes to OpenAI.
new OpenAIAgentsInstrumentation({ tracerProvider: provider }).manuallyInstrument(agents, { exclusiveProcessor: true });
// The SDK turns its tracing off where NODE_ENV is test.
agents.setTracingDisabled(false);

/** A model that gives these outputs in turn, and traces itself as the SDK's own models do. */
function scripted(output) {
  const usage = { input_tokens: tokens.input, output_tokens: tokens.output };
  return {
    getResponse: () =>
      agents.withGenerationSpan(async (span) => {
        Object.assign(span.spanData, { model: "scripted", usage });
        return { usage: new agents.Usage(usage), output: [output()] };
      }),
  };
}

const callOf = ({ id, name, args }) => ({ type: "function_call", callId: id, name, arguments: JSON.stringify(args) });
const reply = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Refunded." }] };

serve((order) => {
  const next = script(order);
  const refunds = new agents.Agent({
    name: "refunds",
    model: scripted(() => {
      const call = next();
      return call ? callOf(call) : reply;
    }),
    tools: Object.entries(tools).map(([name, { schema, run }]) =>
      agents.tool({
        ...{ name, description: name, parameters: schema, execute: run },
        ...(name === "issue_refund" && { needsApproval: asksFirst(order), timeoutMs: timeoutMs(order) }),
      }),
    ),
  });
  const triage = new agents.Agent({
    name: "triage",
    model: scripted(() => callOf({ id: "handoff", name: "transfer_to_refunds", args: {} })),
    handoffs: [refunds],
  });
  let result;
  return async (approved) => {
    for (const request of result?.interruptions ?? []) result.state[approved ? "approve" : "reject"](request);
    result = await agents.run(triage, result?.state ?? order);
    return result.interruptions.length === 0 && result.finalOutput;
  };
});
