import { names } from "../api/resource/names.ts";
import { canonicalJson } from "../api/resource/revision.ts";
import { activeAttempt, jobsIn, type RolloutStatus, type Run } from "../api/resource/status.ts";
import type { Action, JobSpec } from "./actions.ts";
import { withAttempt } from "./attempt.ts";
import { type Context, revisionNamed, type Transition, withStatus } from "./context.ts";
import { diagnosisJob, unknown } from "./diagnosis.ts";
import type { ObservedJob } from "./observed.ts";
import { openRequest, refuseFutileRequest, refuseRequest, requestJob } from "./request.ts";
import { trialJob, withTrial } from "./restart.ts";
import { jobFailure } from "./result.ts";
import { currentJob } from "./runs.ts";
import { scheduledJob, withStableRun } from "./stable/runs.ts";
import { freezing, isFrozen, missingSuite } from "./suites.ts";
import { instant } from "./time.ts";
import { jobExposure } from "./validate.ts";

/** `queued` is the Job that is next in line, if it exists and has to wait. */
type Preparation = Transition & { queued?: ObservedJob };

/** A Job is created suspended, then recorded in the status, and only then started: so none can run twice. */
export function manageJobs(context: Context): Transition {
  const next: Preparation = context.status.run
    ? { status: context.status }
    : prepareNext(withStatus(context, refuseFutileRequest(context)));
  const { status, actions = [], queued } = next;
  const current = currentJob(withStatus(context, status));
  const kept = jobsIn(status);
  const ofExisting = context.observed.jobs.flatMap((job): Action[] => {
    const { name, uid } = job;
    if (job === current)
      return job.state.is === "suspended" && !status.run?.verdict ? [{ type: "start-job", name, uid }] : [];
    return job === queued || (kept.has(name) && isSpent(job)) ? [] : [{ type: "delete-job", name, uid }];
  });
  return { status, actions: [...actions, ...ofExisting], waiting: queued && { wait: "an earlier Job to stop" } };
}

function prepareNext(context: Context): Preparation {
  const { status, observed, rollout, suite } = context;
  const jobSpec =
    requestJob(context) ?? trialJob(context) ?? stepJob(context) ?? diagnosisJob(context) ?? scheduledJob(context);
  if (!jobSpec) return { status };
  const name = names.job(rollout.metadata.name, rollout.metadata.uid, status.runCount + 1);
  const job = observed.jobs.find((each) => each.name === name);

  if (jobSpec.purpose === "diagnosis" && !revisionNamed(context, jobSpec.revision)?.ready) {
    return giveUp(context, jobSpec, `stable (${jobSpec.revision}) has no ready pod`);
  }
  if (!isFrozen(context, jobSpec.suite)) {
    if (suite?.hash === jobSpec.suite) return { status, actions: [freezing(suite)] };
    return giveUp(context, jobSpec, suite ? "the frozen copy of the suite was deleted" : missingSuite(context.spec));
  }
  if (!job) {
    const why = jobExposure(observed) ?? refusalOf(context, jobSpec);
    return why ? giveUp(context, jobSpec, why) : { status, actions: [{ type: "create-job", name, jobSpec }] };
  }
  // Somebody else started it. Its number is spent, and its verdict counts for nothing.
  if (job.state.is !== "suspended") return { status: { ...status, runCount: status.runCount + 1 } };
  if (!isSame(job.jobSpec, jobSpec)) return { status };
  const othersLive = observed.jobs.some(({ state }) => state.is === "starting" || state.is === "running");
  return observed.runners > 0 || othersLive ? { status, queued: job } : { status: record(context, job) };
}

function stepJob({ status }: Context): JobSpec | undefined {
  const attempt = activeAttempt(status);
  if (attempt?.stage !== "testing" || attempt.setback) return undefined;
  const { revision, number, step, suite, excludeTags } = attempt;
  return { purpose: "step", revision, attempt: number, step, suite, excludeTags, cases: [] };
}

function record(context: Context, job: ObservedJob): RolloutStatus {
  const { purpose, revision, attempt, step } = job.jobSpec;
  const run: Run = {
    job: job.name,
    jobUid: job.uid,
    purpose,
    revision,
    attempt,
    step,
    startedAt: instant(context.now),
  };
  const status = { ...context.status, run, runCount: context.status.runCount + 1 };
  if (purpose === "request") return { ...status, request: { id: openRequest(context) ?? "", job: job.name, revision } };
  if (purpose === "restart") return { ...status, restart: status.restart && { ...status.restart, job: job.name } };
  return purpose === "step"
    ? withAttempt(status, attempt, { runs: [...(status.history[0]?.runs ?? []), run] })
    : status;
}

function giveUp(context: Context, { purpose }: JobSpec, why: string): Transition {
  const { status, now } = context;
  const [attempt] = status.history;
  if (purpose === "restart") return { status: withTrial(status, jobFailure(why), now) };
  if (purpose === "schedule") return { status: withStableRun(status, { purpose }, jobFailure(why), now) };
  if (purpose === "request" || !attempt) return { status: refuseRequest(context, "JobFailed", why) };
  const changes = purpose === "step" ? { setback: jobFailure(why) } : { diagnosis: unknown(why) };
  return { status: withAttempt(status, attempt.number, changes) };
}

function refusalOf({ observed: { refused } }: Context, jobSpec: JobSpec): string | undefined {
  const isOurs = refused?.action.type === "create-job" && isSame(refused.action.jobSpec, jobSpec);
  return isOurs ? `the Job was refused: ${refused.message}` : undefined;
}

function isSame(a: JobSpec, b: JobSpec): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

/** Nothing of it runs or ever will, so it may stay for its log. */
function isSpent({ state }: ObservedJob): boolean {
  return state.is === "exited" && !state.lingering;
}
