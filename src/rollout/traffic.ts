import { names } from "../api/resource/names.ts";
import type { RolloutSpec } from "../api/resource/spec.ts";
import { activeAttempt } from "../api/resource/status.ts";
import type { Action } from "./actions.ts";
import { isCommitted, isOpen, keepsPins, shareOf } from "./attempt.ts";
import { type Context, revisionNamed, serviceNamed } from "./context.ts";
import type { ObservedService } from "./observed.ts";
import type { Router } from "./router.ts";
import { maxPinned } from "./validate.ts";

/** Makes the route and the Services say what the status says. This also undoes any drift. */
export function trafficActions(context: Context): Action[] {
  const { status, router, rollout, observed } = context;
  const stable = status.stableRevision;
  const attempt = activeAttempt(status);
  const weight = shareOf(attempt);
  const candidate = attempt && isOpen(attempt) ? attempt : undefined;
  const stamps = {
    stable,
    canary: attempt && weight > 0 ? attempt.revision : stable,
    pinned: pinnedRevisions(context),
  };

  // A Service left from the other mode may still have clients, so it goes on following stable.
  const fronts = [router.stableService, router.candidateService, ...frontsOf(context).map(({ name }) => name)];
  const targets = new Map(fronts.map((name) => [name, stable]));
  if (candidate && (router.weighted ? candidate.step : weight) > 0) {
    targets.set(router.candidateService, candidate.revision);
  }
  for (const revision of [stable, candidate?.revision, status.restart?.trial, ...stamps.pinned]) {
    if (revision) targets.set(names.revision(rollout.metadata.name, revision), revision);
  }
  const isRouteSpare = observed.spareRoute && !attempt && !context.problem && !misrouting(context) && !router.problem;
  // Until there is a stable revision, the traffic is still the user's, who may be moving over from a Deployment.
  // A new route may take that traffic at once, so it also waits for the stable Service to list the first pods.
  const isEarly = stable === "" || (!observed.route && attempt?.stage === "switching" && !attempt.replaces);
  return [
    ...(isEarly ? [] : router.steer(weight, stamps)),
    ...[...targets].flatMap(([name, revision]) => point(context, name, revision)),
    ...(isRouteSpare ? [{ type: "delete-route" } as const] : []),
  ];
}

/** A Service whose selector is being moved gets its settings in the next pass. */
export function settingsActions({ observed }: Context, planned: readonly Action[]): Action[] {
  const moving = planned.flatMap((action) => (action.type === "set-service" ? action.name : []));
  return observed.services
    .filter(({ name, outdated }) => outdated && !observed.unreadable && !moving.includes(name))
    .map(({ name, version }) => ({ type: "configure-service", name, version }));
}

/** The revisions that a stamp leads to. One that was rolled back or undone is never among them. */
function pinnedRevisions(context: Context): string[] {
  const { status, spec } = context;
  if (!spec.traffic.affinity) return [];
  const attempt = activeAttempt(status);
  const all = [
    status.stableRevision,
    shareOf(attempt) > 0 ? attempt?.revision : undefined,
    attempt && isCommitted(attempt) && keepsPins(attempt) ? attempt.replaces : undefined,
    ...status.draining
      .filter(({ revision, pinned }) => pinned && revision !== attempt?.revision)
      .map(({ revision }) => revision)
      .reverse(),
  ].filter((revision): revision is string => Boolean(revision && revisionNamed(context, revision)?.ready));
  return [...new Set(all)].slice(0, maxPinned);
}

/** Why customers do not all reach stable, when there is no attempt under way. */
export function misrouting(context: Context): Router["problem"] {
  const { router, status, spec } = context;
  const stable = status.stableRevision;
  if (router.problem && !router.optional) return router.problem;
  const hasWeight = router.progress(0) === "unwritten";
  const obstacle = [router.stableService, ...(hasWeight ? [router.candidateService] : [])]
    .map((name) => serviceObstacle(context, name, stable))
    .find((each) => each && (each.unwritten || spec.replicas > 0));
  return obstacle && { reason: "ServiceNotOnStable", message: `waiting for ${obstacle.what}` };
}

export function isUnprogrammed({ observed }: Context): boolean {
  return observed.route?.state === "unprogrammed";
}

/** The Services that exist and that customers may come through. */
export function frontsOf({ observed, rollout: { metadata } }: Context): ObservedService[] {
  const fronts = [metadata.name, names.stableService(metadata.name), names.canaryService(metadata.name)];
  return observed.services.filter(({ name }) => fronts.includes(name));
}

/** An apply may move the port ahead of the pods that listen on it, so a revision keeps the one that it was tested on. */
export function targetPortOf(context: Context, revision: string): number | string {
  const { status, spec, rollout } = context;
  const attempt = activeAttempt(status);
  if (revision === attempt?.revision) return attempt.targetPort ?? wantedTargetPort(spec);
  if (revision === status.stableRevision) return status.stableTargetPort ?? wantedTargetPort(spec);
  return serviceNamed(context, names.revision(rollout.metadata.name, revision))?.targetPort ?? wantedTargetPort(spec);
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
  const stable = context.status.stableRevision;
  const standsInFor = name === context.router.stableService && revision !== stable ? stable : undefined;
  const isPointed = service?.revision === revision && service.standsInFor === standsInFor;
  if (isPointed && service.port === port && service.targetPort === targetPort) return [];
  return [{ type: "set-service", name, revision, port, targetPort, standsInFor, version: service?.version }];
}
