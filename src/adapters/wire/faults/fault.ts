import type { Outcome } from "../message.ts";

export interface FaultContext {
  /** Sends the request on, once for each call. */
  forward(): Promise<Outcome>;
  /** Aborts when the agent hangs up. */
  left: AbortSignal;
}

export interface Fault {
  /** For the timeline. */
  words: string;
  /** Gives what the agent gets. */
  apply(pending: FaultContext): Promise<Outcome>;
}
