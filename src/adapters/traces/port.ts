import type { ToolCall, UnreadSpan, Usage } from "../../api/evidence.ts";
import type { AgentReply } from "../agents/port.ts";
import type { Span } from "./span.ts";

export interface TraceParent {
  traceId: string;
  spanId: string;
}

export interface TraceView {
  /** In order of their start. Where spans are missing, two that may be one call count as one. */
  toolCalls: ToolCall[];
  /** For each call, what tells its span from all others, and when that came. */
  origins?: ({ id: string; receivedMs: number } | undefined)[];
  /** The first child of our parent: its times on the agent's clock, and when it came on ours. */
  top?: { startMs: number; endMs: number; receivedMs: number };
  usage: Usage[];
  /** Where the calls come from spans. */
  spans?: readonly Span[];
  /** Each may be a call that `toolCalls` lacks. */
  unread?: UnreadSpan[];
  /** The resource attributes of the spans that are children of our parent. */
  resources: Record<string, unknown>[];
  /** Why the trace is not complete, and how to mend that. */
  problem?: string;
  /** Why a complete trace may show no tool call, and how to mend that. Set only when it shows none. */
  hint?: string;
}

export interface TurnEnd {
  /** Missing when the turn failed. */
  reply?: AgentReply;
  /** The request may have gone to something untraced, so no span at all within `quiet` is no problem. */
  optional?: boolean;
}

export interface TraceFollower {
  /**
   * Call it once the turn has ended. It waits until the trace is complete, or `timeout` has passed. It may be called
   * again later, and then waits only if spans have come since. It rejects only with the signal's reason.
   */
  complete(end: TurnEnd, signal: AbortSignal): Promise<TraceView>;
  /** Frees the trace. Never throws. */
  close(): void;
}

export interface TraceSource {
  /**
   * Call it before the turn is sent; it throws a `FindingError` if the trace could not be read later.
   * `onWhole` is called whenever new spans leave the trace rooted and without a hole, before any wait for `quiet`.
   * For a large trace those calls are spaced out. The first span to come after `complete` has found no problem always
   * brings a call at once.
   */
  follow(parent: TraceParent, onWhole: (view: TraceView) => void, signal: AbortSignal): Promise<TraceFollower>;
  close(): Promise<void>;
}
