import type { Attempt, Failure, Run } from "../api/resource/status.ts";
import { diagnose } from "./diagnosis.ts";
import { caseFailure, jobFailure, type Result, readJob } from "./result.ts";
import { instant, type Situation } from "./situation.ts";

/** Brings the current Job's news into the status. Returns a failure that has just become known against the candidate. */
export function collectRun(situation: Situation): Failure | undefined {
  const { status, observed } = situation;
  const { run } = status;
  if (!run) return undefined;
  const job = observed.jobs.find(({ name, uid }) => name === run.job && uid === run.jobUid);
  const { result, over } = readJob(situation, run, job);
  const news = run.verdict === undefined ? result : undefined;
  if (news) setVerdict(situation, run, news);
  else if (result && result.verdict !== "passed") addFindings(situation, run, result);
  if (over) endRun(situation, run);
  const latest = status.history[0];
  const ofCandidate = run.attempt === latest?.number && run.revision === latest.revision;
  return news && news.verdict !== "passed" && ofCandidate ? news : undefined;
}

/** Forgets the current run. Its Job is then a stray, and is deleted as one. */
export function cancelRun(situation: Situation, why: string): void {
  const { run } = situation.status;
  if (!run) return;
  if (!run.verdict) setVerdict(situation, run, jobFailure(`the run was stopped: ${why}`));
  endRun(situation, run);
}

export function setVerdict(situation: Situation, run: Run, result: Result): void {
  const { request } = situation.status;
  const attempt = attemptOf(situation, run);
  run.verdict = result.verdict;
  copyToAttempt(situation, run);
  if (run.purpose === "diagnosis" && attempt)
    attempt.diagnosis = { ...diagnose(attempt, run.revision, result), job: run.job };
  if (request?.job === run.job) Object.assign(request, result);
}

/** Findings that come after the first. One that failed outranks an earlier inconclusive one, and so prevents a retry. */
function addFindings(situation: Situation, run: Run, result: Failure): void {
  const attempt = attemptOf(situation, run);
  if (run.purpose === "diagnosis" || result.findings.length === 0) return;
  const rolledBackByIt = attempt?.revision === run.revision && attempt.failure?.findings.length;
  const earlier = rolledBackByIt ? (attempt.failure?.findings ?? []) : [];
  const merged = caseFailure([...earlier, ...result.findings]) ?? result;
  if (rolledBackByIt) attempt.failure = merged;
  setVerdict(situation, run, merged);
}

function endRun(situation: Situation, run: Run): void {
  run.finishedAt = instant(situation.now);
  copyToAttempt(situation, run);
  situation.status.run = undefined;
}

function copyToAttempt(situation: Situation, run: Run): void {
  const recorded = attemptOf(situation, run)?.runs.find(({ job }) => job === run.job);
  if (recorded) Object.assign(recorded, run);
}

function attemptOf({ status }: Situation, run: Run): Attempt | undefined {
  return status.history.find(({ number }) => number === run.attempt);
}
