import { countNotJudged, coverageProblem } from "../../api/live.ts";
import type { Attempt, Failure } from "../../api/resource/status.ts";
import { quietReasons, type Silence, type WatchSettings } from "../../api/resource/watch.ts";
import { watchAttributes, withTraces } from "../../api/watch-job.ts";
import { shareOf } from "../attempt.ts";
import type { Context } from "../context.ts";
import type { ObservedWatch, WatchProgress } from "../observed.ts";
import { failure } from "../result.ts";
import { missingSuite } from "../suites.ts";
import { after } from "../time.ts";
import { hasEnded, isOutdated, settingsFor, watchName, watchOf } from "./job.ts";

/** A watch reports every second, or every five between releases. */
export const staleMs = 15_000;

const revisionMend =
  `have the agent's tracer read OTEL_RESOURCE_ATTRIBUTES, where the controller adds ${watchAttributes.revision}, ` +
  "or send host.name or k8s.pod.name, or export straight to the relay";

/** Once seen, these are true for good. */
export const liveReasons = ["LiveFinding", "LiveRegression", "MetricFailed"];

/** Undefined unless the watch is running, as the spec has it now, and has just been heard from. */
export function progressOf(context: Context, attempt: Attempt): WatchProgress | undefined {
  const [watch, settings] = [watchOf(context, attempt), settingsFor(context, attempt)];
  return watch && settings && !isOutdated(watch, settings) ? freshProgress(watch, context.now) : undefined;
}

export function freshProgress(watch: ObservedWatch, now: number): WatchProgress | undefined {
  const { progress, isOver } = watch.log;
  return progress && !isOver && !hasEnded(watch) && now - Date.parse(progress.at) < staleMs ? progress : undefined;
}

export function totalsOf({ counts }: WatchProgress): { stable: number; conversations: number; notJudged: number } {
  const [stable, candidate] = counts.revisions;
  return {
    stable: stable?.conversations ?? 0,
    conversations: candidate?.conversations ?? 0,
    notJudged: countNotJudged(counts.notJudged),
  };
}

/** Harm counts whatever has become of the watch since. */
export function harmOf(context: Context, attempt: Attempt): Failure | undefined {
  const { harm } = watchOf(context, attempt)?.log ?? {};
  return harm && failure(harm.reason, "failed", withTraces(harm.message, harm.traceIds));
}

export function liveFailure(context: Context, attempt: Attempt): Failure | undefined {
  const settings = settingsFor(context, attempt);
  const watch = settings && watchOf(context, attempt);
  if (!watch) return undefined;
  const { harm, progress } = watch.log;
  if (harm) return harmOf(context, attempt);
  // Until the candidate has had traffic, a query says nothing about it.
  const trafficSince = attempt.runs.find(({ step }) => step > 0)?.startedAt;
  if (!trafficSince || isOutdated(watch, settings)) return undefined;
  for (const { name, interval, whenEmpty } of settings.metrics) {
    const { latest, lastFailed } = progress?.metrics.find((metric) => metric.name === name) ?? {};
    // A series takes a while to appear, so its absence counts only late in a step.
    const dueAt = Math.min(after(attempt.since, interval), Date.parse(attempt.watch?.dueAt ?? "") || Infinity);
    const isMissed = whenEmpty === "fail" && attempt.stage === "waiting" && latest?.state === "empty";
    const failed = isMissed && Date.parse(latest.at) >= dueAt ? latest : lastFailed;
    if (failed && Date.parse(failed.at) >= Date.parse(trafficSince)) {
      return failure("MetricFailed", "failed", `the metric ${name} gave ${failed.result}`);
    }
  }
  return undefined;
}

/** Why nothing is being judged at this moment. */
export function outage(context: Context, attempt: Attempt): Silence | undefined {
  const [watch, settings] = [watchOf(context, attempt), settingsFor(context, attempt)];
  return outageOf(
    context,
    watch && settings && isOutdated(watch, settings) ? undefined : watch,
    watchName(context, attempt),
  );
}

export function outageOf(context: Context, watch: ObservedWatch | undefined, job: string): Silence | undefined {
  const progress = watch && freshProgress(watch, context.now);
  if (!progress)
    return { reason: "WatchDown", message: `the watch is down: its Job ${job} ${downReason(context, watch)}` };
  const problem = progress.relay?.problem;
  return problem === undefined ? undefined : { reason: "RelayDown", message: `the relay ${problem}` };
}

