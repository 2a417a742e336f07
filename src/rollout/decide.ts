import { canonicalJson } from "../api/resource/revision.ts";
import { activeAttempt, type RolloutStatus } from "../api/resource/status.ts";
import type { Action, Decision } from "./actions.ts";
import { adoptionActions, recoverStable } from "./adoption.ts";
import { advance } from "./advance.ts";
import { beginIfDue, debounce } from "./begin.ts";
import { type Context, contextOf, type Wait, withStatus } from "./context.ts";
import { eventsBetween } from "./events.ts";
import { noteHarm } from "./harm.ts";
import { applyIntervention } from "./interventions.ts";
import { manageJobs } from "./jobs.ts";
import type { Observed } from "./observed.ts";
import { noteRestart, restartActions } from "./restart.ts";
import { runDeadline } from "./result.ts";
import { backupActions, expire, revisionActions } from "./revisions.ts";
import { cutsOf } from "./rollback.ts";
import { collectRun, currentJob } from "./runs.ts";
import { followBake } from "./stable/bake.ts";
import { scheduledTime } from "./stable/runs.ts";
import { followStable, stableMoments } from "./stable/watch.ts";
import { suiteActions } from "./suites.ts";
import { summarize } from "./summary.ts";
import { after } from "./time.ts";
import { isUnprogrammed, settingsActions, trafficActions } from "./traffic.ts";
import { watchActions } from "./watch/job.ts";
import { noteWatch, reportWatch, watchMoments } from "./watch/record.ts";

/** A Gateway is read and not watched, since it is often in a namespace that the controller does not serve. */
const gatewayPollMs = 2000;

/**
 * First the status moves on, as far as what was seen allows. Then the actions bring everything else in line with that
 * status. Nothing is remembered between calls, so a restart is the same as any other pass.
 */
export function decide(observed: Observed, now: number): Decision {
  const seen = contextOf(observed, now);
  const observations = through(seen, [recoverStable, noteRestart, debounce, collectRun, followStable]);
  const informed = through(observations, [noteHarm, applyIntervention, followBake, noteWatch]);
  // What was seen belongs to the attempt under way, its route above all, so the next one waits for another pass.
  const attempt = activeAttempt(informed.status);
  const moved = attempt ? advance(informed, attempt) : beginIfDue(informed);
  const jobs = manageJobs(through(withStatus(seen, moved.status), [expire]));
  const decided = through(withStatus(seen, jobs.status), [followStable, noteWatch, reportWatch]);

  const { rollback, certain } = cutsOf(decided);
  const asked = [...(moved.actions ?? []), ...(jobs.actions ?? [])];
  const status = summarize(decided, jobs.waiting ?? moved.waiting);
  return {
    rollback,
    certain,
    status,
    // A rollback's cuts make what was seen out of date; the next pass follows at once.
    actions: rollback.length > 0 ? asked : withUpkeep(decided, asked),
    events: eventsBetween(observed.rollout.status, status),
    recheckAfterMs: recheckAfterMs(decided, moved.waiting),
  };
}

export function sameStatus(a: RolloutStatus, b: RolloutStatus): boolean {
  return canonicalJson(a) === canonicalJson(b);
}

/** Gives each function the status that the one before it returned. */
function through(context: Context, updates: ((context: Context) => RolloutStatus)[]): Context {
  return updates.reduce((latest, update) => withStatus(latest, update(latest)), context);
}

function withUpkeep(context: Context, asked: Action[]): Action[] {
  const makers = [trafficActions, revisionActions, restartActions, suiteActions, watchActions, adoptionActions];
  const upkeep = makers.flatMap((make) => make(context));
  // Of several refusals only the first is heard, and the last two matter least.
  return [...upkeep, ...asked, ...settingsActions(context, upkeep), ...backupActions(context)];
}

/** The time to the nearest moment at which the clock alone changes the decision. */
function recheckAfterMs(context: Context, waiting: Wait | undefined): number | undefined {
  const { status, spec, now } = context;
  const job = currentJob(context);
  const moments = [
    waiting?.until,
    status.pending && after(status.pending.since, spec.debounce),
    status.run && job && runDeadline(context, status.run, job.state),
    status.restart?.trial ? after(status.restart.at, spec.progressDeadline) : undefined,
    isUnprogrammed(context) ? now + gatewayPollMs : undefined,
    scheduledTime(context),
    ...watchMoments(context),
    ...stableMoments(context),
    ...status.draining.map(({ until }) => Date.parse(until)),
  ].filter((moment): moment is number => moment !== undefined && moment > now);
  return moments.length > 0 ? Math.min(...moments) - now : undefined;
}
