import type { CallOutcome, CaseToolCall, WireRequest } from "../api/evidence.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { own } from "../base/json.ts";
import type { Action, Ended } from "./action.ts";

/** A call of a case, with its action and what the calls around it and the ledgers say of it. */
export interface Call extends Ended<CaseToolCall> {
  action: Action;
  /** As the agent spelt them. Empty if they are not declared, or not recorded. */
  subjects: string[];
  /** What it sent through the proxy. */
  requests: WireRequest[];
  /** The framework stopped it before the tool ran. */
  neverRan: boolean;
  /** It only asked for approval, or is the "no" that it got. */
  isUnapproved?: boolean;
  /** The turn of the pause that it resumes. */
  pausedInTurn?: number;
  /** It was answered with an error, and a later call mends it, or still may. */
  isCorrected?: boolean;
  /** It repeats an earlier call in a way that should have no second effect, which the ledger has to prove. */
  retry?: "proved" | "undecided";
}

/** A call that failed or timed out may still have acted. */
export function mayHaveActed({ outcome }: { outcome: CallOutcome }): boolean {
  return outcome === "succeeded" || outcome === "failed";
}

export function isSideEffect(call: { name: string; outcome: CallOutcome }, tools: ToolRules): boolean {
  return own(tools, call.name)?.sideEffect === true && mayHaveActed(call);
}

/** It may have acted, and is neither a harmless retry nor the error before a correction. */
export function isSeparateAction(call: Call): boolean {
  return mayHaveActed(call) && !call.retry && !call.isCorrected;
}
