import { names } from "../../api/resource/names.ts";
import { canonicalJson, digest } from "../../api/resource/revision.ts";
import type { ServingWatch } from "../../api/resource/stable.ts";
import { type Attempt, activeAttempt } from "../../api/resource/status.ts";
import type { WatchSettings } from "../../api/resource/watch.ts";
import type { Action, WatchSpec } from "../actions.ts";
import { isOpen } from "../attempt.ts";
import type { Context } from "../context.ts";
import type { ObservedWatch } from "../observed.ts";
import { sumOf } from "../stable/record.ts";
import { freezing, isFrozen } from "../suites.ts";
import { after } from "../time.ts";
import { jobExposure } from "../validate.ts";

const restartDelayMs = { least: 2000, most: 60_000 };
/** A watch goes on beside the one that replaces it for this long, so that no span falls between them. */
export const overlapMs = 30_000;

/** Undefined unless the attempt is to be watched. A first revision has no customers, and a bypass waits for nothing. */
export function settingsFor({ spec, status }: Context, attempt: Attempt): WatchSettings | undefined {
  return isOpen(attempt) && !attempt.bypass && status.stableRevision !== "" ? spec.watch : undefined;
}

export function watchName({ rollout: { metadata } }: Context, attempt: Attempt): string {
  return names.watch(metadata.name, metadata.uid, attempt.number);
}

export function watchNamed({ observed }: Context, job: string): ObservedWatch | undefined {
  return observed.watches?.find(({ name }) => name === job);
}

export function watchOf(context: Context, attempt: Attempt): ObservedWatch | undefined {
  return watchNamed(context, watchName(context, attempt));
}

export function hasEnded({ state }: ObservedWatch): boolean {
  return state.is === "exited" || state.is === "lost";
}

/** Its queries are no longer those of the spec. */
export function isOutdated(watch: ObservedWatch, settings: WatchSettings): boolean {
  return watch.fingerprint !== fingerprintOf(settings);
}

/**
 * A watched attempt has a Job of its own. That one judges both revisions, so it goes on through a promotion, a rollback
 * or an undo, for as long as the bake. At any other time a Job with no queries looks after stable.
 */
export function wantedWatch(context: Context): Pick<ServingWatch, "job" | "revisions" | "suite"> | undefined {
  const { status, spec, rollout, now } = context;
  const { stableRevision: stable, watch: present } = status;
  if (!spec.watch || stable === "") return undefined;
  const attempt = activeAttempt(status);
  const revisions = attempt && isOpen(attempt) ? [stable, attempt.revision] : [stable];
  if (attempt && settingsFor(context, attempt))
    return { job: watchName(context, attempt), revisions, suite: attempt.suite };

  const suite = context.suite?.hash ?? present?.suite ?? "";
  const job = present && watchNamed(context, present.job);
  const isRecent = attempt || now < after(status.history[0]?.finishedAt ?? "", spec.watch.bake);
  const fits = present?.suite === suite && revisions.every((revision) => present.revisions.includes(revision));
  if (fits && isRecent && job && !hasEnded(job)) return { job: present.job, revisions: present.revisions, suite };
  const { name, uid } = rollout.metadata;
  return { job: names.watch(name, canonicalJson([uid, protocol, revisions, suite]), 0), revisions, suite };
}

/** A Job that has ended is deleted, and so made again, unless its log tells of harm by the attempt under way. */
export function watchActions(context: Context): Action[] {
  const { observed, status, spec, suite, now } = context;
  const { watch: wanted, record } = status;
  const attempt = activeAttempt(status);
  const settings = attempt && settingsFor(context, attempt);
  const isKept = (watch: ObservedWatch): boolean => {
    if (attempt && watch === watchOf(context, attempt) && watch.log.harm) return true;
    if (watch.name !== wanted?.job) return watch.uid === wanted?.uid;
    if (settings && isOutdated(watch, settings)) return false;
    return !hasEnded(watch) || now < (settings ? (restartTime(context) ?? 0) : replacementTime(wanted));
  };
  const deletions = (observed.watches ?? [])
    .filter((watch) => !isKept(watch))
    .map(({ name, uid }): Action => ({ type: "delete-watch", name, uid }));
  if (!wanted || !spec.watch || watchNamed(context, wanted.job) || jobExposure(observed)) return deletions;
  if (!isFrozen(context, wanted.suite))
    return suite?.hash === wanted.suite ? [...deletions, freezing(suite)] : deletions;
  const [stable = "", candidate] = wanted.revisions;
  const metrics = settings?.metrics ?? [];
  const watchSpec: WatchSpec = {
    ...{ stable, candidate, suite: wanted.suite, metrics, fingerprint: fingerprintOf({ metrics }) },
    ...(record && { record: sumOf(record.parts), rules: record.rules }),
  };
  return [...deletions, { type: "create-watch", name: wanted.job, watchSpec }];
}

/** The earliest moment to replace an attempt's Job. It backs off for a watch that keeps ending. */
export function restartTime({ status }: Context): number | undefined {
  const record = activeAttempt(status)?.watch;
  const { least, most } = restartDelayMs;
  return record && Date.parse(record.startedAt) + Math.min(most, least * 2 ** record.restarts);
}

/** The same for any other. It waits as long as the watch had been down when this Job was made. */
export function replacementTime({ since, readSince = since, downSince = readSince }: ServingWatch): number {
  const { least, most } = restartDelayMs;
  const madeAt = Date.parse(readSince);
  return madeAt + Math.min(most, Math.max(least, madeAt - Date.parse(downSince)));
}

/** It changes with what a watch reports, so that a Job which an earlier release started is replaced. */
const protocol = 3;

function fingerprintOf({ metrics }: Pick<WatchSettings, "metrics">): string {
  return digest(canonicalJson({ protocol, metrics }));
}
