import { names } from "../api/resource/names.ts";
import { digest } from "../api/resource/revision.ts";
import type { RolloutStatus } from "../api/resource/status.ts";
import type { Action, JobSpec } from "./actions.ts";
import { type Context, revisionNamed } from "./context.ts";
import { isSpoilt, maxReruns } from "./excuses.ts";
import { failure, type RunResult } from "./result.ts";
import { stableJob, withStableRun } from "./stable/runs.ts";
import { after, instant } from "./time.ts";
import { serviceObstacle } from "./traffic.ts";

// A restart first copies stable to a revision of one pod, its trial, which no customer reaches. Stable's own pods are
// replaced only once the suite has passed there, or at once if the restart has a reason to go untested.

export function isRestarting({ restart }: RolloutStatus): boolean {
  return restart !== undefined && !restart.finishedAt;
}

export function newRestart({ status, now }: Context, reason: string | undefined): RolloutStatus["restart"] {
  const [revision, at] = [status.stableRevision, instant(now)];
  return { revision, at, reason, trial: reason ? undefined : digest(`${revision} ${at}`) };
}

/** It is over when its revision has only new pods, all of them ready, or is stable no longer, or its trial has failed. */
export function noteRestart(context: Context): RolloutStatus {
  const { status, spec, now } = context;
  const { restart } = status;
  if (!restart || restart.finishedAt) return status;
  const finished = { ...status, restart: { ...restart, trial: undefined, finishedAt: instant(now) } };
  if (restart.revision !== status.stableRevision) return finished;
  if (restart.trial) {
    const { ready, trouble } = revisionNamed(context, restart.trial) ?? {};
    const isLate = now >= after(restart.at, spec.progressDeadline);
    if (ready || status.run?.purpose === "restart" || !(isLate || trouble?.hopeless)) return status;
    const why = `the new pod did not become ready${trouble ? `: ${trouble.message}` : ""}`;
    return withTrial(status, failure("PodsNotReady", "failed", why), now);
  }
  const pods = revisionNamed(context, restart.revision);
  if (pods?.restart?.at !== restart.at || !pods.restart.replaced || pods.ready < pods.replicas) return status;
  const { job } = restart;
  return job ? withStableRun(finished, { job, purpose: "restart" }, { verdict: "passed" }, now) : finished;
}

export function trialJob(context: Context): JobSpec | undefined {
  const { trial } = context.status.restart ?? {};
  const isReady = trial && !serviceObstacle(context, names.revision(context.rollout.metadata.name, trial), trial);
  return isReady ? { ...stableJob(context, "restart"), trial } : undefined;
}

export function withTrial(status: RolloutStatus, result: RunResult, now: number): RolloutStatus {
  const { restart } = status;
  if (!restart?.trial) return status;
  if (result.verdict === "passed") return { ...status, restart: { ...restart, trial: undefined } };
  const reruns = (restart.reruns ?? 0) + 1;
  if (isSpoilt(result) && reruns <= maxReruns) return { ...status, restart: { ...restart, reruns } };
  return { ...status, restart: { ...restart, trial: undefined, failure: result, finishedAt: instant(now) } };
}

/** Replacing the pods waits for a run against them, which would otherwise be spoilt. */
export function restartActions(context: Context): Action[] {
  const { restart, run } = context.status;
  const pods = restart && revisionNamed(context, restart.revision);
  if (!restart || restart.finishedAt || !pods || pods.incomplete) return [];
  const { revision, at, trial } = restart;
  if (trial) return revisionNamed(context, trial)?.replicas ? [] : [{ type: "copy-revision", revision, as: trial }];
  return run?.revision === revision || pods.restart?.at === at ? [] : [{ type: "restart-revision", revision, at }];
}
