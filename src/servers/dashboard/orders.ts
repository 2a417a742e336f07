import { undoTarget } from "../../api/resource/interventions.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { isPaused, isUndo } from "../../rollout/attempt.ts";
import { harmsOf } from "../../rollout/status/harm.ts";
import { objectionTo } from "../../rollout/status/orders.ts";
import { type DashboardOrder, dashboardOrders, type OrderView } from "./views.ts";

/** Only `promote` is about one step. An abort must not be refused because a step ended meanwhile. */
export function momentOf({ metadata, status: { history } }: SmokeRollout, order: DashboardOrder): string {
  const [latest] = history;
  return [
    metadata.uid,
    latest?.number,
    order === "promote" && latest?.step,
    order === "undo" && latest?.outcome,
  ].join();
}

/** All that an order's answer speaks of. The page shows an answer only while this is the same. */
export function stateOf(rollout: SmokeRollout): string {
  const { history, failedRevision, desiredRevision } = rollout.status;
  const [latest] = history;
  const paused = latest && isPaused(rollout, latest);
  return [latest?.number, latest?.step, latest?.outcome, paused, failedRevision, desiredRevision].join();
}

export function refusalOf(rollout: SmokeRollout, order: DashboardOrder, now: number): string | undefined {
  const objection = objectionTo({ order }, { rollout, revision: rollout.status.desiredRevision }, now);
  return objection && `Cannot ${order}: ${objection}.`;
}

export function ordersFor(rollout: SmokeRollout, now: number): OrderView[] {
  const { status } = rollout;
  const { candidateRevision: candidate, stableRevision: stable, failedRevision: failed, history } = status;
  const [latest] = history;
  const former = undoTarget(status)?.revision ?? "";
  const harmBy = (revision: string): string => harmsOf(status, [], [revision])[0]?.detail ?? "";
  const consequences: Record<DashboardOrder, string> = {
    promote: `${candidate} stops waiting and goes on. Its later steps are still tested. ${harmBy(candidate)}`,
    pause: `${candidate} keeps its share of traffic, and takes no further step until it is resumed.`,
    resume: `${candidate} goes on with its steps.`,
    abort:
      latest && isUndo(latest)
        ? `The undo is stopped, and ${latest.replaces} goes on serving. ${harmBy(latest.replaces ?? "")}`
        : `${candidate} is rolled back now${stable && `, and all traffic returns to ${stable}`}.`,
    retry: latest?.setback
      ? `This step of ${candidate} is run again.`
      : `${failed} is tried again from the start, with no traffic until its first run has passed. ${harmBy(failed)}`,
    undo: `${former} takes all traffic from ${stable} as soon as its pods are ready, with no run. ${harmBy(former)}`,
  };
  return dashboardOrders.map((order) => ({
    order,
    consequence: consequences[order].trim(),
    refusal: refusalOf(rollout, order, now),
    moment: momentOf(rollout, order),
  }));
}
