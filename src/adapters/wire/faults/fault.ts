import type { Outcome } from "../message.ts";

export interface Passage {
  /** Sends the request on, once for each call. */
  forward(): Promise<Outcome>;
  /** Aborts when the agent hangs up. */
  left: AbortSignal;
}

export interface Fault {
  /** For the timeline. */
  words: string;
  /** Gives what the agent gets. */
  apply(passage: Passage): Promise<Outcome>;
}
