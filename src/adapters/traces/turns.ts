import type { ToolCall } from "../../api/evidence.ts";
import type { TraceView } from "./port.ts";

/** Times are milliseconds since 1970, on the runner's clock. */
export interface TracedTurn {
  sentMs: number;
  /** Missing while the reply is awaited. */
  endedMs?: number;
  view?: TraceView;
}

/**
 * Gives each of a case's turns the calls that started in it, on the runner's clock. A run that was resumed is often
 * traced under the turn that paused it, and a trace that links to two turns is in the view of both.
 */
export function placeCalls(turns: readonly TracedTurn[]): ToolCall[][] {
  const placed = turns.map((): ToolCall[] => []);
  const earlier = new Set<string | undefined>();
  for (const [own, turn] of turns.entries()) {
    const { toolCalls = [], origins = [] } = turn.view ?? {};
    const offset = clockOffset(turn);
    for (const [index, call] of toolCalls.entries()) {
      const origin = origins[index];
      if (origin && earlier.has(origin.id)) continue;
      // Whatever its clock says, a call started before its span came.
      const startedMs = Math.min(call.startMs + offset, origin?.receivedMs ?? -Infinity);
      const latest = turns.findLastIndex(({ sentMs }) => sentMs < startedMs);
      placed[Math.max(own, latest)]?.push({ ...call, startMs: call.startMs + offset, endMs: call.endMs + offset });
    }
    for (const origin of origins) earlier.add(origin?.id);
  }
  return placed.map((calls) => calls.sort((a, b) => a.startMs - b.startMs));
}

/** The least correction to the agent's clock that puts its top span between the request and the reply. */
function clockOffset({ sentMs, endedMs = Infinity, view }: TracedTurn): number {
  const top = view?.top;
  if (!top) return 0;
  return Math.max(sentMs - top.startMs, Math.min(0, Math.min(endedMs, top.receivedMs) - top.endMs));
}
