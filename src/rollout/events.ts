import type { AlarmCause } from "../api/resource/stable.ts";
import { type Attempt, activeAttempt, type RolloutStatus } from "../api/resource/status.ts";
import { quietReasons } from "../api/resource/watch.ts";
import type { RolloutEvent } from "./actions.ts";
import { stepName } from "./attempt.ts";
import { alarmText, causesOf } from "./stable/alarm.ts";
import { failureText } from "./summary.ts";

/** Events come from the change of status alone, so each happens once however often a decision is repeated. */
export function eventsBetween(before: RolloutStatus, after: RolloutStatus): RolloutEvent[] {
  const earlier = (attempt: Attempt): Attempt | undefined =>
    before.history.find(({ number }) => number === attempt.number);
  // One attempt may end and the next begin in the same decision.
  const recent = after.history.slice(0, 2).reverse();
  const active = activeAttempt(after);
  return [
    ...ofAlarm(before, after),
    ...recent.flatMap((attempt) => about(ofAttempt(earlier(attempt), attempt), storyOf(attempt))),
    ...about(ofRollout(before, after), active ? placeOf(active) : { revision: after.stableRevision || undefined }),
    ...ofRestart(before, after),
  ];
}

function about(events: RolloutEvent[], subject: RolloutEvent["about"]): RolloutEvent[] {
  return events.map((event) => ({ ...event, about: { ...subject, ...event.about } }));
}

function placeOf({ revision, release, number, step }: Attempt): RolloutEvent["about"] {
  return { revision, release, attempt: number, step };
}

function storyOf(attempt: Attempt): RolloutEvent["about"] {
  const { failure, bypass } = attempt;
  return { ...placeOf(attempt), reason: failure?.reason ?? bypass?.reason, findings: failure?.findings };
}

/** A first finding is news, though the alarm is already on for something else. */
function ofAlarm(before: RolloutStatus, after: RolloutStatus): RolloutEvent[] {
  const findingIn = (status: RolloutStatus): AlarmCause | undefined =>
    causesOf(status).find(({ reason }) => reason === "LiveFinding");
  const cause = findingIn(before) ? undefined : (findingIn(after) ?? (before.alarm ? undefined : causesOf(after)[0]));
  const revision = before.stableRevision;
  if (cause) return about([warning("StableFailing", alarmText(after) ?? "")], { revision, reason: cause.reason });
  if (!before.alarm || after.alarm) return [];
  const how =
    revision === after.stableRevision ? "is no longer failing" : `has been replaced by ${after.stableRevision}`;
  return about([normal("Recovered", `revision ${revision} ${how}`)], { revision });
}

function ofRestart({ restart: before }: RolloutStatus, { restart }: RolloutStatus): RolloutEvent[] {
  if (!restart || restart.trial || (before?.at === restart.at && !before.trial)) return [];
  const { revision, reason, failure, finishedAt } = restart;
  if (failure) {
    const event = warning(
      "RestartFailed",
      `the pods of revision ${revision} stay, since a new one did not pass: ${failure.message}`,
    );
    return about([event], { revision, reason: failure.reason, findings: failure.findings });
  }
  const event = normal(
    "Restarted",
    `the pods of revision ${revision} are replaced one by one${reason ? `, untested: ${reason}` : ""}`,
  );
  return finishedAt ? [] : about([event], { revision, reason });
}

function ofRollout(before: RolloutStatus, after: RolloutStatus): RolloutEvent[] {
  const events: RolloutEvent[] = [];
  const [attempt] = after.history;
  if (attempt && after.weight > before.weight) {
    events.push(normal("WeightRaised", `revision ${attempt.revision} is given ${after.weight}% of the traffic`));
  }
  if (after.run && after.run.job !== before.run?.job) {
    const { job, revision } = after.run;
    events.push({ ...normal("RunStarted", `the Job ${job} tests revision ${revision}`), about: { revision } });
  }
  if (after.order?.refused && after.order.id !== before.order?.id)
    events.push(warning("OrderRefused", after.order.refused));
  const silence = after.live?.silence;
  // Every step waits a while for customers.
  if (silence && silence.reason !== before.live?.silence?.reason && !quietReasons.includes(silence.reason)) {
    events.push(warning(silence.reason, silence.message));
  }
  if (after.phase === "Paused") {
    // A pause that nobody planned, for want of evidence, is a warning.
    const isAsking = attempt?.watch?.asking && !before.history[0]?.watch?.asking;
    const isPlanned = !isAsking && !attempt?.setback;
    if (isAsking || before.phase !== "Paused") events.push((isPlanned ? normal : warning)("Paused", after.message));
  }
  if (isDegraded(after) && !isDegraded(before)) events.push(warning("Degraded", after.message));
  for (const { type, status, reason, message } of after.conditions) {
    const known = before.conditions.some((old) => old.type === type && old.reason === reason);
    const faulty = status === "False" && (type === "Valid" || (type === "RouteReady" && reason !== "RoutePending"));
    if (faulty && !known) events.push(warning(reason, message));
  }
  return events;
}

/** The alarm has an event of its own. */
function isDegraded({ phase, conditions }: RolloutStatus): boolean {
  return phase === "Degraded" && !conditions.some(({ reason }) => reason === "StableFailing");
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
    return warning(
      "Undone",
      `revision ${replaces} was undone, and ${revision} is stable again${bypass.reason ? `: ${bypass.reason}` : ""}`,
    );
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
