import { names } from "../api/resource/names.ts";
import { canonicalJson } from "../api/resource/revision.ts";
import { activeAttempt, jobsIn, type Run } from "../api/resource/status.ts";
import type { JobSpec } from "./actions.ts";
import { freezeSuite } from "./begin.ts";
import { diagnosisBrief, unknown } from "./diagnosis.ts";
import type { ObservedJob } from "./observed.ts";
import { openRequest, refuseRequest, requestBrief } from "./request.ts";
import { jobFailure } from "./result.ts";
import { rollBack } from "./rollback.ts";
import { instant, type Situation } from "./situation.ts";
import { jobExposure } from "./validate.ts";

/** A Job is created suspended, then recorded in the status, and only then started: so none can run twice. */
export function manageJobs(situation: Situation): void {
  const { status, observed, actions } = situation;
  const next = status.run ? undefined : prepareNext(situation);
  const { run } = status;
  const kept = jobsIn(status);
  for (const job of observed.jobs) {
    const { name, uid } = job;
    if (name === run?.job && uid === run.jobUid) {
      if (job.state.is === "suspended" && !run.verdict) actions.push({ type: "start-job", name, uid });
    } else if (job !== next && !(kept.has(name) && isSpent(job))) {
      actions.push({ type: "delete-job", name, uid });
    }
  }
}

/** Returns the Job that is next in line, if it exists and has to wait. */
function prepareNext(situation: Situation): ObservedJob | undefined {
  const { status, observed, rollout } = situation;
  const jobSpec = requestBrief(situation) ?? stepBrief(situation) ?? diagnosisBrief(situation);
  if (!jobSpec) return undefined;
  const name = names.job(rollout.metadata.name, rollout.metadata.uid, status.runCount + 1);
  const job = observed.jobs.find((each) => each.name === name);

  if (!freezeSuite(situation, jobSpec.suite)) {
    if (jobSpec.suite !== situation.suite?.hash) giveUp(situation, jobSpec, "the frozen copy of the suite was deleted");
    return undefined;
  }
  if (!job) {
    const { action, message } = observed.refused ?? {};
    const exposure = jobExposure(observed);
    if (exposure) {
      giveUp(situation, jobSpec, exposure);
    } else if (action?.type === "create-job" && sameBrief(action.jobSpec, jobSpec)) {
      giveUp(situation, jobSpec, `the Job was refused: ${message}`);
    } else {
      situation.actions.push({ type: "create-job", name, jobSpec });
    }
    return undefined;
  }
  if (job.state.is !== "suspended") {
    // Somebody else started it. Its number is spent, and its verdict counts for nothing.
    status.runCount++;
    return undefined;
  }
  if (!sameBrief(job.jobSpec, jobSpec)) return undefined;
  const othersLive = observed.jobs.some(({ state }) => state.is === "starting" || state.is === "running");
  if (observed.runners > 0 || othersLive) {
    if (activeAttempt(status)) situation.waitingFor = "an earlier Job to stop";
    return job;
  }
  record(situation, job, jobSpec);
  return undefined;
}

function stepBrief({ status }: Situation): JobSpec | undefined {
  const attempt = activeAttempt(status);
  if (attempt?.stage !== "testing") return undefined;
  const { revision, number, step, suite, excludeTags } = attempt;
  return { purpose: "step", revision, attempt: number, step, suite, excludeTags, cases: [] };
}

function record(situation: Situation, job: ObservedJob, { purpose, revision, attempt, step }: JobSpec): void {
  const { status } = situation;
  const startedAt = instant(situation.now);
  const run: Run = { job: job.name, jobUid: job.uid, purpose, revision, attempt, step, startedAt };
  status.runCount++;
  status.run = run;
  if (purpose === "step") status.history[0]?.runs.push({ ...run });
  if (purpose === "request") status.request = { id: openRequest(situation) ?? "", job: job.name, revision };
}

function giveUp(situation: Situation, { purpose }: JobSpec, why: string): void {
  const attempt = situation.status.history[0];
  if (purpose === "request") refuseRequest(situation, "JobFailed", why);
  else if (attempt && purpose === "diagnosis") attempt.diagnosis = unknown(why);
  else if (attempt) rollBack(situation, attempt, jobFailure(why));
}

function sameBrief(a: JobSpec, b: JobSpec): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

/** Nothing of it runs or ever will, so it may stay for its log. */
function isSpent({ state }: ObservedJob): boolean {
  return state.is === "exited" && !state.lingering;
}
