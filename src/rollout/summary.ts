import { labels, releaseAnnotation } from "../api/resource/names.ts";
import { isOrdered, retryOf } from "../api/resource/orders.ts";
import { type Attempt, activeAttempt, maxMessageLength } from "../api/resource/status.ts";
import { clip } from "../base/text.ts";
import { isCommitted, isOpen, shareOf, stepName } from "./attempt.ts";
import type { Summary } from "./conditions.ts";
import { setConditions } from "./conditions.ts";
import { revisionNamed, type Situation } from "./situation.ts";
import { targetPortOf, wantedTargetPort } from "./traffic.ts";

/** Fills in the fields that people and their tools read. */
export function summarize(situation: Situation): void {
  const { status, observed } = situation;
  const { metadata } = situation.rollout;
  const attempt = activeAttempt(status);
  const summary = attempt ? ofAttempt(situation, attempt) : atRest(situation);
  status.phase = summary.phase;
  status.message = clip(summary.message, 2 * maxMessageLength);
  status.observedGeneration = metadata.generation;
  status.release = metadata.annotations?.[releaseAnnotation];
  status.desiredRevision = situation.desired ?? "";
  status.candidateRevision = attempt?.revision ?? status.failedRevision;
  status.weight = shareOf(attempt);
  status.step = attempt || status.failedRevision ? (status.history[0]?.step ?? 0) : 0;
  status.replicas = observed.revisions.reduce((sum, { replicas }) => sum + replicas, 0);
  status.readyReplicas = observed.revisions.reduce((sum, { ready }) => sum + ready, 0);
  status.selector = `${labels.rollout}=${metadata.name}`;
  setConditions(situation, { ...summary, message: status.message });
}

/** The step, the case and the finding. */
export function failureText(attempt: Attempt): string {
  const fate = attempt.outcome === "Superseded" ? "superseded" : "rolled back";
  return `revision ${attempt.revision} was ${fate} at ${stepName(attempt)}: ${attempt.failure?.message}`;
}

function ofAttempt(situation: Situation, attempt: Attempt): Summary {
  if (attempt.failure) return { phase: "RollingBack", reason: attempt.failure.reason, message: failureText(attempt) };
  const paused = isOpen(attempt) && isOrdered(situation.rollout, "pause", attempt);
  const { hold, approval } = attempt.steps[attempt.step - 1] ?? {};
  const phase = paused || (attempt.stage === "waiting" && (hold || approval)) ? "Paused" : "Progressing";
  const place = attempt.stage === "promoting" || isCommitted(attempt) ? "being promoted" : `at ${stepName(attempt)}`;
  const waiting = situation.waitingFor ? `, waiting for ${situation.waitingFor}` : "";
  return { phase, reason: phase, message: `revision ${attempt.revision} is ${place}${waiting}` };
}

function atRest(situation: Situation): Summary {
  const { status, problem, desired } = situation;
  if (problem) return { phase: "Degraded", ...problem };
  const latest = status.history[0];
  const failed = latest?.failure && desired === status.failedRevision ? latest : undefined;
  if (failed && retryOf(situation.rollout, failed)) {
    return { phase: "Progressing", reason: "Retrying", message: `${failureText(failed)}; it will be tried again` };
  }
  if (!failed && desired !== status.stableRevision) {
    return {
      phase: "Progressing",
      reason: "Debouncing",
      message: `revision ${desired} starts once edits have settled`,
    };
  }
  const down = stableTrouble(situation);
  const message = [failed && failureText(failed), down, failed?.diagnosis?.message].filter(Boolean).join("; ");
  if (down) return { phase: "Degraded", reason: failed?.failure?.reason ?? "StableUnavailable", message };
  if (failed?.failure) return { phase: "RolledBack", reason: failed.failure.reason, message };
  return { phase: "Healthy", reason: "Promoted", message: portNote(situation) };
}

function stableTrouble(situation: Situation): string | undefined {
  const { stableRevision } = situation.status;
  const pods = revisionNamed(situation, stableRevision);
  if (stableRevision === "" || situation.spec.replicas === 0 || pods?.ready) return undefined;
  const lost = (!pods || pods.incomplete) && situation.desired !== stableRevision;
  const why = lost
    ? "its Deployment or a frozen ConfigMap was deleted; apply that revision's manifests again, or ship another"
    : pods?.trouble?.message;
  return `stable (${stableRevision}) has no ready pod${why ? `: ${why}` : ""}`;
}

function portNote(situation: Situation): string {
  const [kept, wanted] = [targetPortOf(situation, situation.status.stableRevision), wantedTargetPort(situation.spec)];
  return kept === wanted
    ? ""
    : `spec.service.targetPort: ${wanted} applies from the next revision; stable keeps ${kept}`;
}
