import { names } from "../api/resource/names.ts";
import type { RolloutSpec } from "../api/resource/spec.ts";
import { activeAttempt } from "../api/resource/status.ts";
import { isOpen, shareOf } from "./attempt.ts";
import type { ObservedService } from "./observed.ts";
import { routeName, type Situation, serviceNamed } from "./situation.ts";
import { frontServices } from "./validate.ts";

/** Makes the route and the Services say what the status says. This also undoes any drift. */
export function steerTraffic(situation: Situation): void {
  const { status, observed, actions } = situation;
  const { name } = situation.rollout.metadata;
  const attempt = activeAttempt(status);
  const route = routeName(situation);
  const weight = shareOf(attempt);

  // Until there is a stable revision, the weights are still the user's, who may be moving over from a Deployment.
  const weighted = status.stableRevision !== "" && observed.route?.state !== "unrelated" ? observed.route : undefined;
  // The route that was observed is the attempt's, even when the attempt has just ended.
  if (route !== undefined && route === routeName(situation.rollout) && weighted && weighted.weight !== weight) {
    actions.push({ type: "set-weight", route, weight, version: weight > 0 ? weighted.version : undefined });
  }

  const candidate = attempt && isOpen(attempt) ? attempt : undefined;
  const exposed = route === undefined ? weight > 0 && name : candidate?.step && names.canaryService(name);
  // A Service left from the other mode may still have clients, so it goes on following stable.
  const fronts = new Set([...frontServices(name, route), ...frontsOf(situation).map((service) => service.name)]);
  for (const front of fronts) {
    point(situation, front, candidate && front === exposed ? candidate.revision : status.stableRevision);
  }
  for (const revision of [status.stableRevision, candidate?.revision]) {
    if (revision) point(situation, names.revision(name, revision), revision);
  }
}

/** The Services that exist and that customers may come through. */
export function frontsOf({ observed, rollout: { metadata } }: Situation): ObservedService[] {
  const fronts = [metadata.name, names.stableService(metadata.name), names.canaryService(metadata.name)];
  return observed.services.filter(({ name }) => fronts.includes(name));
}

/** An apply may move the port ahead of the pods that listen on it, so a revision keeps the one that it was tested on. */
export function targetPortOf({ status, spec }: Situation, revision: string): number | string {
  const attempt = activeAttempt(status);
  const tested = revision === attempt?.revision ? attempt.targetPort : status.stableTargetPort;
  return tested ?? wantedTargetPort(spec);
}

export function wantedTargetPort({ service }: RolloutSpec): number | string {
  return service.targetPort ?? service.port;
}

export function selects(situation: Situation, name: string, revision: string): boolean {
  return serviceNamed(situation, name)?.revision === revision;
}

/** What to wait for until the Service sends requests to this revision alone. */
export function serviceLack(situation: Situation, name: string, revision: string): string | undefined {
  const service = serviceNamed(situation, name);
  const only = service?.revision === revision && service.endpoints.every((each) => each === revision);
  return only && service.endpoints.length > 0 ? undefined : `the Service ${name} to list the pods of ${revision}`;
}

/** The route has a rule of ours, and that says something else. */
export function isWeightUnset({ observed: { route } }: Situation, weight: number): boolean {
  return route !== undefined && route.state !== "unrelated" && route.weight !== weight;
}

/** What to wait for until the gateway has accepted this weight. */
export function routeLack(situation: Situation, weight: number): string | undefined {
  const problem = routeProblem(situation);
  if (problem) return `its route (${problem.message})`;
  const { route } = situation.observed;
  return route?.weight === weight && route.state === "accepted" ? undefined : `the gateway to accept ${weight}%`;
}

export function routeProblem({
  observed: { route },
  rollout,
}: Situation): { reason: string; message: string } | undefined {
  const subject = `spec.traffic.httpRoute: the HTTPRoute ${routeName(rollout)}`;
  if (!route) return { reason: "RouteMissing", message: `${subject} does not exist` };
  if (route.state === "refused") {
    return { reason: "RouteNotAccepted", message: `${subject} is not accepted: ${route.message}` };
  }
  if (route.state !== "unrelated") return undefined;
  const both = frontServices(rollout.metadata.name, "").join(" and ");
  return { reason: "RouteHasNoRule", message: `${subject} has no rule that names both ${both}` };
}

function point(situation: Situation, name: string, revision: string): void {
  const { observed, spec } = situation;
  if (observed.foreignServices?.some((foreign) => foreign.name === name)) return;
  const service = serviceNamed(situation, name);
  const targetPort = targetPortOf(situation, revision);
  const port = observed.unreadable && service ? service.port : spec.service.port;
  if (service?.revision === revision && service.port === port && service.targetPort === targetPort) return;
  situation.actions.push({ type: "set-service", name, revision, port, targetPort, version: service?.version });
}
