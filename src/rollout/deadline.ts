import type { Attempt } from "../api/resource/status.ts";
import { elapsed, instant, millis, type Situation } from "./situation.ts";

/** A controller that is at work makes its writes within the first of these, and sees a deadline within the second. */
const promptMs = 10_000;
const lateMs = 60_000;

/**
 * Time in which the controller or the API server was away says nothing about the release. It shows as a write of ours
 * that is `unmade` after a while, or as a deadline that is seen late. Callers restart a clock only once, so that a
 * write that never takes still ends in a rollback.
 */
export function wasAway({ now }: Situation, since: string, deadlineMs: number, unmade: boolean): boolean {
  return now - Date.parse(since) >= (unmade ? Math.min(promptMs, deadlineMs / 2) : deadlineMs + lateMs);
}

/** Whether the stage has had its `progressDeadline`. `unmade`: what it waits for has not even been asked for. */
export function isOverdue(situation: Situation, attempt: Attempt, unmade: boolean): boolean {
  const deadlineMs = millis(situation.spec.progressDeadline);
  if (!attempt.clockRestarted && wasAway(situation, attempt.since, deadlineMs, unmade)) {
    attempt.since = instant(situation.now);
    attempt.clockRestarted = true;
  }
  return elapsed(situation, attempt.since, deadlineMs);
}
