import type { Failure, RolloutStatus, Run } from "../api/resource/status.ts";
import { isOpen, withAttempt } from "./attempt.ts";
import type { Context } from "./context.ts";
import { diagnose, relayDiagnosis } from "./diagnosis.ts";
import type { ObservedJob } from "./observed.ts";
import { withTrial } from "./restart.ts";
import { caseFailure, jobFailure, type RunResult, readJob, timed } from "./result.ts";
import { withStableRun } from "./stable/runs.ts";
import { instant } from "./time.ts";

export function currentJob({ observed, status: { run } }: Context): ObservedJob | undefined {
  return observed.jobs.find(({ name, uid }) => name === run?.job && uid === run.jobUid);
}

/** Brings the current Job's news into the status. Anything but a pass becomes the candidate's `setback`. */
export function collectRun(context: Context): RolloutStatus {
  if (!context.status.run) return context.status;
  const job = currentJob(context);
  const run = timed(context, context.status.run, job?.state);
  const { result, over } = readJob(context, run, job);
  const status = result ? withResult({ ...context.status, run }, run, result, context.now) : { ...context.status, run };
  return over ? endRun(status, context.now) : status;
}

/** Forgets the current run. Its Job is then a stray, and is deleted as one. */
export function cancelRun(status: RolloutStatus, why: string, now: number): RolloutStatus {
  const { run } = status;
  return endRun(
    run && !run.verdict ? withVerdict(status, run, jobFailure(`the run was stopped: ${why}`)) : status,
    now,
  );
}

export function withVerdict(status: RolloutStatus, run: Run, result: RunResult): RolloutStatus {
  const request = status.request?.job === run.job ? { ...status.request, ...result } : status.request;
  const judged = withRun({ ...status, request }, { ...run, verdict: result.verdict });
  const attempt = status.history.find(({ number }) => number === run.attempt);
  if (run.purpose !== "diagnosis" || !attempt) return judged;
  const diagnosis = { ...diagnose(attempt, run.revision, result), job: run.job };
  return withAttempt(judged, attempt.number, { diagnosis });
}

function withResult(status: RolloutStatus, run: Run, result: RunResult, now: number): RolloutStatus {
  if (run.verdict) return result.verdict === "passed" ? status : withLaterFindings(status, run, result);
  const judged = withVerdict(status, run, result);
  if (run.purpose === "restart") return withTrial(judged, result, now);
  if (run.attempt === 0) return withStableRun(judged, run, result, now);
  const [latest] = status.history;
  const ofCandidate = latest?.number === run.attempt && latest.revision === run.revision && isOpen(latest);
  return ofCandidate && result.verdict !== "passed" ? withAttempt(judged, run.attempt, { setback: result }) : judged;
}

/** One that failed outranks an earlier inconclusive one, and so prevents a retry. */
function withLaterFindings(status: RolloutStatus, run: Run, result: Failure): RolloutStatus {
  if (run.purpose === "diagnosis" || result.findings.length === 0) return status;
  const attempt = status.history.find(({ number, revision }) => number === run.attempt && revision === run.revision);
  const known = attempt?.failure ?? attempt?.setback;
  const merged = caseFailure([...(known?.findings ?? []), ...result.findings]) ?? result;
  const diagnosis = relayDiagnosis(merged);
  const changes = attempt?.failure ? { failure: merged, diagnosis } : { setback: merged };
  return withVerdict(known?.findings.length ? withAttempt(status, run.attempt, changes) : status, run, merged);
}

function endRun(status: RolloutStatus, now: number): RolloutStatus {
  return status.run ? { ...withRun(status, { ...status.run, finishedAt: instant(now) }), run: undefined } : status;
}

/** As the current run, and in its attempt's record. */
function withRun(status: RolloutStatus, run: Run): RolloutStatus {
  const runs = status.history.find(({ number }) => number === run.attempt)?.runs ?? [];
  return withAttempt({ ...status, run }, run.attempt, {
    runs: runs.map((each) => (each.job === run.job ? run : each)),
  });
}
