import { names } from "../api/resource/names.ts";
import type { RolloutSpec } from "../api/resource/spec.ts";
import { activeAttempt } from "../api/resource/status.ts";
import type { Action } from "./actions.ts";
import { isOpen, shareOf } from "./attempt.ts";
import { type Context, serviceNamed } from "./context.ts";
import type { ObservedService } from "./observed.ts";

/** Makes the route and the Services say what the status says. This also undoes any drift. */
export function trafficActions(context: Context): Action[] {
  const { status, router, rollout } = context;
  const stable = status.stableRevision;
  const attempt = activeAttempt(status);
  const weight = shareOf(attempt);
  const candidate = attempt && isOpen(attempt) ? attempt : undefined;

  // A Service left from the other mode may still have clients, so it goes on following stable.
  const fronts = [router.stableService, router.candidateService, ...frontsOf(context).map(({ name }) => name)];
  const targets = new Map(fronts.map((name) => [name, stable]));
  if (candidate && (router.weighted ? candidate.step : weight) > 0) {
    targets.set(router.candidateService, candidate.revision);
  }
  for (const revision of [stable, candidate?.revision]) {
    if (revision) targets.set(names.revision(rollout.metadata.name, revision), revision);
  }
  return [
    // Until there is a stable revision, the weights are still the user's, who may be moving over from a Deployment.
    ...(stable === "" ? [] : router.steer(weight)),
    ...[...targets].flatMap(([name, revision]) => point(context, name, revision)),
  ];
}

/** The Services that exist and that customers may come through. */
export function frontsOf({ observed, rollout: { metadata } }: Context): ObservedService[] {
  const fronts = [metadata.name, names.stableService(metadata.name), names.canaryService(metadata.name)];
  return observed.services.filter(({ name }) => fronts.includes(name));
}

/** An apply may move the port ahead of the pods that listen on it, so a revision keeps the one that it was tested on. */
export function targetPortOf({ status, spec }: Context, revision: string): number | string {
  const attempt = activeAttempt(status);
  const tested = revision === attempt?.revision ? attempt.targetPort : status.stableTargetPort;
  return tested ?? wantedTargetPort(spec);
}

export function wantedTargetPort({ service }: RolloutSpec): number | string {
  return service.targetPort ?? service.port;
}

/** Something that a stage has to wait for. `unwritten`: the controller has not even asked for it yet. */
export interface Obstacle {
  what: string;
  unwritten: boolean;
}

/** What keeps the Service from sending requests to this revision alone. */
export function serviceObstacle(context: Context, name: string, revision: string): Obstacle | undefined {
  const { revision: selected, endpoints = [] } = serviceNamed(context, name) ?? {};
  const unwritten = selected !== revision;
  if (!unwritten && endpoints.length > 0 && endpoints.every((each) => each === revision)) return undefined;
  return { what: `the Service ${name} to list the pods of ${revision}`, unwritten };
}

/** What keeps the candidate from having this share of the traffic. */
export function shareObstacle(context: Context, revision: string, share: number): Obstacle | undefined {
  const { router } = context;
  const service = serviceObstacle(context, router.candidateService, revision);
  const progress = router.progress(share);
  if (progress === "accepted") return service;
  const what = router.problem ? `its route (${router.problem.message})` : `the gateway to accept ${share}%`;
  return { what, unwritten: progress === "unwritten" || service?.unwritten === true };
}

function point(context: Context, name: string, revision: string): Action[] {
  const { observed, spec } = context;
  if (observed.foreignServices?.some((foreign) => foreign.name === name)) return [];
  const service = serviceNamed(context, name);
  const targetPort = targetPortOf(context, revision);
  const port = observed.unreadable && service ? service.port : spec.service.port;
  if (service?.revision === revision && service.port === port && service.targetPort === targetPort) return [];
  return [{ type: "set-service", name, revision, port, targetPort, version: service?.version }];
}
