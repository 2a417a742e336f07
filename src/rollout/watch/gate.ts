import type { Attempt } from "../../api/resource/status.ts";
import { type AttemptWatch, quietReasons, type Silence, type WatchSettings } from "../../api/resource/watch.ts";
import type { Context, Next, Wait } from "../context.ts";
import { failure } from "../result.ts";
import { after, instant } from "../time.ts";
import { missingEvidence, outage, progressOf } from "./evidence.ts";
import { settingsFor } from "./job.ts";

/** How long a watch may take to come up before that is worth saying. */
export const startupMs = 30_000;

/** These may have nothing to do with the candidate, so they never roll it back. */
const neverRollBack: Silence["reason"][] = [
  "WatchDown",
  "RelayDown",
  "MetricError",
  "NoBaseline",
  "PartlyJudged",
  "PossibleDuplicate",
  "LooksWorse",
];

/** The first run's spans show whether revisions can be told apart, so the watch is given a moment to be there for them. */
export function watchStarted(context: Context, attempt: Attempt): Wait | undefined {
  if (!settingsFor(context, attempt) || !outage(context, attempt)) return undefined;
  const until = Date.parse(attempt.startedAt) + startupMs;
  return context.now < until ? { wait: "the watch to start", until } : undefined;
}

/** What keeps a step that has passed its run from ending: its `gate`, and with `spec.watch` the live evidence too. */
export function watched(context: Context, attempt: Attempt, gate: Wait | undefined): Next | undefined {
  const settings = settingsFor(context, attempt);
  const record = attempt.watch;
  // The fault may be in `spec.watch`, which then asks for less than it was meant to.
  const invalid: Wait | undefined =
    record && context.problem?.reason === "InvalidSpec"
      ? { wait: `a valid spec (${context.problem.message})`, phase: "Degraded" }
      : undefined;
  if (!settings) return invalid ?? gate;
  if (!record) return { wait: "the watch to start" };
  const isHeld = gate?.until !== undefined;
  const evidenceWait =
    isHeld || record.waived === attempt.step ? undefined : awaitEvidence(context, attempt, record, settings);
  const obstacle = invalid ?? evidenceWait ?? gate;
  const asking = (evidenceWait && "wait" in evidenceWait && evidenceWait.phase === "Paused") || undefined;
  // A pause or a hold may be long, and the spans in flight at its end need their time too.
  const dueAt = obstacle ? undefined : (record.dueAt ?? dueTime(context, attempt));
  if (asking !== record.asking || dueAt !== record.dueAt) return { amend: { watch: { ...record, asking, dueAt } } };
  return obstacle ?? inFlight(context, attempt, record);
}

function awaitEvidence(
  context: Context,
  attempt: Attempt,
  record: AttemptWatch,
  settings: WatchSettings,
): Next | undefined {
  const { now } = context;
  const { maxWait, whenQuiet } = settings;
  const silence = missingEvidence(context, attempt, settings);
  // The suite may not be traced at all, so only customers can show that there are no spans.
  if (!silence || (attempt.step === 0 && silence.reason === "NoSpans")) return undefined;
  const { reason, message } = silence;
  const asksAt = after(attempt.since, maxWait);
  if (now < asksAt) return { wait: `live evidence (${message})`, until: asksAt };

  // What was missed is no silence of the candidate's, so after a gap it has its whole time again.
  const actsAt = Math.max(asksAt, after(record.stretch.since, maxWait));
  if (now >= actsAt && whenQuiet === "proceed" && quietReasons.includes(reason)) return undefined;
  if (now >= actsAt && whenQuiet === "rollBack" && !neverRollBack.includes(reason)) {
    return { fail: failure("WatchQuiet", "inconclusive", `it waited ${maxWait} for live evidence (${message})`) };
  }
  return { wait: `smoke rollout promote or abort, or live evidence (${message})`, until: actsAt, phase: "Paused" };
}

/** The later of two clocks, since it is compared with the watch's. */
function dueTime(context: Context, attempt: Attempt): string {
  return instant(Math.max(context.now, Date.parse(progressOf(context, attempt)?.at ?? "") || 0));
}

function inFlight(context: Context, attempt: Attempt, record: AttemptWatch): Wait | undefined {
  const progress = progressOf(context, attempt);
  // Without a watch it has come this far only by order. At step 0 no customer's span is on its way.
  if (!progress || (attempt.step === 0 && (record.sawCandidate || context.spec.watch?.minConversations === 0))) {
    return undefined;
  }
  const dueAt = Date.parse(record.dueAt ?? "");
  if (Date.parse(progress.judgedUntil) < dueAt) return { wait: "the spans in flight to be judged" };
  const behind = progress.metrics.find(({ latest }) => !latest || Date.parse(latest.at) < dueAt);
  const isExcused = attempt.step === 0 || record.waived === attempt.step;
  return behind && !isExcused ? { wait: `a last reading of the metric ${behind.name}` } : undefined;
}
