import type { CaseScore, GatePlan } from "../../src/api/gate-report.ts";
import type { CaseResult, Report } from "../../src/api/report.ts";
import { judgeGate, type Terms } from "../../src/gate/judge.ts";

export const rightCall = {
  choices: [{ expected: "refund", called: "refund", count: 1 }],
  calls: 1,
  unnecessary: 0,
  rightArguments: 1,
  wrongArguments: 0,
  unrecordedArguments: 0,
};

export function run(more: Partial<CaseResult> = {}, score: Partial<CaseScore> = {}): CaseResult {
  return {
    name: "a",
    verdict: "passed",
    durationMs: 1,
    traceIds: [],
    findings: [],
    tags: [],
    attempts: 1,
    timeline: { turns: [], toolCalls: [], wire: [], records: [] },
    traced: true,
    score: { conversation: true, tools: rightCall, latenciesMs: [100], cost: 0.01, watched: true, ...score },
    ...more,
  };
}

export function reportOf(cases: CaseResult[]): Report {
  return {
    version: 1,
    run: "r",
    suite: "s",
    verdict: "passed",
    startedAt: "2026-01-01T00:00:00.000Z",
    durationMs: 1,
    cases,
  };
}

export function planFor(cases: string[], repeats = 1, thresholds: GatePlan["thresholds"] = {}): GatePlan {
  return { digest: "d", cases, repeats, mode: "live", thresholds };
}

/** Judges these runs as one run each of as many cases. */
export function gateOf(runs: CaseResult[], thresholds: GatePlan["thresholds"] = {}, terms: Partial<Terms> = {}) {
  const cases = runs.map((one, index) => ({ ...one, name: `case-${index}` }));
  const plan = planFor(
    cases.map(({ name }) => name),
    1,
    thresholds,
  );
  const report = judgeGate(reportOf(cases), { plan, problems: [], ...terms });
  return { ...report, judged: Object.fromEntries(report.gate.judgements.map(({ name, verdict }) => [name, verdict])) };
}
