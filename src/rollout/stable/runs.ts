import { activeAttempt, type RolloutStatus, type Run } from "../../api/resource/status.ts";
import type { JobSpec } from "../actions.ts";
import { type Context, revisionNamed } from "../context.ts";
import { isSpoilt, maxReruns } from "../excuses.ts";
import type { RunResult } from "../result.ts";
import { isFrozen } from "../suites.ts";
import { after, instant } from "../time.ts";
import { causesOf, withCauses } from "./alarm.ts";

/** A suite that came with a revision which is not serving may have cases that only that one passes. */
export function stableJob(context: Context, purpose: Run["purpose"]): JobSpec {
  const { status, spec, desired } = context;
  const { stableRevision: revision, stableSuite: passed = "" } = status;
  const suite = desired !== revision && isFrozen(context, passed) ? passed : (context.suite?.hash ?? passed);
  return { purpose, revision, attempt: 0, step: 0, suite, excludeTags: spec.smoke.excludeTags, cases: [] };
}

/** When the next scheduled run is due. Any run of stable counts, and so does its promotion. */
export function scheduledTime(context: Context): number | undefined {
  const { status, spec, problem, now } = context;
  const { stableRun, restart, history } = status;
  const isBusy = activeAttempt(status) || status.pending || (restart && !restart.finishedAt);
  const isReady = revisionNamed(context, status.stableRevision)?.ready && problem?.reason !== "InvalidSpec";
  if (!spec.smoke.every || isBusy || !isReady) return undefined;
  const since = stableRun?.at ?? history.find(({ outcome }) => outcome === "Promoted")?.finishedAt;
  return since && !stableRun?.reruns ? after(since, spec.smoke.every) : now;
}

export function scheduledJob(context: Context): JobSpec | undefined {
  return (scheduledTime(context) ?? Number.POSITIVE_INFINITY) <= context.now
    ? stableJob(context, "schedule")
    : undefined;
}

/** A run of stable that does not pass raises the alarm, and the next that passes ends it. */
export function withStableRun(
  status: RolloutStatus,
  { job, purpose }: Pick<Run, "purpose"> & { job?: string },
  result: RunResult,
  now: number,
): RolloutStatus {
  const failure = result.verdict === "passed" ? undefined : result;
  const stableRun = { job, purpose, at: instant(now), verdict: result.verdict, message: failure?.message };
  const reruns = (status.stableRun?.reruns ?? 0) + 1;
  if (failure && isSpoilt(failure) && reruns <= maxReruns) return { ...status, stableRun: { ...stableRun, reruns } };
  const others = causesOf(status).filter(({ reason }) => reason !== "RunFailed");
  const message = `${purpose === "schedule" ? "a scheduled run" : "a run"} did not pass: ${failure?.message}`;
  const causes = failure ? [{ key: "run", reason: "RunFailed" as const, message }, ...others] : others;
  return { ...withCauses(status, causes, now), stableRun };
}
