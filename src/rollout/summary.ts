import { labels, releaseAnnotation } from "../api/resource/names.ts";
import { isOrdered, retryOf } from "../api/resource/orders.ts";
import { type Attempt, activeAttempt, maxMessageLength, type RolloutStatus } from "../api/resource/status.ts";
import { clip } from "../base/text.ts";
import { isCommitted, isOpen, shareOf, stepName } from "./attempt.ts";
import type { Summary } from "./conditions.ts";
import { conditionsOf } from "./conditions.ts";
import { type Context, revisionNamed } from "./context.ts";
import { targetPortOf, wantedTargetPort } from "./traffic.ts";

/** The status with the fields that people and their tools read. */
export function summarize(context: Context, waitingFor: string | undefined): RolloutStatus {
  const { status, observed } = context;
  const { metadata } = context.rollout;
  const attempt = activeAttempt(status);
  const summary = attempt ? ofAttempt(context, attempt, waitingFor) : atRest(context);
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
    conditions: conditionsOf(context, { ...summary, message }),
  };
}

/** The step, the case and the finding. */
export function failureText(attempt: Attempt): string {
  const fate = attempt.outcome === "Superseded" ? "superseded" : "rolled back";
  return `revision ${attempt.revision} was ${fate} at ${stepName(attempt)}: ${attempt.failure?.message}`;
}

function ofAttempt(context: Context, attempt: Attempt, waitingFor: string | undefined): Summary {
  if (attempt.failure) return { phase: "RollingBack", reason: attempt.failure.reason, message: failureText(attempt) };
  const paused = isOpen(attempt) && isOrdered(context.rollout, "pause", attempt);
  const { hold, approval } = attempt.steps[attempt.step - 1] ?? {};
  const phase = paused || (attempt.stage === "waiting" && (hold || approval)) ? "Paused" : "Progressing";
  const place = attempt.stage === "promoting" || isCommitted(attempt) ? "being promoted" : `at ${stepName(attempt)}`;
  const waiting = waitingFor ? `, waiting for ${waitingFor}` : "";
  return { phase, reason: phase, message: `revision ${attempt.revision} is ${place}${waiting}` };
}

function atRest(context: Context): Summary {
  const { status, problem, desired } = context;
  if (problem) return { phase: "Degraded", ...problem };
  const latest = status.history[0];
  const failed = latest?.failure && desired === status.failedRevision ? latest : undefined;
  if (failed && retryOf(context.rollout, failed)) {
    return { phase: "Progressing", reason: "Retrying", message: `${failureText(failed)}; it will be tried again` };
  }
  if (!failed && desired !== status.stableRevision) {
    return {
      phase: "Progressing",
      reason: "Debouncing",
      message: `revision ${desired} starts once edits have settled`,
    };
  }
  const down = stableTrouble(context);
  const message = [failed && failureText(failed), down, failed?.diagnosis?.message].filter(Boolean).join("; ");
  if (down) return { phase: "Degraded", reason: failed?.failure?.reason ?? "StableUnavailable", message };
  if (failed?.failure) return { phase: "RolledBack", reason: failed.failure.reason, message };
  return { phase: "Healthy", reason: "Promoted", message: portNote(context) };
}

function stableTrouble(context: Context): string | undefined {
  const { stableRevision } = context.status;
  const pods = revisionNamed(context, stableRevision);
  if (stableRevision === "" || context.spec.replicas === 0 || pods?.ready) return undefined;
  const lost = (!pods || pods.incomplete) && context.desired !== stableRevision;
  const why = lost
    ? "its Deployment or a frozen ConfigMap was deleted; apply that revision's manifests again, or ship another"
    : pods?.trouble?.message;
  return `stable (${stableRevision}) has no ready pod${why ? `: ${why}` : ""}`;
}

function portNote(context: Context): string {
  const [kept, wanted] = [targetPortOf(context, context.status.stableRevision), wantedTargetPort(context.spec)];
  return kept === wanted
    ? ""
    : `spec.service.targetPort: ${wanted} applies from the next revision; stable keeps ${kept}`;
}
