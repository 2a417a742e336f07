import {
  type GivenIntervention,
  objectionToIntervention,
  openIntervention,
  undoTarget,
} from "../api/resource/interventions.ts";
import { type Attempt, activeAttempt, type Bypass, type Failure, type RolloutStatus } from "../api/resource/status.ts";
import { printable } from "../base/text.ts";
import { entering, isOpen, withAttempt } from "./attempt.ts";
import { beginBypass } from "./begin.ts";
import { type Context, revisionNamed } from "./context.ts";
import { newRestart } from "./restart.ts";
import { failure } from "./result.ts";
import { rollbackCause } from "./rollback.ts";
import { cancelRun } from "./runs.ts";
import { makingWay } from "./stable/bake.ts";

/** Answers an undo, a forced promotion or a restart. One that has to wait for another attempt to end stays open. */
export function applyIntervention(context: Context): RolloutStatus {
  const { status, now } = context;
  const order = openIntervention(context.rollout);
  if (!order) return status;
  const { id } = order;
  const refused = refusalOf(context, order);
  if (refused) return { ...status, order: { id, refused: printable(refused) } };
  if (order.order === "restart") {
    const givesWay = status.run?.purpose === "restart" || status.run?.purpose === "schedule";
    const free = givesWay ? cancelRun(status, "stable is being restarted", now) : status;
    return { ...free, order: { id }, restart: newRestart(context, printable(order.reason ?? "").trim() || undefined) };
  }
  const revision = targetOf(status, order);
  const bypass: Bypass =
    order.order === "undo" ? { by: "undo" } : { by: "force", reason: printable(order.reason).trim() };
  const attempt = activeAttempt(status);
  if (attempt && (attempt.revision !== revision || !isOpen(attempt) || rollbackCause(context, attempt))) return status;
  const applied = attempt ? skipSteps(context, attempt, bypass) : beginBypass(context, revision, bypass);
  return { ...applied, order: { id, attempt: applied.history[0]?.number } };
}

/** Why the open attempt has to make way for an order that `applyIntervention` has left open, or for the bake's undo. */
export function displacement(context: Context): Failure | undefined {
  const { rollout, status } = context;
  const order = openIntervention({ ...rollout, status });
  if (!order) return makingWay(context);
  const revision = targetOf(status, order);
  return order.order === "undo"
    ? failure("Aborted", "failed", `it made way for an undo to ${revision}`)
    : failure("Superseded", "inconclusive", `the promotion of ${revision} is forced`);
}

/** The attempt keeps the share that it has until its pods are all ready. */
function skipSteps({ status, now }: Context, attempt: Attempt, bypass: Bypass): RolloutStatus {
  const step = attempt.stage === "sizing" ? Math.max(attempt.step - 1, 0) : attempt.step;
  const changes = { ...entering("promoting", now), step, bypass, setback: undefined };
  return withAttempt(cancelRun(status, "its revision needs no more runs", now), attempt.number, changes);
}

function refusalOf(context: Context, order: GivenIntervention): string | undefined {
  const { status, desired, problem } = context;
  // It may have been given while the next attempt was being debounced.
  if (![0, 1].includes((status.history[0]?.number ?? 0) - order.attempt)) {
    return `the order was given at attempt ${order.attempt}, and the rollout has moved on`;
  }
  const objection = objectionToIntervention(order, status, desired);
  if (objection || order.order === "promote-full") return objection ?? problem?.message;
  const revision = targetOf(status, order);
  const pods = revisionNamed(context, revision);
  return pods && !pods.incomplete
    ? undefined
    : `the Deployment or a frozen ConfigMap of revision ${revision} was deleted; apply its manifests again`;
}

function targetOf(status: RolloutStatus, order: GivenIntervention): string {
  if (order.order === "restart") return status.stableRevision;
  return order.revision ?? undoTarget(status)?.revision ?? "";
}
