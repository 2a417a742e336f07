import type { RunEvent, Stage } from "../api/event.ts";
import type { Finding } from "../api/finding.ts";
import type { CaseResult } from "../api/report.ts";
import type { Case } from "../api/suite/case.ts";
import { now } from "../base/time.ts";
import { allowsRerun, isClearable } from "../checks/rerun.ts";
import { Attempt, type AttemptPlan } from "./attempt.ts";
import type { RunContext } from "./context.ts";
import { type ExpectedCalls, evidenceOf, expectedCalls, verdictOf } from "./result.ts";
import type { Stopper } from "./stop.ts";

export interface CaseRun {
  case: Case;
  /** Counts from 1. */
  repeat: number;
}

export interface CaseHooks {
  isRepeated: boolean;
  emit(event: RunEvent): void;
  refine?(result: CaseResult, expected: ExpectedCalls[]): CaseResult;
}

/** Runs a case, and runs it again where `attempts` and its findings allow. */
export async function runCase(
  { case: testCase, repeat }: CaseRun,
  context: RunContext,
  stopper: Stopper,
  hooks: CaseHooks,
): Promise<CaseResult> {
  const { redactor } = context;
  const numbered = hooks.isRepeated ? { repeat } : {};
  const about = { run: context.run, case: testCase.name, ...numbered };
  const announced = new Set<string>();
  const announce = (finding: Finding, isEarly = true): void => {
    if (announced.has(finding.message)) return;
    announced.add(finding.message);
    const message = isEarly ? redactor.early(finding) : redactor.text(finding.message);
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
    stopper,
  );

  const own = attempt.file.findings();
  const cutShort = own.some(({ verdict }) => verdict === "failed") ? undefined : attempt.stopped;
  const findings = cutShort ? [...own, cutShort.finding] : own;
  const isCutShort = attempt.stopped !== undefined;
  for (const finding of cutShort?.why === "fail-fast" ? own : findings) announce(finding, isCutShort);
  const flags = {
    ...(findings.length === 0 && attempts > 1 && { flaky: true }),
    ...(own.length === 0 && cutShort && cutShort.why !== "budget" && { stopped: true }),
  };
  const { verdict, firstBoundary } = verdictOf(findings);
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
    ...evidenceOf(attempt.file),
  };
  hooks.emit({ event: "case-finished", ...about, verdict, durationMs, ...flags });
  return redactor.result(hooks.refine?.(result, expectedCalls(attempt.file)) ?? result, { isCutShort });
}

/** Gives the attempt that counts. `onFailure` hears only of what no rerun can clear. */
async function attemptUntilSure(
  plan: Omit<AttemptPlan, "attempt" | "actedOn">,
  context: RunContext,
  stopper: Stopper,
): Promise<{ attempt: Attempt; attempts: number; earlierFindings: Finding[] }> {
  const actedOn = new Set<string>();
  const take = async (number: number): Promise<Attempt> => {
    const onFailure = (finding: Finding): void => {
      if (number >= plan.case.attempts || !isClearable(finding)) plan.onFailure(finding);
    };
    const attempt = new Attempt(context, stopper, { ...plan, attempt: number, actedOn, onFailure });
    await attempt.run();
    return attempt;
  };
  const earlierFindings: Finding[] = [];
  let attempt = await take(1);
  let attempts = 1;
  while (attempts < plan.case.attempts && !attempt.stopped && allowsRerun(attempt.file.findings())) {
    if (attempt.asks !== undefined && attempt.mayHaveActed) actedOn.add(attempt.asks);
    const next = await take(attempts + 1);
    if (next.asks !== undefined && actedOn.has(next.asks)) {
      attempt.file.warnings.push("not rerun: set-up gave nothing new, so a rerun could repeat an effect");
      break;
    }
    earlierFindings.push(...attempt.file.findings());
    attempt = next;
    attempts += 1;
  }
  return { attempt, attempts, earlierFindings };
}
