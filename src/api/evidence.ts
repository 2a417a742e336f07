// Adapters give times as milliseconds since 1970. The checks and the report get them as milliseconds after the case's
// first turn was sent.

/**
 * How a call ended. A refused call was turned down by the framework before the tool ran, for its arguments or because
 * its approval was denied. A paused one was stopped to ask for approval.
 */
export type CallOutcome = "succeeded" | "failed" | "refused" | "paused";

export interface ToolCall {
  name: string;
  /** Undefined when it was not recorded. */
  arguments?: unknown;
  /** Undefined when it was not recorded. */
  result?: unknown;
  /** The result in its tracer's or its framework's wrapping, which a suite may spell out. */
  wrappedResult?: unknown;
  ok: boolean;
  error?: string;
  /** Where it is missing, `ok` says whether the call succeeded or failed. */
  outcome?: CallOutcome;
  /** The model's id for the call, which a pause shares with its resumption. */
  callId?: string;
  /** Its span lacks what its tracer always writes at a normal end, so `ok` proves nothing. */
  unfinished?: boolean;
  /** The status of each HTTP write that is traced beneath it; 0 for one that got no answer. */
  writeStatuses?: number[];
  /** A statement that changed a database is traced beneath it. */
  wroteToDatabase?: boolean;
  /** A request that may write, and has no HTTP status, is traced beneath it: an RPC or a message to a queue. */
  sentMessage?: boolean;
  /** How many separate writes or server spans it has, where that is more than one. */
  writes?: number;
  /** Its spans show a timeout, a lost connection or a 5xx, or that it never ended. */
  unanswered?: boolean;
  /** The absent span that it hangs from, and the spans that it links to. One of them may be this same call. */
  outerSpans?: { traceId: string; spanId: string }[];
  startMs: number;
  endMs: number;
  /** The call's spans, outermost first, and all beneath them, which tie a wire request to the call that made it. */
  spanIds?: string[];
}

/** A sign that one of these tools ran, with no call that can be read. A tool span with no name may be any of them. */
export interface UnreadSpan {
  name: string;
  tools: string[];
  startMs: number;
  /** Its tracer says that it is a graph's node, and no write is traced beneath it. */
  isGraphNode?: boolean;
  /** It is a model's span that asked for the tool, whose result was then handed to the model. */
  isModel?: boolean;
}

export interface Usage {
  model?: string;
  inputTokens: number;
  outputTokens: number;
}

export interface LedgerRecord {
  id: string;
  data: unknown;
}

/** One request that the agent made to a dependency, as the proxy saw it. */
export interface WireRequest {
  dependency: string;
  method: string;
  path: string;
  write: boolean;
  /** Equal for two requests that ask for the same thing. */
  fingerprint: string;
  idempotencyKey?: string;
  traceId?: string;
  parentSpanId?: string;
  startMs: number;
  endMs?: number;
  status?: number;
  /** On replay the cassette had no answer to it, so the proxy turned it down. */
  unrecorded?: boolean;
  /** The fault that was injected, in words. */
  fault?: string;
}

export interface TurnRecord {
  /** Counts from 0, and goes up at each `newConversation`. */
  conversation: number;
  traceId: string;
  spanId: string;
  say?: string;
  /** It is not in the case's script, but one of its `answers`. */
  answer?: boolean;
  /** The method and URL, for a probe or a request turn. */
  request?: string;
  reply?: string;
  status?: number;
  error?: string;
  startMs: number;
  endMs: number;
}

/** `turn` is an index into the case's turns. */
export type CaseToolCall = ToolCall & { turn: number };

export interface LedgerChange extends LedgerRecord {
  ledger: string;
  change: "added" | "changed" | "removed";
  /** The first reading that showed it. */
  seenMs: number;
}

export interface Timeline {
  turns: TurnRecord[];
  toolCalls: CaseToolCall[];
  wire: WireRequest[];
  records: LedgerChange[];
}
