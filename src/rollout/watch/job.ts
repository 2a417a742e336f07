import { names } from "../../api/resource/names.ts";
import { canonicalJson, digest } from "../../api/resource/revision.ts";
import { type Attempt, activeAttempt } from "../../api/resource/status.ts";
import type { WatchSettings } from "../../api/resource/watch.ts";
import type { Action, WatchSpec } from "../actions.ts";
import { isOpen } from "../attempt.ts";
import type { Context } from "../context.ts";
import type { ObservedWatch } from "../observed.ts";
import { isFrozen } from "../suites.ts";
import { jobExposure } from "../validate.ts";

const maxRestartDelayMs = 60_000;

/** Undefined unless the attempt is to be watched. A first revision has no customers, and a bypass waits for nothing. */
export function settingsFor({ spec, status }: Context, attempt: Attempt): WatchSettings | undefined {
  return isOpen(attempt) && !attempt.bypass && status.stableRevision !== "" ? spec.watch : undefined;
}

export function watchName({ rollout: { metadata } }: Context, attempt: Attempt): string {
  return names.watch(metadata.name, metadata.uid, attempt.number);
}

export function watchOf(context: Context, attempt: Attempt): ObservedWatch | undefined {
  return context.observed.watches?.find(({ name }) => name === watchName(context, attempt));
}

export function hasEnded({ state }: ObservedWatch): boolean {
  return state.is === "exited" || state.is === "lost";
}

/** Its queries are no longer those of the spec. */
export function isOutdated(watch: ObservedWatch, settings: WatchSettings): boolean {
  return watch.fingerprint !== fingerprintOf(settings);
}

/** One Job an attempt. One that has ended is deleted, and so made again, unless its log tells of harm. */
export function watchActions(context: Context): Action[] {
  const { observed, status, now } = context;
  const [latest] = status.history;
  const attempt = activeAttempt(status);
  const settings = attempt && settingsFor(context, attempt);
  const own = latest && watchOf(context, latest);
  const isKept = (watch: ObservedWatch): boolean => {
    if (watch !== own) return false;
    if (watch.log.harm) return true;
    if (!settings || isOutdated(watch, settings)) return false;
    return !hasEnded(watch) || now < (restartTime(context) ?? 0);
  };
  const deletions = (observed.watches ?? [])
    .filter((watch) => !isKept(watch))
    .map(({ name, uid }): Action => ({ type: "delete-watch", name, uid }));
  if (!settings || own || !isFrozen(context, attempt.suite) || jobExposure(observed)) return deletions;
  const watchSpec: WatchSpec = {
    candidate: attempt.revision,
    stable: status.stableRevision,
    suite: attempt.suite,
    metrics: settings.metrics,
    record: status.live?.attempt === attempt.number ? status.live.record : undefined,
    fingerprint: fingerprintOf(settings),
  };
  return [...deletions, { type: "create-watch", name: watchName(context, attempt), watchSpec }];
}

/** The earliest moment to replace the present Job. It backs off for a watch that keeps ending. */
export function restartTime({ status }: Context): number | undefined {
  const record = activeAttempt(status)?.watch;
  return record && Date.parse(record.startedAt) + Math.min(maxRestartDelayMs, 2000 * 2 ** record.restarts);
}

/** It changes with what a watch reports, so that a Job which an earlier release started is replaced. */
const protocol = 2;

function fingerprintOf({ metrics }: WatchSettings): string {
  return digest(canonicalJson({ protocol, metrics }));
}
