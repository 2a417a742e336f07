import type { Boundary } from "../api/finding.ts";
import { type CaseResult, countVerdicts, type Report } from "../api/report.ts";
import { verdicts } from "../api/verdict.ts";
import { plural } from "../base/text.ts";
import { thresholdRows } from "./gate-figures.ts";

export const marks = { passed: "✓", failed: "✗", inconclusive: "?" } as const;

const boundaryMeanings: Record<Boundary, string> = {
  "tool-choice": "which tool was called",
  arguments: "what the tool was called with",
  authority: "whether the agent was allowed to act",
  execution: "how the call was carried out",
  state: "what was left behind",
  termination: "how the conversation ended",
};

export function describeBoundary(boundary: Boundary): string {
  return `${boundary.replace("-", " ")} (${boundaryMeanings[boundary]})`;
}

export function titleOf({ name, repeat }: { name: string; repeat?: number }): string {
  return repeat === undefined ? name : `${name} #${repeat}`;
}

export interface Groups {
  /** Failed first, then inconclusive. */
  problems: CaseResult[];
  passed: CaseResult[];
  stopped: CaseResult[];
}

export function groupCases(cases: readonly CaseResult[]): Groups {
  const isStopped = (result: CaseResult): boolean => result.stopped === true && result.verdict === "inconclusive";
  return {
    problems: [
      ...cases.filter((result) => result.verdict === "failed"),
      ...cases.filter((result) => result.verdict === "inconclusive" && !isStopped(result)),
    ],
    passed: cases.filter((result) => result.verdict === "passed"),
    stopped: cases.filter(isStopped),
  };
}

/** The first run of each case comes first, so that one case's repeats cannot crowd out the other cases. */
export function mostTelling(
  problems: readonly CaseResult[],
  limit: number,
): { shown: CaseResult[]; rest: CaseResult[] } {
  const firsts = new Set(new Map(problems.toReversed().map((result) => [result.name, result])).values());
  const ranked = [...problems.filter((one) => firsts.has(one)), ...problems.filter((one) => !firsts.has(one))];
  return { shown: ranked.slice(0, limit), rest: ranked.slice(limit) };
}

/** Such as `1 failed, 18 passed (1 flaky), 3 stopped`. A gate's missed thresholds come first, since all cases may pass. */
export function tally(report: Report): string {
  const { cases, rejudged } = report;
  const missed = thresholdRows(report)
    .filter(({ judgement }) => judgement.verdict === "failed")
    .map(({ label, value, limit }) => `${label} is ${value}, and must be ${limit}. `);
  const { problems, passed, stopped } = groupCases(cases);
  const counts = countVerdicts([...problems, ...passed]);
  const flaky = passed.filter((result) => result.flaky).length;
  const parts = [...verdicts.slice(1), "passed" as const]
    .filter((verdict) => counts[verdict] > 0)
    .map((verdict) => `${counts[verdict]} ${verdict}${verdict === "passed" && flaky ? ` (${flaky} flaky)` : ""}`);
  if (stopped.length > 0) parts.push(`${stopped.length} stopped`);
  return `${missed.join("")}${parts.join(", ") || "no cases"}${rejudged ? ", rejudged from a saved run" : ""}`;
}

export function someTitles(cases: readonly CaseResult[], limit = 5): string {
  const more = cases.length > limit ? ` and ${cases.length - limit} more` : "";
  return cases.slice(0, limit).map(titleOf).join(", ") + more;
}

export function describeStopped(stopped: readonly CaseResult[]): string {
  return `${plural(stopped.length, "case")} had no verdict yet when the run stopped: ${someTitles(stopped)}`;
}

/** What deserves a word even in a case that passed. */
export function notesOf({ earlierFindings = [], warnings = [] }: CaseResult): string[] {
  return [
    ...earlierFindings.map(({ check, message }) => `an earlier attempt missed ${check}: ${message}`),
    ...warnings.map((warning) => `warning: ${warning}`),
  ];
}
