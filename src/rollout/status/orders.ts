import {
  formerStable,
  type Intervention,
  interventionPatch,
  objectionToIntervention,
} from "../../api/resource/interventions.ts";
import { isOrdered, orderPatch } from "../../api/resource/orders.ts";
import type { RolloutReading, SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt, type RolloutStatus } from "../../api/resource/status.ts";
import { gateOf, isUndo } from "../attempt.ts";

/** The orders that steer one attempt. */
type AttemptOrder = "promote" | "pause" | "resume" | "abort" | "retry";

export type Order = { order: AttemptOrder } | Intervention;

export function isIntervention(order: Order): order is Intervention {
  return ["undo", "promote-full", "restart"].includes(order.order);
}

/** Why the order makes no sense now, if it does not. */
export function objectionTo(order: Order, { rollout, revision }: RolloutReading, now: number): string | undefined {
  return isIntervention(order)
    ? objectionToIntervention(order, rollout.status, revision)
    : objectionToAttemptOrder(order.order, rollout, now);
}

/** What somebody at a terminal can do after an objection, to follow it. */
export function commandHint({ order }: Order, rollout: SmokeRollout, now: number): string {
  const { status } = rollout;
  const attempt = activeAttempt(status);
  const kept = formerStable(status).map(({ revision }) => revision);
  if (order === "undo") return kept.length > 0 ? `; --to takes ${kept.join(", ")}` : "";
  if (order === "abort" && status.stableRevision)
    return "; to go back, use `smoke rollout undo` or apply the earlier manifest";
  if (!attempt || attempt.failure || isOrdered(rollout, "abort", attempt)) return "";
  if (order === "promote")
    return ` (${status.message}); ${attempt.stage === "waiting" ? "--full goes around it" : "--wait waits for one"}`;
  const isGated = order === "resume" && gateOf(rollout, attempt, now);
  return isGated ? "; `smoke rollout promote` ends a hold or gives an approval" : "";
}

/** The annotations that give the order, where null removes one. `id` is any fresh text. */
export function annotationsFor(order: Order, status: RolloutStatus, id: string): Record<string, string | null> {
  if (isIntervention(order)) return interventionPatch(order, status, id);
  if (order.order === "retry" && activeAttempt(status) && !status.history[0]?.failure)
    return orderPatch("retry", status, id);
  if (order.order !== "promote") return orderPatch(order.order, status);
  // A watched step may need two: one for its approval, and one to go on without live evidence.
  return { ...orderPatch("resume", status), ...orderPatch("promote", status, status.history[0]?.watch && id) };
}

function objectionToAttemptOrder(order: AttemptOrder, rollout: SmokeRollout, now: number): string | undefined {
  const { status } = rollout;
  const attempt = activeAttempt(status);
  if (order === "retry") {
    if (attempt?.setback && status.phase === "Paused") return undefined;
    if (attempt && !attempt.failure) return `attempt ${attempt.number} is still under way`;
    const latest = status.history[0];
    if (latest?.bypass?.by === "undo" && status.failedRevision !== "") return undefined;
    if (latest?.outcome !== "RolledBack") return "the latest attempt was not rolled back";
    const isWanted = latest.revision === status.failedRevision && latest.revision === status.desiredRevision;
    return isWanted ? undefined : `the template has moved on from ${latest.revision}, which was rolled back`;
  }
  if (!attempt) return "no rollout is under way";
  if (order === "abort") return undefined;
  if (attempt.failure || isOrdered(rollout, "abort", attempt)) return "it is being rolled back";
  if (order === "promote" && !gateOf(rollout, attempt, now) && !attempt.watch?.asking) {
    const isWatched = attempt.stage === "waiting" && attempt.watch;
    return isWatched ? "the watch still has time to judge this step" : "it is not waiting at a step that has passed";
  }
  if (order === "resume" && !isOrdered(rollout, "pause", attempt)) return "nobody has paused it";
  const isPromoting = ["promoting", "switching", "resetting"].includes(attempt.stage);
  return order === "pause" && isPromoting ? "it has passed every step and is being promoted" : undefined;
}

