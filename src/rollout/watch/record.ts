import type { RevisionCounts } from "../../api/live.ts";
import { isOrdered, orderAnnotations } from "../../api/resource/orders.ts";
import { canonicalJson } from "../../api/resource/revision.ts";
import type { Attempt, RolloutStatus } from "../../api/resource/status.ts";
import type { AttemptWatch, LiveStatus, Silence } from "../../api/resource/watch.ts";
import { withTraces } from "../../api/watch-job.ts";
import { hasPassed, isOpen, isPaused, withAttempt } from "../attempt.ts";
import type { Context } from "../context.ts";
import { totalHarm, withCounts } from "../harm.ts";
import type { WatchProgress } from "../observed.ts";
import { instant } from "../time.ts";
import { missingEvidence, missingSpans, outage, progressOf, staleMs, totalsOf } from "./evidence.ts";
import { startupMs } from "./gate.ts";
import { restartTime, settingsFor, watchName, watchOf } from "./job.ts";

/** Counts that change with every customer are written no more often than this. */
const writeEveryMs = 10_000;
/** The last conversations of a candidate that was rolled back are judged within this. */
const lastCountsMs = 20_000;

/** Brings into the attempt what its steps go by: which Job watches, since when without a gap, and what was ordered. */
export function noteWatch(context: Context): RolloutStatus {
  const { status, now } = context;
  const [attempt] = status.history;
  if (!attempt || !settingsFor(context, attempt)) return status;
  const start = { step: attempt.step, since: instant(now), gaps: 0, conversations: 0, notJudged: 0 };
  const blank = { conversations: 0, harmed: 0, notJudged: 0, restarts: 0, startedAt: instant(now), stretch: start };
  let record: AttemptWatch = attempt.watch ?? blank;

  const jobUid = watchOf(context, attempt)?.uid;
  if (jobUid && jobUid !== record.jobUid) {
    const isRestart = record.jobUid !== undefined;
    const stretch = { ...start, after: isRestart ? ("restart" as const) : undefined };
    const restarts = record.restarts + Number(isRestart);
    // The new Job has not seen what the doubt was about, so it cannot clear it.
    const doubtKept = record.doubt !== record.doubtDismissed && record.doubt !== undefined ? true : undefined;
    const beforeRestart = isRestart ? totalHarm([{ ...record, doubt: undefined }]) : undefined;
    record = {
      ...record,
      jobUid,
      startedAt: instant(now),
      restarts,
      stretch,
      doubtKept,
      beforeRestart,
      dueAt: undefined,
    };
  }
  const order = isOrdered(context.rollout, "promote", attempt)
    ? context.rollout.metadata.annotations?.[orderAnnotations.promote]
    : undefined;
  if (order !== record.order) {
    const waiver = { waived: attempt.step, doubtDismissed: record.doubt, doubtKept: undefined };
    record = { ...record, order, ...(order && record.asking && waiver) };
  }
  const isHeld = attempt.stage !== "waiting" || isPaused(context.rollout, attempt) || status.pending || status.run;
  if (isHeld) record = { ...record, dueAt: undefined, asking: undefined };
  const progress = progressOf(context, attempt);
  return withAttempt(status, attempt.number, {
    watch: progress ? withProgress(record, attempt, progress, now) : record,
  });
}

function withProgress(record: AttemptWatch, { step }: Attempt, progress: WatchProgress, now: number): AttemptWatch {
  const { counts, relay } = progress;
  const { conversations, notJudged } = totalsOf(progress);
  const { gaps, coverage } = counts;
  const isGap = gaps > record.stretch.gaps;
  const after = isGap ? ("gap" as const) : undefined;
  const stretch = { step, since: instant(now), after, gaps, conversations, notJudged, coverage };
  const candidateSpans = relay?.candidateSpans ?? counts.spans - counts.spansWithoutRevision;
  const doubts = (counts.doubts ?? []).slice(0, 3).map(({ message, traceIds }) => withTraces(message, traceIds));
  const doubt = doubts.join("; ") || (record.doubtKept ? record.doubt : undefined);
  return {
    ...record,
    ...((isGap || step !== record.stretch.step) && { stretch, dueAt: undefined }),
    ...(candidateSpans > 0 && { sawCandidate: true }),
    doubt,
    ...(doubt && doubt !== record.doubt && doubt !== record.doubtDismissed && { waived: undefined }),
  };
}

