import { configMapNamed, digest, revisionOf } from "../api/resource/revision.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { type RolloutSpec, suiteKey } from "../api/resource/spec.ts";
import { type Attempt, activeAttempt, type RolloutStatus, type Stage } from "../api/resource/status.ts";
import { maxDurationMs, parseDuration } from "../base/duration.ts";
import type { Action } from "./actions.ts";
import type { Observed, ObservedRevision, ObservedService } from "./observed.ts";
import { type Problem, problemWith } from "./validate.ts";

/** One decision in the making: what was seen, and a draft of the answer that each part adds to. */
export interface Situation {
  readonly observed: Observed;
  readonly rollout: SmokeRollout;
  readonly spec: RolloutSpec;
  readonly now: number;
  /** The revision that the spec asks for, unless a ConfigMap of it is missing. */
  readonly desired?: string;
  /** The suite as it is now, which is not always the one that an attempt froze. */
  readonly suite?: { hash: string; text: string };
  readonly problem?: Problem;
  readonly status: RolloutStatus;
  readonly actions: Action[];
  rollback: Action[];
  certain: boolean;
  /** What the attempt is waiting for, in words. */
  waitingFor?: string;
  wakeAt?: number;
}

export function situationOf(observed: Observed, now: number): Situation {
  const { rollout, configMaps } = observed;
  const { spec } = rollout;
  const desired = observed.unreadable ? undefined : revisionOf(spec, configMaps);
  const text = configMapNamed(configMaps, spec.smoke.suite.configMap)?.data?.[suiteKey];
  return {
    observed,
    rollout,
    spec,
    now,
    desired,
    suite: text === undefined ? undefined : { hash: digest(text), text },
    problem: problemWith(observed, desired),
    status: structuredClone(rollout.status),
    actions: [],
    rollback: [],
    certain: false,
  };
}

/** The route to observe and to weight. An attempt keeps the one that it began with, until its traffic is back. */
export function routeName({ spec, status }: Pick<SmokeRollout, "spec" | "status">): string | undefined {
  const attempt = activeAttempt(status);
  return attempt ? attempt.route : spec.traffic.httpRoute;
}

export function revisionNamed({ observed }: Situation, revision: string): ObservedRevision | undefined {
  return observed.revisions.find((each) => each.revision === revision);
}

export function serviceNamed({ observed }: Situation, name: string): ObservedService | undefined {
  return observed.services.find((each) => each.name === name);
}

export function millis(duration: string): number {
  return parseDuration(duration) ?? maxDurationMs;
}

export function instant(ms: number): string {
  return new Date(ms).toISOString();
}

/** Whether that long has passed. If not, the decision asks to be taken again when it has. */
export function elapsed(situation: Situation, since: string, ms: number): boolean {
  const due = Date.parse(since) + ms;
  if (situation.now >= due) return true;
  situation.wakeAt = Math.min(due, situation.wakeAt ?? due);
  return false;
}

export function enter(situation: Situation, attempt: Attempt, stage: Stage): void {
  attempt.stage = stage;
  attempt.since = instant(situation.now);
  attempt.clockRestarted = undefined;
}
