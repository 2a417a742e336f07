import type { ToolCall, Usage } from "../../api/evidence.ts";
import type { Call } from "./call.ts";

/** What a protocol makes of one whole, successful reply. */
export interface Answer {
  /** Undefined when the reply holds none where the protocol puts it. */
  text: string | undefined;
  body: unknown;
  toolCalls?: ToolCall[];
  usage?: Usage[];
}

/** One conversation's side of a protocol. It keeps the history or the ids that the next turn needs. */
export interface Protocol {
  send(call: Call): Promise<Answer>;
  close?(): Promise<void>;
}

export interface ProtocolModule {
  start(): Protocol;
}
