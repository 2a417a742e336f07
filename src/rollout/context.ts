import { configMapNamed, digest, revisionOf } from "../api/resource/revision.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { type RolloutSpec, suiteKey } from "../api/resource/spec.ts";
import type { Attempt, Failure, RolloutStatus, Stage } from "../api/resource/status.ts";
import type { Action } from "./actions.ts";
import type { Observed, ObservedRevision, ObservedService } from "./observed.ts";
import { type Router, routerFor } from "./router.ts";
import { type Problem, problemWith } from "./validate.ts";

/** What a decision reads. Nothing writes to it: a function that moves the rollout on returns a new status. */
export interface Context {
  readonly observed: Observed;
  /** As it was read, with the status from before this decision. */
  readonly rollout: SmokeRollout;
  readonly spec: RolloutSpec;
  readonly now: number;
  /** The revision that the spec asks for, unless a ConfigMap of it is missing. */
  readonly desired?: string;
  /** The suite as it is now, which is not always the one that an attempt froze. */
  readonly suite?: { hash: string; text: string };
  readonly problem?: Problem;
  readonly router: Router;
  readonly status: Readonly<RolloutStatus>;
}

/** What is waited for, in words, and when to look again even if nothing changes. */
export interface Wait {
  wait: string;
  until?: number;
  /** It may take a person to end this wait. */
  phase?: "Paused" | "Degraded";
}

/** A stage's answer. After `amend`, the same stage is asked again about the changed attempt. */
export type Next = { go: Stage } | Wait | { fail: Failure } | { amend: Partial<Attempt> };

/** A new status, with what it cannot go further without. */
export interface Transition {
  status: RolloutStatus;
  actions?: Action[];
  waiting?: Wait;
}

export function contextOf(observed: Observed, now: number): Context {
  const { rollout, configMaps } = observed;
  const { spec, status } = rollout;
  const desired = observed.unreadable ? undefined : revisionOf(spec, configMaps);
  const text = configMapNamed(configMaps, spec.smoke.suite.configMap)?.data?.[suiteKey];
  const suite = text === undefined ? undefined : { hash: digest(text), text };
  const problem = problemWith(observed, desired);
  return { observed, rollout, spec, now, desired, suite, problem, router: routerFor(observed), status };
}

export function withStatus(context: Context, status: RolloutStatus): Context {
  return { ...context, status };
}

export function revisionNamed({ observed }: Context, revision: string): ObservedRevision | undefined {
  return observed.revisions.find((each) => each.revision === revision);
}

export function serviceNamed({ observed }: Context, name: string): ObservedService | undefined {
  return observed.services.find((each) => each.name === name);
}