/** The status with `live` for people to read. Nothing is decided from it, so its counts may lag. */
export function reportWatch(context: Context): RolloutStatus {
  const { rollout, now } = context;
  const status = withLiveKept(context.status);
  const [attempt] = status.history;
  if (!attempt?.watch) return { ...status, live: undefined };
  const known = status.live?.attempt === attempt.number ? status.live : blankLive(context, attempt);
  const live = { ...known, silence: silenceOf(context, attempt, known) };
  const { progress, harm } = watchOf(context, attempt)?.log ?? {};
  // The watch goes on, but what it sees from here is no longer the attempt's.
  const isOver = attempt.failure
    ? now > Date.parse(attempt.finishedAt ?? "") + lastCountsMs
    : !isOpen(rollout.status.history.find(({ number }) => number === attempt.number) ?? attempt);
  if (!progress || isOver) return { ...status, live };

  const [stable, candidate] = progress.counts.revisions;
  const fresh: LiveStatus = {
    ...live,
    conversations: progress.counts.conversations,
    notJudged: progress.counts.notJudged,
    stable: stable ? sideOf(stable) : live.stable,
    candidate: candidate ? sideOf(candidate) : live.candidate,
    stableToo: progress.counts.stableToo,
    metrics: progress.metrics.map(({ name, latest }) => ({ name, result: latest?.result ?? "no answer yet" })),
    traceIds: harm?.traceIds,
  };
  const isDue =
    (harm && (!live.traceIds || fresh.candidate.harmed !== live.candidate.harmed)) ||
    now - Date.parse(live.updatedAt) >= writeEveryMs ||
    fresh.stableToo.length !== live.stableToo.length ||
    canonicalJson([attempt, live]) !== canonicalJson([rollout.status.history[0], rollout.status.live]);
  if (!isDue || canonicalJson(fresh) === canonicalJson(live)) return { ...status, live };
  const watch = { ...withCounts(attempt.watch, fresh.candidate), notJudged: totalsOf(progress).notJudged };
  return { ...withAttempt(status, attempt.number, { watch }), live: { ...fresh, updatedAt: instant(now) } };
}

/** `status.live` goes to its own attempt when the next begins. A suite may have any number of tools, so those are left out. */
function withLiveKept(status: RolloutStatus): RolloutStatus {
  const { live, history } = status;
  if (!live || live.attempt === history[0]?.number) return status;
  const [stable, candidate] = [
    { ...live.stable, tools: {} },
    { ...live.candidate, tools: {} },
  ];
  return withAttempt(status, live.attempt, { live: { ...live, stable, candidate } });
}

/** The moments at which the clock alone makes a watch count as down, or due to be replaced. */
export function watchMoments(context: Context): (number | undefined)[] {
  const [attempt] = context.status.history;
  if (!attempt || !settingsFor(context, attempt)) return [];
  const heard = progressOf(context, attempt)?.at;
  return heard ? [Date.parse(heard) + staleMs] : [restartTime(context), Date.parse(attempt.startedAt) + startupMs];
}

function silenceOf(context: Context, attempt: Attempt, known: LiveStatus): Silence | undefined {
  const settings = settingsFor(context, attempt);
  if (!settings) return attempt.failure?.reason === "WatchQuiet" ? known.silence : undefined;
  const progress = progressOf(context, attempt);
  if (attempt.stage === "waiting") {
    const silence = missingEvidence(context, attempt, settings);
    // The first run's spans may still be on their way.
    return attempt.step === 0 && silence?.reason === "NoSpans" ? undefined : silence;
  }
  if (!hasPassed(attempt, 0) && context.now < Date.parse(attempt.startedAt) + startupMs) return undefined;
  const needsSpans = progress && attempt.step > 0 && settings.minConversations > 0;
  return outage(context, attempt) ?? (needsSpans ? missingSpans(attempt, progress) : undefined);
}

function sideOf({
  revision,
  conversations,
  harmed,
  possiblyHarmed,
  signals,
  tools,
}: RevisionCounts): LiveStatus["stable"] {
  return { revision, conversations, harmed, possiblyHarmed, signals, tools };
}

function blankLive(context: Context, attempt: Attempt): LiveStatus {
  const none = { conversations: 0, harmed: 0, signals: {}, tools: {} };
  return {
    attempt: attempt.number,
    job: watchName(context, attempt),
    updatedAt: instant(context.now),
    conversations: 0,
    notJudged: {},
    stable: { revision: context.status.stableRevision, ...none },
    candidate: { revision: attempt.revision, ...none },
    stableToo: [],
    metrics: [],
  };
}
