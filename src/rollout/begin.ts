import { formerStable, undoTarget } from "../api/resource/interventions.ts";
import { releaseAnnotation } from "../api/resource/names.ts";
import { retryOf } from "../api/resource/orders.ts";
import { canonicalJson, digest } from "../api/resource/revision.ts";
import { plannedSteps } from "../api/resource/spec.ts";
import { type Attempt, activeAttempt, type Bypass, type RolloutStatus } from "../api/resource/status.ts";
import { isOpen } from "./attempt.ts";
import { describeRevision } from "./changes.ts";
import { type Context, type Transition, withStatus } from "./context.ts";
import { failure } from "./result.ts";
import { rollBack } from "./rollback.ts";
import { wantedRoute } from "./router.ts";
import { cancelRun } from "./runs.ts";
import { freezing, isFrozen, missingSuite } from "./suites.ts";
import { after, instant } from "./time.ts";
import { wantedTargetPort } from "./traffic.ts";

/** Tracks a change of revision in `status.pending`, until its inputs have been still for long enough. */
export function debounce(context: Context): RolloutStatus {
  const { status, spec, desired, now } = context;
  const active = activeAttempt(status);
  // An undo is not what the spec asks for, and no edit overtakes it.
  const attempt = active?.bypass?.by === "undo" ? undefined : active;
  if (active && !attempt && isOpen(active)) return { ...status, pending: undefined };
  const route = wantedRoute(context.rollout);
  const changed = attempt
    ? desired !== attempt.revision || route !== attempt.route
    : desired !== (status.failedRevision || status.stableRevision);
  if (desired === undefined || !changed) return { ...status, pending: undefined };
  const inputs = digest(canonicalJson([desired, context.suite?.hash, spec.steps, route, spec.service]));
  const pending = status.pending?.inputs === inputs ? status.pending : { inputs, since: instant(now) };
  if (now < after(pending.since, spec.debounce)) return { ...status, pending };
  return {
    ...status,
    pending: !attempt && desired === status.stableRevision ? undefined : pending,
    failedRevision: desired === status.failedRevision ? desired : "",
  };
}

export function isSettled({ status, spec, now }: Context): boolean {
  return status.pending !== undefined && now >= after(status.pending.since, spec.debounce);
}

/** Starts an attempt, from the top, for a settled new revision or for a retry. */
export function beginIfDue(context: Context): Transition {
  const { status, spec, desired, suite } = context;
  if (context.problem || desired === undefined || desired === status.stableRevision) return { status };
  const latest = status.history[0];
  const isRetry = desired === status.failedRevision;
  const retry = isRetry && latest ? retryOf(context.rollout, latest) : undefined;
  // A run that is still ending may yet report a case that failed.
  const isDue = isRetry ? retry === "ordered" || (retry === "automatic" && !status.run) : isSettled(context);
  if (!isDue) return { status };
  if (isInWindow(context, desired)) return { status: beginBypass(context, desired, { by: "rollbackWindow" }) };
  if (suite && !isFrozen(context, suite.hash)) return { status, actions: [freezing(suite)] };

  const attempt = {
    ...newAttempt(context, desired),
    retries: latest && retry === "automatic" ? latest.retries + 1 : 0,
  };
  const begun = begin(status, attempt, context.now);
  if (suite) return { status: begun };
  const cause = failure("SuiteInvalid", "inconclusive", missingSuite(spec));
  return { status: rollBack(withStatus(context, begun), attempt, cause) };
}

/** Starts an attempt that has no steps: the revision is promoted as soon as its pods are ready. */
export function beginBypass(context: Context, revision: string, bypass: Bypass): RolloutStatus {
  const attempt: Attempt = { ...newAttempt(context, revision), bypass, steps: [], stage: "promoting" };
  if (bypass.by !== "undo") return begin(context.status, attempt, context.now);
  // The spec's port, suite and release are those of another revision.
  const { status } = context;
  const { targetPort = attempt.targetPort, suite = attempt.suite } = undoTarget(status, revision) ?? {};
  const release = status.history.find((past) => past.revision === revision)?.release;
  return {
    ...begin(status, { ...attempt, targetPort, suite, release }, context.now),
    failedRevision: status.failedRevision,
  };
}

function isInWindow({ status, spec }: Context, revision: string): boolean {
  return formerStable(status)
    .slice(0, spec.rollbackWindow)
    .some((former) => former.revision === revision && !former.undone && !former.stoodIn);
}

function begin(status: RolloutStatus, attempt: Attempt, now: number): RolloutStatus {
  const givesWay = attempt.bypass || status.run?.purpose === "diagnosis" || status.run?.purpose === "schedule";
  const free = givesWay ? cancelRun(status, "a new attempt began", now) : status;
  return { ...free, history: [attempt, ...free.history], pending: undefined, failedRevision: "" };
}

function newAttempt(context: Context, revision: string): Attempt {
  const { rollout, status, spec, suite, now } = context;
  return {
    number: (status.history[0]?.number ?? 0) + 1,
    revision,
    release: rollout.metadata.annotations?.[releaseAnnotation],
    replaces: status.stableRevision || undefined,
    ...describeRevision(context, revision),
    route: wantedRoute(rollout),
    targetPort: wantedTargetPort(spec),
    suite: suite?.hash ?? "",
    excludeTags: spec.smoke.excludeTags,
    steps: status.stableRevision === "" ? [] : plannedSteps(spec.steps),
    step: 0,
    stage: "sizing",
    since: instant(now),
    startedAt: instant(now),
    retries: 0,
    runs: [],
  };
}
