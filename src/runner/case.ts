import type { RunEvent, Stage } from "../api/event.ts";
import type { Finding } from "../api/finding.ts";
import type { CaseResult } from "../api/report.ts";
import type { Case } from "../api/suite/case.ts";
import { now } from "../base/time.ts";
import { allowsRerun, isClearable, type PossibleEffect } from "../checks/rerun.ts";
import { type AttemptPlan, type AttemptResult, CaseAttempt } from "./attempt.ts";
import type { RunContext } from "./context.ts";
import { type ExpectedCalls, evidenceOf, expectedCalls } from "./result.ts";
import { saveEvidence } from "./saved-evidence.ts";

export interface CaseHooks {
  isRepeated: boolean;
  savesEvidence?: boolean;
  emit(event: RunEvent): void;
  refine?(result: CaseResult, expected: ExpectedCalls[]): CaseResult;
}

/** Runs a case, and runs it again where `attempts` and its findings allow. `repeat` counts from 1. */
export async function runCase(
  testCase: Case,
  repeat: number,
  context: RunContext,
  hooks: CaseHooks,
): Promise<CaseResult> {
  const { redactor } = context;
  const numbered = hooks.isRepeated ? { repeat } : {};
  const about = { run: context.run, case: testCase.name, ...numbered };
  const announced = new Set<string>();
  const announce = (finding: Finding, hasAllCome = false): void => {
    if (announced.has(finding.message)) return;
    announced.add(finding.message);
    // Evidence that is still to come may show that a part of the message must be masked.
    const message = hasAllCome ? redactor.text(finding.message) : redactor.early(finding);
    hooks.emit({ event: "finding", ...about, ...finding, message });
  };
  let startedAt: number | undefined;
  const onStage = (stage: Stage): void => {
    startedAt ??= now();
    hooks.emit({ event: "case-progress", ...about, stage });
  };
  const { attempt, attempts, earlierFindings } = await attemptUntilSure(
    { case: testCase, repeat, onStage, onFailure: announce },
    context,
  );

  const { verdict, firstBoundary, findings, stopped } = attempt;
  const own = findings.filter((finding) => finding !== stopped?.finding);
  for (const finding of stopped?.why === "fail-fast" ? own : findings) announce(finding, stopped === undefined);
  const isTraceCut = stopped && own.length > 0 && attempt.evidence.turns.some(({ traced }) => !traced);
  if (isTraceCut && context.suite.traces.source !== "none" && !testCase.probe)
    attempt.warnings.push("the run stopped before this case's trace had come, so its timeline may lack tool calls");
  const flags = {
    ...(verdict === "passed" && attempts > 1 && { flaky: true }),
    ...(own.length === 0 && stopped && stopped.why !== "budget" && { stopped: true }),
  };
  const durationMs = Math.round(now() - (startedAt ?? now()));
  const result: CaseResult = {
    name: testCase.name,
    ...numbered,
    verdict,
    durationMs,
    findings,
    firstBoundary,
    tags: testCase.tags,
    attempts,
    ...flags,
    ...(earlierFindings.length > 0 && { earlierFindings }),
    ...evidenceOf(attempt),
  };
  hooks.emit({ event: "case-finished", ...about, verdict, durationMs, ...flags });
  const refined = hooks.refine?.(result, expectedCalls(attempt)) ?? result;
  const redacted = redactor.result(refined, { isCutShort: stopped !== undefined && !result.traced });
  return hooks.savesEvidence ? { ...redacted, evidence: saveEvidence(testCase, attempt, redacted, context) } : redacted;
}

/** Gives the attempt that counts. `onFailure` hears only of what no rerun can clear. */
async function attemptUntilSure(
  plan: Omit<AttemptPlan, "attempt" | "earlier">,
  context: RunContext,
): Promise<{ attempt: AttemptResult; attempts: number; earlierFindings: Finding[] }> {
  const earlier: PossibleEffect[] = [];
  const take = (number: number): Promise<AttemptResult> => {
    const onFailure = (finding: Finding): void => {
      if (number >= plan.case.attempts || !isClearable(finding)) plan.onFailure(finding);
    };
    return new CaseAttempt(context, { ...plan, attempt: number, earlier, onFailure }).run();
  };
  const earlierFindings: Finding[] = [];
  let attempt = await take(1);
  let attempts = 1;
  while (attempts < plan.case.attempts && !attempt.stopped && allowsRerun(attempt.findings, !!attempt.effect)) {
    if (attempt.effect) earlier.push(attempt.effect);
    const next = await take(attempts + 1);
    if (next.isRepeat) {
      attempt.warnings.push("not rerun: set-up gave no other subject, so a rerun could repeat an effect");
      break;
    }
    earlierFindings.push(...attempt.findings);
    next.judgeUsage.push(...attempt.judgeUsage);
    attempt = next;
    attempts += 1;
  }
  return { attempt, attempts, earlierFindings };
}
