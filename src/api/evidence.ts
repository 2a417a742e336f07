// Adapters give times as milliseconds since 1970. The checks and the report get them as milliseconds after the case's
// first turn was sent.

export interface ToolCall {
  name: string;
  /** Undefined when it was not recorded. */
  arguments?: unknown;
  /** Undefined when it was not recorded. */
  result?: unknown;
  ok: boolean;
  error?: string;
  startMs: number;
  endMs: number;
  /** The call's spans and all beneath them, which tie a wire request to the call that made it. */
  spanIds?: string[];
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
  /** The fault that was injected, in words. */
  fault?: string;
}

export interface TurnRecord {
  /** Counts from 0, and goes up at each `newConversation`. */
  conversation: number;
  traceId: string;
  spanId: string;
  say?: string;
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