/** A run that has passed has made the candidate send spans, so by now some should have been known for its own. */
export function missingSpans(attempt: Attempt, { relay, counts }: WatchProgress): Silence | undefined {
  if (attempt.watch?.sawCandidate) return undefined;
  if ((relay?.unplacedSpans ?? 0) + counts.spansWithoutRevision > 0) {
    return { reason: "NoRevision", message: `spans cannot be told apart by revision; ${revisionMend}` };
  }
  const mend = "point the agent's OTEL_EXPORTER_OTLP_ENDPOINT, or its collector, at Smokegate's relay";
  return { reason: "NoSpans", message: `no spans of the candidate have reached the watch; ${mend}` };
}

/** Why the watch cannot vouch for a step whose run has passed. */
export function missingEvidence(context: Context, attempt: Attempt, settings: WatchSettings): Silence | undefined {
  const progress = progressOf(context, attempt);
  const { doubt, doubtDismissed } = attempt.watch ?? {};
  if (doubt && doubt !== doubtDismissed)
    return { reason: progress?.counts.doubts?.[0]?.reason ?? "LooksWorse", message: doubt };
  const down = outage(context, attempt);
  if (down || !progress) return down;
  const needsSpans = settings.minConversations > 0;
  if (attempt.step === 0) return needsSpans ? missingSpans(attempt, progress) : undefined;
  const reasons = [
    metricSilence(progress, settings, "error"),
    ...(needsSpans
      ? [
          missingSpans(attempt, progress),
          tooFewConversations(attempt, progress, settings),
          lowCoverage(attempt, progress),
        ]
      : []),
    metricSilence(progress, settings, "empty"),
  ].filter((reason) => reason !== undefined);
  // `proceed` excuses a want of customers, which must then not hide anything else.
  return reasons.find(({ reason }) => settings.whenQuiet !== "proceed" || !quietReasons.includes(reason)) ?? reasons[0];
}

/** The turns that were judged do not speak for the others. A step can wait for more, so it allows for just one. */
function lowCoverage({ watch }: Attempt, { counts }: WatchProgress): Silence | undefined {
  const problem = coverageProblem(counts.coverage, 1, watch?.stretch.coverage);
  if (problem === undefined) return undefined;
  return { reason: "PartlyJudged", message: `on the candidate, ${problem} (see status.live.notJudged)` };
}

function tooFewConversations(
  attempt: Attempt,
  progress: WatchProgress,
  { minConversations }: WatchSettings,
): Silence | undefined {
  const totals = totalsOf(progress);
  const { conversations, notJudged, after } = attempt.watch?.stretch ?? { ...totals, after: undefined };
  const judged = totals.conversations - conversations;
  if (judged >= minConversations) {
    if (totals.stable > 0 || shareOf(attempt) === 100) return undefined;
    const message = "no conversation is known to be stable's, so there is nothing to compare the candidate with";
    return { reason: "NoRevision", message: `${message}; ${revisionMend}` };
  }
  const breaks = { restart: " since the watch was restarted", gap: " since spans were lost at the relay" };
  const since = after ? breaks[after] : " at this step";
  const few = `fewer than ${minConversations} of the candidate's conversations have been judged${since}`;
  if (totals.notJudged - notJudged > judged) {
    return { reason: "NotJudged", message: `most turns could not be judged (see status.live.notJudged), and ${few}` };
  }
  return { reason: "NoTraffic", message: `${judged === 0 ? "no traffic" : "too little traffic"}: ${few}` };
}

function metricSilence(
  progress: WatchProgress,
  settings: WatchSettings,
  state: "error" | "empty",
): Silence | undefined {
  for (const { name, whenEmpty } of settings.metrics) {
    const latest = progress.metrics.find((metric) => metric.name === name)?.latest;
    if ((latest?.state ?? "error") !== state || (state === "empty" && whenEmpty !== "wait")) continue;
    const message = `the metric ${name} gave ${latest?.result ?? "no answer yet"}`;
    return { reason: state === "error" ? "MetricError" : "MetricEmpty", message };
  }
  return undefined;
}

function downReason({ observed: { refused }, suite, spec }: Context, watch: ObservedWatch | undefined): string {
  if (!watch && !suite) return `needs its suite (${missingSuite(spec)})`;
  if (!watch) return refused?.action.type === "create-watch" ? `was refused: ${refused.message}` : "is being made";
  const { state } = watch;
  if (state.is === "exited") return state.loss ? `was killed: ${state.loss}` : `exited with code ${state.code}`;
  if (state.is === "lost") return `was killed: ${state.message}`;
  if (state.is === "running") return "is not reporting";
  return `has not started${state.is === "starting" && state.message ? ` (${state.message})` : ""}`;
}
