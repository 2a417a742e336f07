import { maxDurationMs, parseDuration } from "../base/duration.ts";

/** A controller that is at work makes its writes within the first of these, and sees a deadline within the second. */
const promptMs = 10_000;
const lateMs = 60_000;

export function millis(duration: string): number {
  return parseDuration(duration) ?? maxDurationMs;
}

export function instant(ms: number): string {
  return new Date(ms).toISOString();
}

export function after(since: string, duration: string): number {
  return Date.parse(since) + millis(duration);
}

/**
 * Time in which the controller or the API server was away says nothing about the release. It shows as a write of ours
 * that is still `unwritten` after a while, or as a deadline that is seen late. Callers restart a clock only once, so
 * that a write that never takes still ends in a rollback.
 */
export function wasAway(now: number, since: string, deadlineMs: number, unwritten: boolean): boolean {
  return now - Date.parse(since) >= (unwritten ? Math.min(promptMs, deadlineMs / 2) : deadlineMs + lateMs);
}
