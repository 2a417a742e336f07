import { canonicalJson } from "../api/resource/revision.ts";
import { activeAttempt, type RolloutStatus } from "../api/resource/status.ts";
import type { Action, Decision } from "./actions.ts";
import { adoptionActions, recoverStable } from "./adoption.ts";
import { advance } from "./advance.ts";
import { beginIfDue, debounce } from "./begin.ts";
import { type Context, contextOf, type Wait, withStatus } from "./context.ts";
import { eventsBetween } from "./events.ts";
import { obey } from "./interventions.ts";
import { manageJobs } from "./jobs.ts";
import type { Observed } from "./observed.ts";
import { noteRestart, restartActions } from "./restart.ts";
import { runDeadline } from "./result.ts";
import { expire, revisionActions } from "./revisions.ts";
import { cutsOf } from "./rollback.ts";
import { collectRun, currentJob } from "./runs.ts";
import { suiteActions } from "./suites.ts";
import { summarize } from "./summary.ts";
import { after } from "./time.ts";
import { settingsActions, trafficActions } from "./traffic.ts";
import { watchActions } from "./watch/job.ts";
import { noteWatch, reportWatch, watchMoments } from "./watch/record.ts";

/**
 * First the status moves on, as far as what was seen allows. Then the actions bring everything else in line with that
 * status. Nothing is remembered between calls, so a restart is the same as any other pass.
 */
export function decide(observed: Observed, now: number): Decision {
  const seen = contextOf(observed, now);
  const at = (status: RolloutStatus): Context => withStatus(seen, status);

  const known = at(noteRestart(at(recoverStable(seen))));
  const informed = at(noteWatch(at(obey(at(collectRun(at(debounce(known))))))));
  // What was seen belongs to the attempt under way, its route above all, so the next one waits for another pass.
  const attempt = activeAttempt(informed.status);
  const moved = attempt ? advance(informed, attempt) : beginIfDue(informed);
  const jobs = manageJobs(at(expire(at(moved.status))));
  const decided = at(reportWatch(at(noteWatch(at(jobs.status)))));

  const { rollback, certain } = cutsOf(decided);
  // A rollback's cuts make what was seen out of date; the next pass follows at once.
  const upkeep = rollback.length > 0 ? [] : upkeepActions(decided);
  const status = summarize(decided, jobs.waiting ?? moved.waiting);
  return {
    rollback,
    certain,
    status,
    // Of several refusals only the first is heard, and the settings' matters least.
    actions: [
      ...upkeep,
      ...(moved.actions ?? []),
      ...(jobs.actions ?? []),
      ...(rollback.length > 0 ? [] : settingsActions(decided, upkeep)),
    ],
    events: eventsBetween(observed.rollout.status, status),
    recheckAfterMs: recheckAfterMs(decided, moved.waiting),
  };
}

export function sameStatus(a: RolloutStatus, b: RolloutStatus): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

function upkeepActions(context: Context): Action[] {
  return [trafficActions, revisionActions, restartActions, suiteActions, watchActions, adoptionActions].flatMap((of) =>
    of(context),
  );
}

/** The time to the nearest moment at which the clock alone changes the decision. */
function recheckAfterMs(context: Context, waiting: Wait | undefined): number | undefined {
  const { status, spec, now } = context;
  const job = currentJob(context);
  const moments = [
    waiting?.until,
    status.pending && after(status.pending.since, spec.debounce),
    status.run && job && runDeadline(context, status.run, job.state),
    ...watchMoments(context),
    ...status.draining.map(({ until }) => Date.parse(until)),
  ].filter((moment): moment is number => moment !== undefined && moment > now);
  return moments.length > 0 ? Math.min(...moments) - now : undefined;
}
