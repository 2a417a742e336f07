import { openIntervention } from "../api/resource/interventions.ts";
import { names } from "../api/resource/names.ts";
import { isOrdered } from "../api/resource/orders.ts";
import type { Attempt, Failure, Stage } from "../api/resource/status.ts";
import { candidateReplicas, entering, gateOf, hasPassed, isPaused, shareOf } from "./attempt.ts";
import { type Context, type Next, revisionNamed, type Wait } from "./context.ts";
import { isStableDown } from "./excuses.ts";
import { openRequest } from "./request.ts";
import { failure } from "./result.ts";
import { currentJob } from "./runs.ts";
import { after, instant, millis, wasAway } from "./time.ts";
import {
  frontsOf,
  isUnprogrammed,
  type Obstacle,
  serviceObstacle,
  shareObstacle,
  wantedTargetPort,
} from "./traffic.ts";
import { watched, watchStarted } from "./watch/gate.ts";

export const stageRules: Record<Exclude<Stage, "done">, (context: Context, attempt: Attempt) => Next> = {
  sizing,
  shifting,
  propagating,
  testing,
  waiting,
  promoting,
  switching,
  resetting,
  "rolling-back": rollingBack,
};

function sizing(context: Context, attempt: Attempt): Next {
  const targetPort = wantedTargetPort(context.spec);
  // Nothing has been tested yet, so a wrong port can still be mended.
  const isMendable = attempt.step === 0 && !context.problem && context.desired === attempt.revision;
  if (isMendable && attempt.targetPort !== targetPort) return { amend: { targetPort } };
  const unready = held(context, attempt) ?? forPods(context, attempt);
  if (attempt.step === 0) return unready ?? watchStarted(context, attempt) ?? { go: "testing" };
  return unready ?? (context.router.weighted ? forTraffic(context, attempt) : undefined) ?? { go: "shifting" };
}

function shifting(context: Context, attempt: Attempt): Next {
  return forTraffic(context, attempt) ?? { go: "propagating" };
}

/** A Gateway may fail to program a weight some time after the route was accepted. */
function propagating(context: Context, attempt: Attempt): Next {
  const until = after(attempt.since, context.spec.traffic.propagation);
  if (context.now < until) return { wait: "traffic to follow", until };
  return (isUnprogrammed(context) ? forTraffic(context, attempt) : undefined) ?? { go: "testing" };
}

function testing(context: Context, attempt: Attempt): Next {
  if (hasPassed(attempt, attempt.step)) return { go: "waiting" };
  const state = currentJob(context)?.state;
  return {
    wait: state?.is === "starting" && state.message ? `its Job to start (${state.message})` : "the suite's verdict",
  };
}

/** The step has passed its run. Whatever else must hold before it ends is asked here. */
function waiting(context: Context, attempt: Attempt): Next {
  return (
    held(context, attempt) ??
    (context.status.run || openRequest(context) ? { wait: "the run that was asked for" } : undefined) ??
    watched(context, attempt, atGate(context, attempt)) ?? {
      go: attempt.step === attempt.steps.length ? "promoting" : "sizing",
    }
  );
}

function promoting(context: Context, attempt: Attempt): Next {
  return held(context, attempt) ?? forPods(context, attempt) ?? { go: "switching" };
}

/** The weights stay until the stable Service has let go of the old pods, or customers would go back to them. */
function switching(context: Context, attempt: Attempt): Next {
  const { router, spec, now } = context;
  const obstacle = serviceObstacle(context, router.stableService, attempt.revision);
  if (obstacle?.unwritten) return withoutEnd(context, attempt, obstacle);
  // Pods that have died since will never be listed, and a fix must not queue behind them.
  const died = !revisionNamed(context, attempt.revision)?.ready;
  const listing = obstacle && !died ? untilDeadline(context, attempt, obstacle) : undefined;
  if (listing) return listing;
  if (!router.weighted || shareOf(attempt) === 0) return { go: "resetting" };
  // Cloud load balancers lag behind a selector.
  if (!attempt.switchedAt) return { amend: { switchedAt: instant(now) } };
  const until = after(attempt.switchedAt, spec.traffic.propagation);
  return now < until ? { wait: "traffic to follow", until } : { go: "resetting" };
}

