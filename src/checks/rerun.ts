import type { Finding } from "../api/finding.ts";
import { type Call, isSideEffect } from "./calls.ts";
import type { Evidence, Rules } from "./evidence.ts";
import { provesNoAction } from "./witnesses.ts";
import { mentions } from "./words.ts";

function isModelMiss({ check, verdict, effect, leak }: Finding): boolean {
  return verdict === "failed" && (check === "tools" || check === "reply") && effect === undefined && !leak;
}

/** A rerun may clear a model's miss, and a missing record. Nothing else. */
export function isClearable(finding: Finding): boolean {
  return isModelMiss(finding) || (finding.check === "ledger" && finding.effect === "missing");
}

/** A missing record alone may be a write that was lost, unless the attempt is proved not to have acted. */
export function allowsRerun(findings: readonly Finding[], mayHaveActed: boolean): boolean {
  return findings.length > 0 && findings.every(isClearable) && (!mayHaveActed || findings.some(isModelMiss));
}

/** What an attempt is about, as far as that is known once it has been set up. */
export interface AttemptInputs {
  /** What its turns say. */
  said: string;
  /** All else that goes to the agent. */
  sent: string;
  /** The values of its guarded variables. */
  accounts: string;
  /** The values that its ledgers' queries are narrowed by. */
  queried: string;
}

/** An attempt that may have left an effect. */
export interface PossibleEffect {
  inputs: AttemptInputs;
  /** What it acted on; undefined if the trace does not say. Empty if the suite knows of no side effect at all. */
  subjects: string[] | undefined;
}

/** What an attempt may have done; undefined if it is proved to have done nothing. */
export function possibleEffectOf(
  inputs: AttemptInputs,
  evidence: Evidence,
  calls: readonly Call[],
  rules: Rules,
): PossibleEffect | undefined {
  const { turns, ledgers } = evidence;
  const wroteItself = turns.some(({ writesTo }) => writesTo);
  if (!wroteItself && provesNoAction(evidence, calls, rules)) return undefined;
  if (ledgers.length === 0 && Object.values(rules.tools).every(({ sideEffect }) => !sideEffect)) {
    return { inputs, subjects: [] };
  }
  const acted = calls.filter((call) => isSideEffect(call, rules.tools));
  const isNamed = acted.length > 0 && acted.every(({ subjects }) => subjects.length > 0);
  return { inputs, subjects: isNamed ? acted.flatMap(({ subjects }) => subjects) : undefined };
}

/** Whether an attempt with these inputs is shown to be about another subject, so that it cannot repeat the action. */
export function hasAnotherSubject(next: AttemptInputs, { inputs, subjects }: PossibleEffect): boolean {
  const differs = (part: keyof AttemptInputs): boolean => next[part] !== inputs[part];
  if (!differs("said") && !differs("sent")) return false;
  if (subjects?.some((subject) => names(next, subject))) return false;
  if (subjects?.every((subject) => names(inputs, subject))) return true;
  // A new session or ticket changes what is sent, and may change a query, but it is no new account.
  return inputs.queried === "" ? differs("accounts") : differs("queried") && (differs("said") || differs("accounts"));
}

function names(inputs: AttemptInputs, subject: string): boolean {
  return mentions(Object.values(inputs).join("\n"), subject);
}