export interface OrderOutcome {
  line: string;
  /** It came too late, or was carried out and did not work. */
  failed?: boolean;
  /** The controller changed nothing, and `line` says why. */
  refused?: boolean;
}

/** What came of the order with this id, given when the status was `before`. Undefined until the status shows it. */
export function answerTo(
  order: Order,
  id: string,
  before: RolloutStatus,
  status: RolloutStatus,
): OrderOutcome | undefined {
  if (isIntervention(order)) return status.order?.id === id ? answerToIntervention(order, status) : undefined;
  return before.history[0] && answerToAttemptOrder(order.order, before.history[0], status);
}

function answerToIntervention({ order }: Intervention, status: RolloutStatus): OrderOutcome | undefined {
  if (status.order?.refused) return { line: status.order.refused, refused: true };
  if (order === "restart") {
    const { revision, finishedAt, failure } = status.restart ?? {};
    if (failure)
      return {
        line: `The pods of revision ${revision} stay, since a new one did not pass: ${failure.message}`,
        failed: true,
      };
    if (revision !== status.stableRevision)
      return { line: `Too late: ${status.stableRevision} has replaced revision ${revision}.`, failed: true };
    return finishedAt ? { line: `The pods of revision ${revision} have been replaced.` } : undefined;
  }
  const attempt = status.history.find(({ number }) => number === status.order?.attempt);
  if (!attempt?.outcome) return undefined;
  const { revision, replaces, outcome, failure } = attempt;
  const miss = order === "undo" ? "The undo did not happen" : `Revision ${revision} did not become stable`;
  if (outcome !== "Promoted") return { line: `${miss}: ${failure?.message}`, failed: true };
  if (order === "promote-full") return { line: `Revision ${revision} is promoted by force.` };
  const undone = replaces && replaces !== status.failedRevision ? `, in place of ${replaces}` : "";
  const held = status.failedRevision && ` ${status.failedRevision} stays down until the spec changes or it is retried.`;
  return { line: `Revision ${revision} is stable again${undone}.${held}` };
}

function answerToAttemptOrder(order: AttemptOrder, given: Attempt, status: RolloutStatus): OrderOutcome | undefined {
  const { revision, number, step } = given;
  const now = status.history.find((attempt) => attempt.number === number);
  switch (order) {
    case "pause":
      if (now?.outcome) return { line: `Too late: revision ${revision} ended as ${now.outcome}.`, failed: true };
      return status.phase === "Paused"
        ? { line: `Revision ${revision} will take no further step until it is resumed.` }
        : undefined;
    case "resume":
      return { line: `Resumed: revision ${revision} goes on once any hold or approval of its step is over.` };
    case "retry": {
      if (given.setback && now?.rerunId !== given.rerunId)
        return { line: `Running step ${step} of revision ${revision} again.` };
      const [next = given] = status.history;
      return next.number > number ? { line: `Trying revision ${next.revision} again.` } : undefined;
    }
    case "promote":
      if (now?.failure) return { line: `Revision ${revision} was rolled back: ${now.failure.message}`, failed: true };
      if (now?.step === step && now.stage === "waiting") {
        const isHeard = now.watch?.order !== given.watch?.order;
        return isHeard ? { line: `Revision ${revision} leaves step ${step} once the watch allows it.` } : undefined;
      }
      return { line: `Revision ${revision} has moved on from step ${step}.` };
    case "abort":
      if (now?.outcome === "Promoted")
        return { line: `Too late: revision ${revision} is promoted. To go back, undo it.`, failed: true };
      if (!now?.outcome) return undefined;
      if (isUndo(now)) return { line: `The undo did not happen: revision ${now.replaces} still serves.` };
      return { line: `Revision ${revision} was rolled back.${nextAfter(revision, status)}` };
  }
}

function nextAfter(aborted: string, { desiredRevision, stableRevision }: RolloutStatus): string {
  const isAtRest = ["", aborted, stableRevision].includes(desiredRevision);
  return isAtRest ? "" : ` Revision ${desiredRevision} has been applied since, and is next; abort again to stop it.`;
}
