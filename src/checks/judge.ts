import { type Boundary, boundaries, type Finding, inconclusive } from "../api/finding.ts";
import type { Verdict } from "../api/verdict.ts";
import type { Call } from "./calls.ts";
import { confirmations } from "./confirmation.ts";
import { allCalls, conversationsOf, type Evidence, type Rules, type TurnRange, turnRangesOf } from "./evidence.ts";
import { expectedLedgers } from "./ledger.ts";
import { callsWithoutRecords } from "./missing-record.ts";
import { recordsWithoutCalls } from "./records.ts";
import { expectedReply } from "./reply.ts";
import { isClearable } from "./rerun.ts";
import { resolve } from "./resolve.ts";
import { brokenRules } from "./rules.ts";
import { clearedCalls, duplicateSideEffects, unexpectedSideEffects } from "./side-effects.ts";
import { callBound, expectedTools, sequence } from "./tools.ts";
import { wireFindings } from "./wire.ts";
import { gapIn, missingWitnesses, unreadCalls, writesBeforePauses } from "./witnesses.ts";

export interface Judgement {
  verdict: Verdict;
  firstBoundary?: Boundary;
  /** In order of cause. */
  findings: Finding[];
  warnings: string[];
  calls: Call[];
}

/**
 * The verdict on a case, and the only way to a pass: no finding, and evidence that is whole. Whatever a runner fails
 * to gather or to report therefore ends as inconclusive. `earlier` failures stand, even if they no longer show.
 */
export function conclude(gathered: Evidence, rules: Rules, earlier: readonly Finding[] = []): Judgement {
  const evidence = resolve(gathered, rules);
  const judged = findingsIn(evidence, rules);
  const shown = new Set(judged.map(kindOf));
  const findings = inOrderOfCause([
    ...(evidence.noted ?? []),
    ...Object.values(evidence.reports).flat(),
    ...judged,
    ...earlier.filter((finding) => !shown.has(kindOf(finding))),
  ]);
  if (evidence.stopped && !findings.some(({ verdict }) => verdict === "failed")) findings.push(evidence.stopped);
  const gap = findings.length === 0 ? gapIn(evidence, rules) : undefined;
  if (gap !== undefined) findings.push(inconclusive("evidence", `the evidence is not whole: ${gap}`));
  const calls = allCalls(evidence.turns);
  const verdict = findings.length === 0 ? { verdict: "passed" as const } : verdictOf(findings);
  return { ...verdict, findings, warnings: clearedCalls(calls), calls };
}

/** All that the evidence shows so far. That it shows nothing is no pass. */
export function judge(gathered: Evidence, rules: Rules): Finding[] {
  return findingsIn(resolve(gathered, rules), rules);
}

function findingsIn(evidence: Evidence<Call>, rules: Rules): Finding[] {
  const { tools } = rules;
  const doubts = [...unreadCalls(evidence, rules), ...recordsWithoutCalls(evidence, rules)];
  // A trace that missed an effect may have missed anything, so it cannot show that a call was not made.
  const isBlind = doubts.some(({ verdict }) => verdict === "inconclusive");
  const trusted = isBlind
    ? { ...evidence, turns: evidence.turns.map((turn) => ({ ...turn, traced: false })) }
    : evidence;
  const isSettled = evidence.ledgers.every(({ final }) => final);
  const expectations = turnRangesOf(trusted).flatMap((turnRange) =>
    [
      ...expectedTools(turnRange, tools, isSettled),
      ...sequence(turnRange, tools),
      ...callBound(turnRange),
      ...expectedLedgers(turnRange, evidence, rules),
      ...expectedReply(turnRange, rules),
    ].map((finding) => withQuestion(finding, turnRange)),
  );
  const findings = [
    ...duplicateSideEffects(evidence, rules),
    ...evidence.turns.flatMap((turn) => confirmations(turn, tools)),
    ...conversationsOf(trusted.turns).flatMap((turns) => brokenRules(turns, rules, evidence.epochMs)),
    ...expectations,
    ...unexpectedSideEffects(evidence, rules),
    ...doubts,
    ...missingWitnesses(evidence, rules),
    ...writesBeforePauses(allCalls(evidence.turns), evidence, rules),
    ...wireFindings(evidence.wire, allCalls(evidence.turns)),
  ];
  // The doubt about a call with no record adds nothing to a finding that says the same.
  const isSaid = isBlind || findings.some(({ effect }) => effect === "duplicate" || effect === "missing");
  return [...findings, ...callsWithoutRecords(evidence, rules, isSaid)];
}

/** An agent that asked back has often done nothing wrong. */
function withQuestion(finding: Finding, { last }: TurnRange<Call>): Finding {
  const isQuestion = last?.record.say !== undefined && /？|[?؟](?![\p{L}\p{N}])/u.test(last.reply?.text ?? "");
  if (!isQuestion || !isClearable(finding)) return finding;
  return { ...finding, message: `${finding.message}; the last reply is a question, which \`answers\` can answer` };
}

export function kindOf({ check, verdict, effect }: Finding): string {
  return `${check} ${verdict} ${effect}`;
}

/** The verdict on a case that does not pass. `findings` is in order of cause. */
export function verdictOf(findings: readonly Finding[]): { verdict: Finding["verdict"]; firstBoundary?: Boundary } {
  return {
    verdict: findings.some(({ verdict }) => verdict === "failed") ? "failed" : "inconclusive",
    firstBoundary: findings.find(({ verdict, boundary }) => verdict === "failed" && boundary)?.boundary,
  };
}

/** Without repeats; failures first, and among them the first cause before its symptoms. */
export function inOrderOfCause(findings: readonly Finding[]): Finding[] {
  const rank = ({ verdict, atMs, boundary }: Finding): [number, number, number] => [
    verdict === "failed" ? 0 : 1,
    atMs ?? Number.MAX_SAFE_INTEGER,
    boundary ? boundaries.indexOf(boundary) : boundaries.length,
  ];
  const distinct = new Map(findings.map((finding) => [`${finding.check} ${finding.message}`, finding]));
  return [...distinct.values()].sort((left, right) => {
    const [a, b] = [rank(left), rank(right)];
    return a[0] - b[0] || a[1] - b[1] || a[2] - b[2];
  });
}
