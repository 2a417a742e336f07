import type { RunEvent } from "../../api/event.ts";
import { checks, type Finding } from "../../api/finding.ts";
import { type CaseResult, countVerdicts, type Report } from "../../api/report.ts";
import type { RolloutStatus } from "../../api/resource/status.ts";
import { overall } from "../../api/verdict.ts";

/**
 * A report from what a Job's log said, under the controller's verdict. The log may be partial or unreadable,
 * so `rest` holds the events that it lacked.
 */
export function reportOfRequest(
  name: string,
  request: NonNullable<RolloutStatus["request"]>,
  events: readonly RunEvent[],
  startedAt: Date,
  now: Date,
): { report: Report; rest: RunEvent[] } {
  const { verdict: given = "inconclusive", job: run = request.id } = request;
  // The controller answers on the first finding, and a later one may be worse.
  const verdict = overall([given, ...events.flatMap((event) => (event.event === "finding" ? [event.verdict] : []))]);
  const passed = verdict === "passed";
  const cases = new Map<string, CaseResult>();
  const caseNamed = (name: string): CaseResult => {
    const blank = { durationMs: 0, traceIds: [], findings: [], tags: [], attempts: 1, traced: false };
    const timeline = { turns: [], toolCalls: [], wire: [], records: [] };
    // The controller passes a run only if every case passed.
    const unheard = passed ? { verdict } : ({ verdict: "inconclusive", stopped: true } as const);
    const result = cases.get(name) ?? { name, ...unheard, ...blank, timeline };
    cases.set(name, result);
    return result;
  };
  const add = (name: string, finding: Finding): void => {
    const result = caseNamed(name);
    result.findings.push(finding);
    Object.assign(result, { verdict: overall([result.verdict, finding.verdict]), stopped: undefined });
  };

  let suite = name;
  for (const event of events) {
    if (event.event === "run-started") {
      suite = event.suite;
      for (const name of event.cases) caseNamed(name);
    } else if (event.event === "finding") {
      const { check, verdict, message, atMs, boundary, effect } = event;
      add(event.case, { check, verdict, message, atMs, boundary, effect });
    } else if (event.event === "case-finished") {
      const { verdict, durationMs, flaky, stopped } = event;
      Object.assign(caseNamed(event.case), { verdict, durationMs, flaky, stopped });
    }
  }

  const rest: RunEvent[] = [];
  const addUnheard = (name: string, finding: Finding): void => {
    add(name, finding);
    rest.push({ event: "finding", run, case: name, ...finding });
  };
  const heard = new Set([...cases.values()].filter(({ findings }) => findings.length > 0).map(({ name }) => name));
  for (const { case: name, check, verdict, message } of request.findings ?? []) {
    const known = checks.find((one) => one === check) ?? "evidence";
    if (!heard.has(name)) addUnheard(name, { check: known, verdict, message });
  }
  if (!passed && ![...cases.values()].some(({ findings }) => findings.length > 0)) {
    const message = request.verdict
      ? (request.message ?? "the Job gave no verdict")
      : "stopped watching; the Job goes on";
    addUnheard("(the Job)", { check: "evidence", verdict, message });
  }

  const results = [...cases.values()];
  const durationMs = now.getTime() - startedAt.getTime();
  rest.push({ event: "run-finished", run, verdict, durationMs, counts: countVerdicts(results) });
  const { revision } = request;
  const report = { run, suite, verdict, startedAt: startedAt.toISOString(), durationMs, revision, cases: results };
  return { report: { version: 1, ...report }, rest };
}
