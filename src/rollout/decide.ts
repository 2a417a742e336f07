import { canonicalJson } from "../api/resource/revision.ts";
import type { RolloutStatus } from "../api/resource/status.ts";
import type { Decision } from "./actions.ts";
import { beginIfDue } from "./begin.ts";
import { debounce } from "./debounce.ts";
import { eventsBetween } from "./events.ts";
import { manageJobs } from "./jobs.ts";
import type { Observed } from "./observed.ts";
import { dropSuites, sizeRevisions } from "./revisions.ts";
import { rollBackIfDue } from "./rollback.ts";
import { collectRun } from "./runs.ts";
import { situationOf } from "./situation.ts";
import { advance } from "./stages.ts";
import { summarize } from "./summary.ts";
import { steerTraffic } from "./traffic.ts";

/**
 * First the status moves on, as far as what was seen allows. Then the actions bring everything else in line with that
 * status. Nothing is remembered between calls, so a restart is the same as any other pass.
 */
export function decide(observed: Observed, now: number): Decision {
  const situation = situationOf(observed, now);
  const { status, actions } = situation;

  const settled = debounce(situation);
  rollBackIfDue(situation, collectRun(situation), settled);
  if (situation.rollback.length === 0) advance(situation);
  // What was seen belongs to the attempt that has just ended, its route above all, so the next one waits a pass.
  if (status.history[0]?.stage === observed.rollout.status.history[0]?.stage) beginIfDue(situation, settled);
  status.history = status.history.slice(0, situation.spec.historyLimit);
  manageJobs(situation);

  // A rollback's cuts make what was seen out of date; the next pass follows at once.
  if (situation.rollback.length === 0) {
    const rest = actions.splice(0);
    steerTraffic(situation);
    sizeRevisions(situation);
    dropSuites(situation);
    actions.push(...rest);
  }
  summarize(situation);

  const { rollback, certain, wakeAt } = situation;
  const events = eventsBetween(observed.rollout.status, status);
  return {
    rollback,
    certain,
    status,
    actions,
    events,
    recheckAfterMs: wakeAt === undefined ? undefined : wakeAt - now,
  };
}

export function sameStatus(a: RolloutStatus, b: RolloutStatus): boolean {
  return canonicalJson(a) === canonicalJson(b);
}
