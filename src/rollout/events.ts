import type { Attempt, RolloutStatus } from "../api/resource/status.ts";
import { quietReasons } from "../api/resource/watch.ts";
import type { RolloutEvent } from "./actions.ts";
import { stepName } from "./attempt.ts";
import { failureText } from "./summary.ts";

/** Events come from the change of status alone, so each happens once however often a decision is repeated. */
export function eventsBetween(before: RolloutStatus, after: RolloutStatus): RolloutEvent[] {
  const earlier = (attempt: Attempt): Attempt | undefined =>
    before.history.find(({ number }) => number === attempt.number);
  // One attempt may end and the next begin in the same decision.
  const recent = after.history.slice(0, 2).reverse();
  const events = recent.flatMap((attempt) => ofAttempt(earlier(attempt), attempt));

  const [attempt] = after.history;
  if (attempt && after.weight > before.weight) {
    events.push(normal("WeightRaised", `revision ${attempt.revision} is given ${after.weight}% of the traffic`));
  }
  if (after.run && after.run.job !== before.run?.job) {
    events.push(normal("RunStarted", `the Job ${after.run.job} tests revision ${after.run.revision}`));
  }
  if (after.order?.refused && after.order.id !== before.order?.id)
    events.push(warning("OrderRefused", after.order.refused));
  if (after.restart && after.restart.at !== before.restart?.at) {
    events.push(normal("Restarted", `the pods of revision ${after.restart.revision} are replaced one by one`));
  }
  const silence = after.live?.silence;
  // Every step waits a while for customers.
  if (silence && silence.reason !== before.live?.silence?.reason && !quietReasons.includes(silence.reason)) {
    events.push(warning(silence.reason, silence.message));
  }
  const isAsking = attempt?.watch?.asking && !before.history[0]?.watch?.asking;
  if ((after.phase !== before.phase || isAsking) && after.phase === "Paused")
    events.push(normal("Paused", after.message));
  if (after.phase !== before.phase && after.phase === "Degraded") events.push(warning("Degraded", after.message));
  for (const { type, status, reason, message } of after.conditions) {
    const known = before.conditions.some((old) => old.type === type && old.reason === reason);
    const faulty = status === "False" && (type === "Valid" || (type === "RouteReady" && reason !== "RoutePending"));
    if (faulty && !known) events.push(warning(reason, message));
  }
  return events;
}

function ofAttempt(before: Attempt | undefined, after: Attempt): RolloutEvent[] {
  const events: RolloutEvent[] = [];
  const subject = `revision ${after.revision}`;
  if (!before) events.push(normal("Started", `attempt ${after.number} at ${subject} has begun`));
  if (after.bypass?.by === "force" && before?.bypass?.by !== "force") {
    events.push(warning("Forced", `${subject} is promoted by force, with no more runs: ${after.bypass.reason}`));
  }
  if (after.tookOver && !before?.tookOver) {
    events.push(warning("TookOver", `stable has no ready pod, so ${subject} takes all the traffic`));
  }
  if ((after.watch?.restarts ?? 0) > (before?.watch?.restarts ?? 0)) {
    events.push(warning("WatchRestarted", "the watch was restarted, and the step's conversations count from now"));
  }
  for (const [index, run] of after.runs.entries()) {
    if (run.verdict === "passed" && before?.runs[index]?.verdict !== "passed") {
      events.push(normal("StepPassed", `${subject} passed ${stepName(after, run.step)}`));
    }
  }
  if (after.outcome !== before?.outcome) {
    if (after.outcome === "Promoted") events.push(promotion(after));
    else if (after.outcome === "Superseded") events.push(normal("Superseded", failureText(after)));
    else events.push(warning("RolledBack", failureText(after)));
  }
  if (after.diagnosis && !before?.diagnosis) events.push(normal("Diagnosed", after.diagnosis.message));
  return events;
}

function promotion({ revision, bypass, replaces }: Attempt): RolloutEvent {
  if (bypass?.by === "undo")
    return warning("Undone", `revision ${replaces} was undone, and ${revision} is stable again`);
  return normal(
    "Promoted",
    `revision ${revision} is now stable${bypass?.reason ? `; it was forced: ${bypass.reason}` : ""}`,
  );
}

function normal(reason: string, message: string): RolloutEvent {
  return { type: "Normal", reason, message };
}

function warning(reason: string, message: string): RolloutEvent {
  return { type: "Warning", reason, message };
}
