import { canonicalJson } from "../api/resource/revision.ts";
import { activeAttempt, type RolloutStatus } from "../api/resource/status.ts";
import type { Decision } from "./actions.ts";
import { advance } from "./advance.ts";
import { beginIfDue, debounce } from "./begin.ts";
import { type Context, contextOf, type Wait, withStatus } from "./context.ts";
import { eventsBetween } from "./events.ts";
import { manageJobs } from "./jobs.ts";
import type { Observed } from "./observed.ts";
import { runDeadline } from "./result.ts";
import { expire, revisionActions } from "./revisions.ts";
import { cutsOf } from "./rollback.ts";
import { collectRun, currentJob } from "./runs.ts";
import { suiteActions } from "./suites.ts";
import { summarize } from "./summary.ts";
import { after } from "./time.ts";
import { trafficActions } from "./traffic.ts";

/**
 * First the status moves on, as far as what was seen allows. Then the actions bring everything else in line with that
 * status. Nothing is remembered between calls, so a restart is the same as any other pass.
 */
export function decide(observed: Observed, now: number): Decision {
  const seen = contextOf(observed, now);
  const at = (status: RolloutStatus): Context => withStatus(seen, status);

  const informed = at(collectRun(at(debounce(seen))));
  // What was seen belongs to the attempt under way, its route above all, so the next one waits for another pass.
  const attempt = activeAttempt(informed.status);
  const moved = attempt ? advance(informed, attempt) : beginIfDue(informed);
  const jobs = manageJobs(at(expire(at(moved.status))));
  const decided = at(jobs.status);

  const { rollback, certain } = cutsOf(decided);
  // A rollback's cuts make what was seen out of date; the next pass follows at once.
  const upkeep =
    rollback.length > 0 ? [] : [trafficActions, revisionActions, suiteActions].flatMap((of) => of(decided));
  const status = summarize(decided, (jobs.waiting ?? moved.waiting)?.wait);
  return {
    rollback,
    certain,
    status,
    actions: [...upkeep, ...(moved.actions ?? []), ...(jobs.actions ?? [])],
    events: eventsBetween(observed.rollout.status, status),
    recheckAfterMs: recheckAfterMs(decided, moved.waiting),
  };
}

export function sameStatus(a: RolloutStatus, b: RolloutStatus): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

/** The time to the nearest moment at which the clock alone changes the decision. */
function recheckAfterMs(context: Context, waiting: Wait | undefined): number | undefined {
  const { status, spec, now } = context;
  const job = currentJob(context);
  const moments = [
    waiting?.until,
    status.pending && after(status.pending.since, spec.debounce),
    status.run && job && runDeadline(context, status.run, job.state),
    ...status.draining.map(({ until }) => Date.parse(until)),
  ].filter((moment): moment is number => moment !== undefined && moment > now);
  return moments.length > 0 ? Math.min(...moments) - now : undefined;
}
