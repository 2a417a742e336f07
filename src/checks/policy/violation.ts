import type { Finding } from "../../api/finding.ts";
import type { Call } from "../calls.ts";

/** A turn, of a case or of a customer's conversation. */
export interface ObservedTurn<C extends Call = Call> {
  calls: readonly C[];
  /** `calls` is known to be all of them. */
  traced: boolean;
  approves?: readonly string[];
}

export interface Violation<C extends Call = Call> {
  rule: "after" | "reconcileWith" | "limit" | "undeclaredTools" | "arguments" | "result";
  call: C;
  /** Inconclusive where the trace does not record what the rule is about. */
  finding: Finding;
}
