import type { ToolCall, Usage } from "../../api/evidence.ts";
import type { Variables } from "../../api/suite/variables.ts";

export interface AgentTurn {
  /** Already expanded; `variables` holds it too, as `message`. */
  message: unknown;
  variables: Variables;
  traceparent: string;
  /** The statuses that the case expects in place of 2xx. Such an answer is returned as it is. */
  expectedStatus?: readonly number[];
  signal: AbortSignal;
}

export interface AgentReply {
  status: number;
  headers: Record<string, string>;
  text: string;
  /** The whole reply, parsed, for `schema` and `capture`. */
  body: unknown;
  /** Only from protocols that report all of a turn's calls; it is what `traces.source: reply` reads. */
  toolCalls?: ToolCall[];
  usage?: Usage[];
  /** From `agent.capture`; later turns can use them. */
  captured?: Record<string, unknown>;
}

/** Keeps whatever history or ids its protocol needs. */
export interface Conversation {
  /** Sends the turn once. Throws a `FindingError` for anything but a whole, successful reply. */
  send(turn: AgentTurn): Promise<AgentReply>;
  /** Best effort; never throws. */
  close?(): Promise<void>;
}
