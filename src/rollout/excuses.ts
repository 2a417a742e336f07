import { isRelayFault } from "../api/job.ts";
import { readOrder } from "../api/resource/orders.ts";
import type { Attempt, Failure } from "../api/resource/status.ts";
import { entering, hasPassed, shareOf } from "./attempt.ts";
import { type Context, revisionNamed, type Wait } from "./context.ts";

// Two things keep a failure from rolling back: our own relay or an eviction caused it, or stable could not take the traffic.
// Neither makes a pass. The attempt stays at its step until a run of that step has passed.

export const maxReruns = 3;
/** They have the verdict `failed`, and yet the pods that are ready serve customers better than none would. */
const betterThanNone = ["PodsNotReady", "InvalidSpec", "LiveRegression", "MetricFailed"];

export function isExcused(context: Context, attempt: Attempt, cause: Failure): boolean {
  if (isRerunOwed(attempt, cause)) return true;
  return isSoleServer(context, attempt) && (cause.verdict === "inconclusive" || betterThanNone.includes(cause.reason));
}

export function waitOut(attempt: Attempt, excused: Failure): Wait {
  if (isRerunOwed(attempt, excused)) return { wait: "the end of a run that was spoilt, to run the step again" };
  const orders = `smoke rollout ${excused === attempt.setback ? "retry, " : ""}promote --full or abort`;
  return { wait: `${orders}, since stable cannot take the traffic back: ${excused.message}`, phase: "Paused" };
}

export function isRelaysFault({ verdict, findings }: Failure): boolean {
  return verdict === "inconclusive" && findings.some(isRelayFault);
}

/** The run says nothing about the revision, and is worth making again. */
export function isSpoilt(cause: Failure): boolean {
  return isRelaysFault(cause) || cause.reason === "JobEvicted";
}

/** Clears a setback, so that the step is run again by a new Job. The old run must be over: it may yet fail a case. */
export function rerun({ status, rollout }: Context, attempt: Attempt): Partial<Attempt> | undefined {
  const { setback } = attempt;
  if (setback?.verdict !== "inconclusive" || status.run) return undefined;
  if (isRerunOwed(attempt, setback)) return { setback: undefined };
  const order = readOrder(rollout, "retry");
  const isNew = order?.attempt === attempt.number && order.id !== undefined && order.id !== attempt.rerunId;
  return isNew ? { setback: undefined, rerunId: order.id } : undefined;
}

export function isStableDown(context: Context): boolean {
  const { status, spec } = context;
  return status.stableRevision !== "" && spec.replicas > 0 && !revisionNamed(context, status.stableRevision)?.ready;
}

/** With stable down, a candidate that has passed step 0 goes straight to 100%. An approval that it skips is due there. */
export function takeOver(context: Context, attempt: Attempt): Partial<Attempt> | undefined {
  const canServe = hasPassed(attempt, 0) && revisionNamed(context, attempt.revision)?.ready;
  if (attempt.tookOver || !canServe || !isStableDown(context)) return undefined;
  if (shareOf(attempt) === 100 || attempt.bypass) return { tookOver: true };
  const last = attempt.steps.findIndex(({ weight }) => weight === 100);
  const approval = attempt.steps.slice(Math.max(attempt.step - 1, 0), last).some((step) => step.approval);
  const steps = attempt.steps.map((step, index) => (index === last && approval ? { ...step, approval } : step));
  return { ...entering("shifting", context.now), step: last + 1, steps, tookOver: true };
}

/** It has taken over, and stable is not back in full: a pod in a crash loop is ready now and then. */
export function isSoleServer(context: Context, attempt: Attempt): boolean {
  const readyOf = (revision: string): number => revisionNamed(context, revision)?.ready ?? 0;
  return (
    attempt.tookOver === true &&
    readyOf(attempt.revision) > 0 &&
    readyOf(context.status.stableRevision) < context.spec.replicas
  );
}

function isRerunOwed({ runs, step }: Attempt, cause: Failure): boolean {
  return isSpoilt(cause) && runs.filter((run) => run.step === step).length <= maxReruns;
}
