import type { TraceSource, TraceView, TurnEnd } from "../port.ts";

/** Takes the tool calls from the agent's own reply, for protocols that report them. */
export function openReply(): TraceSource {
  return {
    follow: async () => ({ complete: async (end) => viewOf(end), close: (): void => {} }),
    close: async (): Promise<void> => {},
  };
}

function viewOf({ reply, optional }: TurnEnd): TraceView {
  const view = { toolCalls: reply?.toolCalls ?? [], usage: reply?.usage ?? [], resources: [] };
  if (reply?.toolCalls?.length === 0) {
    return {
      ...view,
      hint: "the reply reported no tool call. If the agent hides its calls, use another traces.source",
    };
  }
  if (reply?.toolCalls || optional) return view;
  const problem = reply
    ? "the agent's reply does not report its tool calls. Use a protocol that does, or another traces.source"
    : "the turn has no whole reply, so its tool calls are unknown";
  return { ...view, problem };
}
