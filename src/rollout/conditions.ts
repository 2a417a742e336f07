import type { Phase } from "../api/resource/status.ts";
import { type Condition, maxMessageLength } from "../api/resource/status.ts";
import { clip } from "../base/text.ts";
import type { Action } from "./actions.ts";
import type { Context } from "./context.ts";
import { instant } from "./time.ts";

interface Cause {
  reason: string;
  message: string;
}

/** The part of the spec that is at fault when such a write is refused. */
const specFields: Partial<Record<Action["type"], string>> = {
  "set-service": "spec.service",
  "configure-service": "spec.service",
  "set-route": "spec.traffic.route",
};

/** Ready, Reconciling and Stalled mean what kstatus, and so Flux and Helm, take them to mean. */
export function conditionsOf(context: Context, summary: Summary): Condition[] {
  const { status, router } = context;
  const { phase } = summary;
  const invalid = context.problem ?? refusal(context);
  const moving = phase === "Progressing" || phase === "Paused" || phase === "RollingBack";
  const stalled = !moving && (status.failedRevision === context.desired || context.problem !== undefined);
  const quiet = { reason: summary.reason, message: "" };
  return [
    condition(context, "Ready", phase === "Healthy", summary),
    condition(context, "Reconciling", moving, quiet),
    condition(context, "Stalled", stalled, stalled ? summary : quiet),
    condition(context, "Valid", !invalid, invalid ?? { reason: "Valid", message: "" }),
    ...(router.weighted ? [routeCondition(context)] : []),
  ];
}

function refusal({ observed, status }: Context): Cause | undefined {
  const failure = status.failedRevision ? status.history[0]?.failure : undefined;
  if (failure?.reason === "InvalidSpec") return failure;
  const field = observed.refused && specFields[observed.refused.action.type];
  return field ? { reason: "InvalidSpec", message: `${field} was refused: ${observed.refused?.message}` } : undefined;
}

function routeCondition(context: Context): Condition {
  const { problem } = context.router;
  const before = previous(context, "RouteReady");
  // Every change of weight is pending for a moment, which is no news.
  if (context.observed.route?.state === "pending" && before?.status !== "True") {
    return condition(context, "RouteReady", false, {
      reason: "RoutePending",
      message: "the gateway has not answered",
    });
  }
  const notes = context.observed.route?.notes?.join("; ") ?? "";
  return condition(context, "RouteReady", !problem, problem ?? { reason: "Accepted", message: notes });
}

function condition(context: Context, type: string, holds: boolean, { reason, message }: Cause): Condition {
  const status = holds ? "True" : "False";
  const before = previous(context, type);
  return {
    type,
    status,
    reason,
    message: clip(message, 2 * maxMessageLength),
    lastTransitionTime: before?.status === status ? before.lastTransitionTime : instant(context.now),
    observedGeneration: context.rollout.metadata.generation,
  };
}

function previous({ rollout }: Context, type: string): Condition | undefined {
  return rollout.status.conditions.find((each) => each.type === type);
}

export interface Summary {
  phase: Phase;
  reason: string;
  message: string;
}