function resetting(context: Context, attempt: Attempt): Next {
  const { router, status } = context;
  // Whatever comes next may be the mend, so it does not queue behind a broken route.
  const isOvertaken = status.pending || status.bake?.failure || openIntervention({ ...context.rollout, status });
  if (router.problem && !router.optional && !isOvertaken) {
    return withoutEnd(context, attempt, { what: `its route (${router.problem.message})`, unwritten: false });
  }
  if (isReset(context)) return { go: "done" };
  const unwritten = router.progress(0) === "unwritten";
  return untilDeadline(context, attempt, { what: "the route's weights to be reset", unwritten }) ?? { go: "done" };
}

function rollingBack(context: Context, attempt: Attempt): Next {
  const what = "traffic to return to stable";
  const fronts = frontsOf(context);
  const hadTraffic = attempt.step > 0;
  const lags =
    fronts.some(({ endpoints }) => endpoints.includes(attempt.revision)) || (hadTraffic && !isReset(context));
  const lagging = lags ? untilDeadline(context, attempt, { what, unwritten: false }) : undefined;
  if (lagging) return lagging;
  const until = after(attempt.since, context.spec.traffic.propagation);
  if (hadTraffic && context.now < until) return { wait: what, until };
  return fronts.some(({ revision }) => revision === attempt.revision) ? { wait: what } : { go: "done" };
}

function isReset({ router }: Context): boolean {
  return ["accepted", "broken"].includes(router.progress(0));
}

/** A pause or an unsettled edit keeps the traffic where it is. Neither counts against the progress deadline. */
function held({ rollout, status, now }: Context, attempt: Attempt): Next | undefined {
  if (isPaused(rollout, attempt)) return { wait: "smoke rollout resume" };
  if (status.pending) return { wait: "an edit to settle" };
  const wasHeld = attempt.stage !== "waiting" && (rollout.status.phase === "Paused" || rollout.status.pending);
  return wasHeld && attempt.since !== instant(now) ? { amend: entering(attempt.stage, now) } : undefined;
}

function atGate({ rollout, now }: Context, attempt: Attempt): Wait | undefined {
  const gate = isOrdered(rollout, "promote", attempt) ? undefined : gateOf(rollout, attempt, now);
  const hold = attempt.steps[attempt.step - 1]?.hold;
  if (gate === "hold" && hold) return { wait: `the end of its ${hold} hold`, until: after(attempt.since, hold) };
  return gate && { wait: "approval: smoke rollout promote" };
}

function forPods(context: Context, attempt: Attempt): Next | undefined {
  const needed = attempt.bypass && isStableDown(context) ? 1 : candidateReplicas(attempt, context.spec.replicas);
  const { ready = 0, replicas = 0, trouble } = revisionNamed(context, attempt.revision) ?? {};
  const own = names.revision(context.rollout.metadata.name, attempt.revision);
  const service = serviceObstacle(context, own, attempt.revision);
  const pods = `its pods to be ready (${ready} of ${needed}${trouble ? `; ${trouble.message}` : ""})`;
  const what = ready < needed ? pods : service?.what;
  if (what === undefined) return undefined;
  const unwritten = replicas < needed || service?.unwritten === true;
  return untilDeadline(context, attempt, { what, unwritten }) ?? overdue(context, "PodsNotReady", "failed", what);
}

function forTraffic(context: Context, attempt: Attempt): Next | undefined {
  const obstacle = shareObstacle(context, attempt.revision, shareOf(attempt));
  if (!obstacle) return undefined;
  return untilDeadline(context, attempt, obstacle) ?? overdue(context, "RouteNotReady", "inconclusive", obstacle.what);
}

/** Undefined once the stage has had its `progressDeadline`. */
function untilDeadline({ spec, now }: Context, attempt: Attempt, { what, unwritten }: Obstacle): Next | undefined {
  if (!attempt.clockRestarted && wasAway(now, attempt.since, millis(spec.progressDeadline), unwritten)) {
    return { amend: { since: instant(now), clockRestarted: true } };
  }
  const until = after(attempt.since, spec.progressDeadline);
  return now < until ? { wait: what, until } : undefined;
}

/** For what a promotion cannot be announced without, though it is too late to roll back. */
function withoutEnd(context: Context, attempt: Attempt, obstacle: Obstacle): Next {
  return untilDeadline(context, attempt, obstacle) ?? { wait: obstacle.what, phase: "Degraded" };
}

function overdue({ spec }: Context, reason: string, verdict: Failure["verdict"], what: string): Next {
  return { fail: failure(reason, verdict, `it waited ${spec.progressDeadline} for ${what}`) };
}
