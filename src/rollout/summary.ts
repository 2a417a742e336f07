import { labels, releaseAnnotation } from "../api/resource/names.ts";
import { retryOf } from "../api/resource/orders.ts";
import { type Attempt, activeAttempt, maxMessageLength, type RolloutStatus } from "../api/resource/status.ts";
import { clip } from "../base/text.ts";
import { isCommitted, isPaused, isUndo, shareOf, stepName } from "./attempt.ts";
import type { Summary } from "./conditions.ts";
import { conditionsOf } from "./conditions.ts";
import { type Context, revisionNamed, type Wait } from "./context.ts";
import { isStableDown } from "./excuses.ts";
import { isRestarting } from "./restart.ts";
import { alarmText } from "./stable/alarm.ts";
import { isBaking } from "./stable/bake.ts";
import { isUnprogrammed, misrouting, targetPortOf, wantedTargetPort } from "./traffic.ts";

/** The status with the fields that people and their tools read. */
export function summarize(context: Context, waiting: Wait | undefined): RolloutStatus {
  const { status, observed } = context;
  const { metadata } = context.rollout;
  const attempt = activeAttempt(status);
  const summary = attempt ? ofAttempt(context, attempt, waiting) : atRest(context);
  const message = clip(summary.message, 2 * maxMessageLength);
  return {
    ...status,
    phase: summary.phase,
    message,
    observedGeneration: metadata.generation,
    release: metadata.annotations?.[releaseAnnotation],
    desiredRevision: context.desired ?? "",
    candidateRevision: attempt?.revision ?? status.failedRevision,
    weight: shareOf(attempt),
    step: attempt || status.failedRevision ? (status.history[0]?.step ?? 0) : 0,
    replicas: observed.revisions.reduce((sum, { replicas }) => sum + replicas, 0),
    readyReplicas: observed.revisions.reduce((sum, { ready }) => sum + ready, 0),
    selector: `${labels.rollout}=${metadata.name}`,
    routed: context.router.weighted && (status.routed || observed.route?.state === "accepted") ? true : undefined,
    conditions: conditionsOf(context, { ...summary, message }),
  };
}

/** The step, the case and the finding. */
export function failureText(attempt: Attempt): string {
  if (isUndo(attempt)) return `the undo of revision ${attempt.replaces} did not happen: ${attempt.failure?.message}`;
  const outcome = attempt.outcome === "Superseded" ? "superseded" : "rolled back";
  return `revision ${attempt.revision} was ${outcome} at ${stepName(attempt)}: ${attempt.failure?.message}`;
}

function ofAttempt(context: Context, attempt: Attempt, waiting: Wait | undefined): Summary {
  if (attempt.failure) {
    const message = joined(gatewayTrouble(context), failureText(attempt));
    return { phase: "RollingBack", reason: attempt.failure.reason, message };
  }
  const { hold, approval } = attempt.steps[attempt.step - 1] ?? {};
  const paused = isPaused(context.rollout, attempt) || (attempt.stage === "waiting" && (hold || approval));
  const phase = waiting?.phase ?? (paused ? "Paused" : "Progressing");
  const promotion = isUndo(attempt) ? "being brought back" : "being promoted";
  const place = attempt.stage === "promoting" || isCommitted(attempt) ? promotion : `at ${stepName(attempt)}`;
  return {
    phase,
    reason: phase,
    message: `revision ${attempt.revision} is ${place}${waiting ? `, waiting for ${waiting.wait}` : ""}`,
  };
}

function atRest(context: Context): Summary {
  const { status, problem, desired } = context;
  const alarm = alarmText(status);
  if (problem) return { phase: "Degraded", reason: problem.reason, message: joined(problem.message, alarm) };
  const latest = status.history[0];
  const failed = latest && desired === status.failedRevision ? whyDown(status, latest) : undefined;
  if (failed && latest && retryOf(context.rollout, latest)) {
    return { phase: "Progressing", reason: "Retrying", message: `${failed.message}; it will be tried again` };
  }
  if (!failed && desired !== status.stableRevision) {
    return {
      phase: "Progressing",
      reason: "Debouncing",
      message: `revision ${desired} starts once edits have settled`,
    };
  }
  const down = stableTrouble(context);
  const { silence } = status.watch ?? {};
  const message = joined(alarm, failed?.message, down, failed && latest?.diagnosis?.message, silence?.message);
  if (down) return { phase: "Degraded", reason: failed?.reason ?? "StableUnavailable", message };
  if (alarm || silence) return { phase: "Degraded", reason: (!alarm && silence?.reason) || "StableFailing", message };
  const stuck = failed && gatewayTrouble(context);
  if (stuck) return { phase: "Degraded", reason: "GatewayNotProgrammed", message: joined(stuck, message) };
  if (failed) return { phase: "RolledBack", reason: failed.reason, message };
  if (status.stableStoodIn) {
    const why = "since stable had no ready pod, and has not passed its steps; ship a new revision, or undo";
    return { phase: "Degraded", reason: "StoodIn", message: `revision ${desired} took over ${why}` };
  }
  const astray = misrouting(context);
  if (astray) return { phase: "Degraded", ...astray };
  const baking = isBaking(status, context.now) ? bakeText(status) : undefined;
  return { phase: "Healthy", reason: "Promoted", message: joined(restartText(status), baking, portNote(context)) };
}

export function bakeText({ bake }: RolloutStatus): string | undefined {
  return bake && `baking until ${bake.until.replace(/\.\d+Z$/, "Z")}; harm before then brings ${bake.replaces} back`;
}

export function restartText(status: RolloutStatus): string | undefined {
  if (!isRestarting(status)) return undefined;
  return status.restart?.trial ? "one new pod of stable is being tested" : "stable's pods are being replaced";
}

function joined(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join("; ");
}

function whyDown({ failedRevision }: RolloutStatus, latest: Attempt): Omit<Summary, "phase"> {
  const reason = latest.failure?.reason;
  // The suite is no part of a revision, so mending it starts nothing.
  const mend = reason === "SuiteInvalid" ? "; once it is mended, run `smoke rollout retry`" : "";
  if (reason) return { reason, message: failureText(latest) + mend };
  const why = latest.bypass?.reason ? `: ${latest.bypass.reason}` : "";
  const undone = latest.replaces === failedRevision ? "" : ` in place of ${latest.replaces}`;
  const until = `until the spec changes or it is retried${why}`;
  return {
    reason: "Undone",
    message: `an undo brought back revision ${latest.revision}${undone}, and ${failedRevision} stays down ${until}`,
  };
}

function gatewayTrouble(context: Context): string | undefined {
  return isUnprogrammed(context) ? context.router.problem?.message : undefined;
}

function stableTrouble(context: Context): string | undefined {
  const { stableRevision } = context.status;
  const pods = revisionNamed(context, stableRevision);
  if (!isStableDown(context)) return undefined;
  const lost = (!pods || (pods.incomplete && pods.backup !== "kept")) && context.desired !== stableRevision;
  const why = lost
    ? "its Deployment or a frozen ConfigMap was deleted, and so was their backup; apply that revision's manifests again, or ship another"
    : pods?.trouble?.message;
  return `stable (${stableRevision}) has no ready pod${why ? `: ${why}` : ""}`;
}

function portNote(context: Context): string {
  const [kept, wanted] = [targetPortOf(context, context.status.stableRevision), wantedTargetPort(context.spec)];
  return kept === wanted
    ? ""
    : `spec.service.targetPort: ${wanted} applies from the next revision; stable keeps ${kept}`;
}
