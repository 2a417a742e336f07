import { names } from "../api/resource/names.ts";
import type { Attempt } from "../api/resource/status.ts";
import { isOverdue } from "./deadline.ts";
import { elapsed, enter, instant, millis, type Situation } from "./situation.ts";
import { frontsOf, isWeightUnset, selects, serviceLack } from "./traffic.ts";

/** The weights stay until the stable Service has let go of the old pods, or customers would go back to them. */
export function switching(situation: Situation, attempt: Attempt): void {
  const { name } = situation.rollout.metadata;
  const service = attempt.route === undefined ? name : names.stableService(name);
  situation.waitingFor = serviceLack(situation, service, attempt.revision);
  // Pods that have died since will never be listed, and a fix must not queue behind them.
  const died = !situation.observed.revisions.some(({ revision, ready }) => revision === attempt.revision && ready > 0);
  const unmade = !selects(situation, service, attempt.revision);
  if (!situation.waitingFor || died || isOverdue(situation, attempt, unmade)) enter(situation, attempt, "resetting");
}

export function resetting(situation: Situation, attempt: Attempt): void {
  if (
    attempt.steps.length > 0 &&
    !isRouteReset(situation) &&
    !isOverdue(situation, attempt, isWeightUnset(situation, 0))
  ) {
    situation.waitingFor = "the route's weights to be reset";
    return;
  }
  attempt.outcome = "Promoted";
  finish(situation, attempt, true);
}

export function rollingBack(situation: Situation, attempt: Attempt): void {
  const fronts = frontsOf(situation);
  const hadTraffic = attempt.step > 0;
  const selected = fronts.some(({ revision }) => revision === attempt.revision);
  const listed = fronts.some(({ endpoints }) => endpoints.includes(attempt.revision));
  const lagging = (listed || (hadTraffic && !isRouteReset(situation))) && !isOverdue(situation, attempt, false);
  const following = hadTraffic && !elapsed(situation, attempt.since, millis(situation.spec.traffic.propagation));
  if (selected || lagging || following) situation.waitingFor = "traffic to return to stable";
  else finish(situation, attempt, !endsAtOnce(attempt));
}

/** Kept-alive connections through a plain Service, or someone else's, would go on reaching the pods. */
export function endsAtOnce(attempt: Attempt): boolean {
  return attempt.route === undefined || attempt.failure?.reason === "InvalidSpec";
}

function finish(situation: Situation, attempt: Attempt, drain: boolean): void {
  const { status, observed, now } = situation;
  enter(situation, attempt, "done");
  attempt.finishedAt = attempt.since;
  situation.waitingFor = undefined;
  const promoted = attempt.outcome === "Promoted";
  const until = instant(now + millis(situation.spec.traffic.drain));
  const leaving = observed.revisions
    .filter(({ revision, ready }) => drain && ready > 0 && (revision === attempt.revision) !== promoted)
    .map(({ revision }) => ({ revision, until }));
  const earlier = status.draining.filter(({ revision }) => revision !== attempt.revision);
  status.draining = [...earlier, ...leaving.filter((entry) => !earlier.some((old) => old.revision === entry.revision))];
}

/** A route that is missing or refused will never say that it has the weights. */
function isRouteReset({ observed: { route } }: Situation): boolean {
  return !route || route.state === "unrelated" || (route.weight === 0 && route.state !== "pending");
}
