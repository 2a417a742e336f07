import { isOrdered } from "../../api/resource/orders.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt, type RolloutStatus } from "../../api/resource/status.ts";
import { gateOf } from "./ending.ts";

export type Order = "promote" | "pause" | "resume" | "abort" | "retry";

/** Why the order makes no sense now, if it does not. */
export function objectionTo(order: Order, rollout: SmokeRollout): string | undefined {
  const { status } = rollout;
  const attempt = activeAttempt(status);
  if (order === "retry") {
    if (attempt) return `attempt ${attempt.number} is still under way`;
    const latest = status.history[0];
    if (latest?.outcome !== "RolledBack") return "the latest attempt was not rolled back";
    const isWanted = latest.revision === status.failedRevision && latest.revision === status.desiredRevision;
    return isWanted ? undefined : `the template has moved on from ${latest.revision}, which was rolled back`;
  }
  if (!attempt) {
    const advice = order === "abort" && status.stableRevision ? "; to go back, apply the earlier manifest" : "";
    return `no rollout is under way (${status.phase})${advice}`;
  }
  if (order === "abort") return undefined;
  if (attempt.failure || isOrdered(rollout, "abort", attempt)) return "it is being rolled back";
  if (order === "promote" && !gateOf(rollout, attempt)) {
    return `it is not waiting at a step that has passed (${status.message}); --wait waits for one`;
  }
  if (order === "resume" && !isOrdered(rollout, "pause", attempt)) {
    return `nobody has paused it${gateOf(rollout, attempt) ? "; `smoke rollout promote` ends a hold or gives an approval" : ""}`;
  }
  const isPromoting = ["promoting", "switching", "resetting"].includes(attempt.stage);
  return order === "pause" && isPromoting ? "it has passed every step and is being promoted" : undefined;
}

export interface Answer {
  line: string;
  tooLate?: boolean;
}

/** What came of an order given at `given`, or undefined until the status shows it. */
export function answerTo(order: Order, given: Attempt, status: RolloutStatus): Answer | undefined {
  const { revision, number, step } = given;
  const now = status.history.find((attempt) => attempt.number === number);
  switch (order) {
    case "pause":
      if (now?.outcome) return { line: `Too late: revision ${revision} ended as ${now.outcome}.`, tooLate: true };
      return status.phase === "Paused"
        ? { line: `Revision ${revision} will take no further step until it is resumed.` }
        : undefined;
    case "resume":
      return { line: `Resumed: revision ${revision} goes on once any hold or approval of its step is over.` };
    case "retry":
      return (status.history[0]?.number ?? 0) > number ? { line: `Trying revision ${revision} again.` } : undefined;
    case "promote":
      if (now?.failure) return { line: `Revision ${revision} was rolled back: ${now.failure.message}`, tooLate: true };
      if (now?.step === step && now.stage === "waiting") return undefined;
      return { line: `Revision ${revision} has moved on from step ${step}.` };
    case "abort":
      if (now?.outcome === "Promoted") {
        return {
          line: `Too late: revision ${revision} is promoted. To go back, apply the earlier manifest.`,
          tooLate: true,
        };
      }
      return now?.outcome ? { line: `Revision ${revision} was rolled back.${nextAfter(revision, status)}` } : undefined;
  }
}

function nextAfter(aborted: string, { desiredRevision, stableRevision }: RolloutStatus): string {
  const isAtRest = ["", aborted, stableRevision].includes(desiredRevision);
  return isAtRest ? "" : ` Revision ${desiredRevision} has been applied since, and is next; abort again to stop it.`;
}
