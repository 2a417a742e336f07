import type { Phase } from "../api/resource/status.ts";
import { type Condition, maxMessageLength } from "../api/resource/status.ts";
import { clip } from "../base/text.ts";
import { instant, routeName, type Situation } from "./situation.ts";
import { routeProblem } from "./traffic.ts";

interface Cause {
  reason: string;
  message: string;
}

/** Ready, Reconciling and Stalled mean what kstatus, and so Flux and Helm, take them to mean. */
export function setConditions(situation: Situation, summary: Summary): void {
  const { status, rollout } = situation;
  const { phase } = summary;
  const invalid = situation.problem ?? refusal(situation);
  const moving = phase === "Progressing" || phase === "Paused" || phase === "RollingBack";
  const stalled = !moving && (status.failedRevision === situation.desired || situation.problem !== undefined);
  const quiet = { reason: summary.reason, message: "" };
  status.conditions = [
    condition(situation, "Ready", phase === "Healthy", summary),
    condition(situation, "Reconciling", moving, quiet),
    condition(situation, "Stalled", stalled, stalled ? summary : quiet),
    condition(situation, "Valid", !invalid, invalid ?? { reason: "Valid", message: "" }),
    ...(routeName(rollout) === undefined ? [] : [routeCondition(situation)]),
  ];
}

function refusal({ observed, status }: Situation): Cause | undefined {
  const failure = status.failedRevision ? status.history[0]?.failure : undefined;
  if (failure?.reason === "InvalidSpec") return failure;
  if (observed.refused?.action.type !== "set-service") return undefined;
  return { reason: "InvalidSpec", message: `spec.service was refused: ${observed.refused.message}` };
}

function routeCondition(situation: Situation): Condition {
  const problem = routeProblem(situation);
  const before = previous(situation, "RouteReady");
  // Every change of weight is pending for a moment, which is no news.
  if (situation.observed.route?.state === "pending" && before?.status !== "True") {
    return condition(situation, "RouteReady", false, {
      reason: "RoutePending",
      message: "the gateway has not answered",
    });
  }
  return condition(situation, "RouteReady", !problem, problem ?? { reason: "Accepted", message: "" });
}

function condition(situation: Situation, type: string, holds: boolean, { reason, message }: Cause): Condition {
  const status = holds ? "True" : "False";
  const before = previous(situation, type);
  return {
    type,
    status,
    reason,
    message: clip(message, 2 * maxMessageLength),
    lastTransitionTime: before?.status === status ? before.lastTransitionTime : instant(situation.now),
    observedGeneration: situation.rollout.metadata.generation,
  };
}

function previous({ rollout }: Situation, type: string): Condition | undefined {
  return rollout.status.conditions.find((each) => each.type === type);
}

export interface Summary {
  phase: Phase;
  reason: string;
  message: string;
}
