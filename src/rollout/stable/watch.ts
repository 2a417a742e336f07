import { unreadableLedger } from "../../api/live.ts";
import type { ServingWatch } from "../../api/resource/stable.ts";
import type { RolloutStatus } from "../../api/resource/status.ts";
import { type Context, withStatus } from "../context.ts";
import type { ObservedWatch } from "../observed.ts";
import { instant } from "../time.ts";
import { freshProgress, outageOf } from "../watch/evidence.ts";
import { hasEnded, overlapMs, replacementTime, wantedWatch, watchNamed } from "../watch/job.ts";
import { withCauses } from "./alarm.ts";
import { countsAt, takeCounts } from "./counts.ts";

/** A watch, relay or live ledger that is down for less than this is only being restarted. */
const downMs = 60_000;

/** Keeps `status.watch` on a Job that judges the serving revision, and takes in what that Job has counted. */
export function followStable(context: Context): RolloutStatus {
  const { status, observed, now } = context;
  const wanted = wantedWatch(context);
  if (!wanted) return context.spec.watch || observed.unreadable ? status : unwatched(context);
  const isNew = wanted.job !== status.watch?.job;
  const planned = { ...status.watch, since: isNew ? instant(now) : (status.watch?.since ?? ""), ...wanted };

  const reading = observed.watches?.find(({ uid }) => uid === planned.uid);
  const isUp = reading !== undefined && !outageOf(context, reading, reading.name);
  const coversStable = reading?.log.progress?.serving?.revisions[status.stableRevision] !== undefined;
  // The Job before knows nothing of a new candidate, whose doings it could take for stable's.
  const overlaps = isUp && coversStable && status.weight === 0 && now < Date.parse(planned.since) + overlapMs;
  const next = overlaps ? reading : watchNamed(context, wanted.job);
  const progress = reading?.log.progress;
  const isLast = next !== reading || (reading !== undefined && hasEnded(reading));
  const known = { ...status, watch: planned };
  const taken = progress ? takeCounts(withStatus(context, known), progress, isLast) : known;

  let watch = taken.watch ?? planned;
  if (next?.uid !== watch.uid) {
    // What both Jobs saw has been counted.
    const counts = countsAt(isUp ? next?.log.progress : undefined);
    watch = { ...watch, ...counts, uid: next?.uid, readSince: next && instant(now) };
  }
  return { ...taken, watch: withSilence(context, watch, next) };
}

/** The moments at which the clock alone ends an overlap, replaces a Job, or makes a watch count as down. */
export function stableMoments(context: Context): (number | undefined)[] {
  const { watch, bake } = context.status;
  const job = watch && watchNamed(context, watch.job);
  const heard = job && freshProgress(job, context.now)?.at;
  return [
    bake && Date.parse(bake.until),
    watch && watch.uid !== job?.uid ? Date.parse(watch.since) + overlapMs : undefined,
    watch && job && hasEnded(job) ? replacementTime(watch) : undefined,
    watch && Date.parse(watch.downSince ?? heard ?? "") + downMs,
  ];
}

function withSilence(context: Context, watch: ServingWatch, job: ObservedWatch | undefined): ServingWatch {
  const unread = job?.log.progress?.counts.doubts?.find(({ message }) => message.includes(unreadableLedger));
  const outage = outageOf(context, job, watch.job) ?? (unread && { reason: unread.reason, message: unread.message });
  const downSince = outage && (watch.downSince ?? instant(context.now));
  return { ...watch, downSince, silence: context.now >= Date.parse(downSince ?? "") + downMs ? outage : undefined };
}

function unwatched({ status, now }: Context): RolloutStatus {
  const ofRuns = status.alarm?.causes.filter(({ reason }) => reason === "RunFailed") ?? [];
  return { ...withCauses(status, ofRuns, now), watch: undefined, record: undefined };
}
