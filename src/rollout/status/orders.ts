import { type Intervention, interventionPatch, objectionToIntervention } from "../../api/resource/interventions.ts";
import { isOrdered, orderPatch } from "../../api/resource/orders.ts";
import type { RolloutReading, SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt, type RolloutStatus } from "../../api/resource/status.ts";
import { gateOf } from "../attempt.ts";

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
  if (!attempt) {
    const advice =
      order === "abort" && status.stableRevision
        ? "; to go back, use `smoke rollout undo` or apply the earlier manifest"
        : "";
    return `no rollout is under way (${status.phase})${advice}`;
  }
  if (order === "abort") return undefined;
  if (attempt.failure || isOrdered(rollout, "abort", attempt)) return "it is being rolled back";
  if (order === "promote" && !gateOf(rollout, attempt, now) && !attempt.watch?.asking) {
    if (attempt.stage === "waiting" && attempt.watch) {
      return `the watch still has time to judge this step (${status.message}); --full goes around it`;
    }
    return `it is not waiting at a step that has passed (${status.message}); --wait waits for one`;
  }
  if (order === "resume" && !isOrdered(rollout, "pause", attempt)) {
    return `nobody has paused it${gateOf(rollout, attempt, now) ? "; `smoke rollout promote` ends a hold or gives an approval" : ""}`;
  }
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
  const { revision, outcome, failure, replaces } = attempt;
  if (outcome !== "Promoted")
    return { line: `Revision ${revision} did not become stable: ${failure?.message}`, failed: true };
  if (order === "promote-full") return { line: `Revision ${revision} is promoted by force.` };
  return {
    line: `Revision ${revision} is stable again. ${replaces} stays down until the spec changes, or \`smoke rollout retry\`.`,
  };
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
      if (now?.outcome === "Promoted") {
        return {
          line: `Too late: revision ${revision} is promoted. To go back, use \`smoke rollout undo\`.`,
          failed: true,
        };
      }
      return now?.outcome ? { line: `Revision ${revision} was rolled back.${nextAfter(revision, status)}` } : undefined;
  }
}

function nextAfter(aborted: string, { desiredRevision, stableRevision }: RolloutStatus): string {
  const isAtRest = ["", aborted, stableRevision].includes(desiredRevision);
  return isAtRest ? "" : ` Revision ${desiredRevision} has been applied since, and is next; abort again to stop it.`;
}
