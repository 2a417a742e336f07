import { names } from "../api/resource/names.ts";
import { canonicalJson } from "../api/resource/revision.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { activeAttempt } from "../api/resource/status.ts";
import type { Action, Stamps } from "./actions.ts";
import type { Observed, ObservedRoute } from "./observed.ts";

export type TrafficMode = { is: "blue-green" } | { is: "users-route"; name: string } | { is: "own-route" };

/** How customers are divided between stable and the candidate. */
export interface Router {
  readonly stableService: string;
  /** Without weights it is `stableService` itself, so pointing it at the candidate moves all the traffic. */
  readonly candidateService: string;
  readonly weighted: boolean;
  /** Why customers cannot come through it. */
  readonly problem?: { reason: string; message: string };
  /** The route is the user's and has never worked. They may be moving over from a Deployment, and add it later. */
  readonly optional?: boolean;
  /** How far this share for the candidate has come. A `broken` router will never confirm it. */
  progress(weight: number): "unwritten" | "pending" | "accepted" | "broken";
  steer(weight: number, stamps: Stamps): Action[];
  /** Takes the candidate's share and its pins away, with no precondition. */
  cut(revision: string, mark: string): Action[];
}

/** The route that the spec asks for. */
export function wantedRoute({ metadata, spec }: SmokeRollout): string | undefined {
  return spec.traffic.route ? metadata.name : spec.traffic.httpRoute;
}

/** The route to observe and to weight. An attempt keeps the one that it began with, until its traffic is back. */
export function routeName(rollout: SmokeRollout): string | undefined {
  const attempt = activeAttempt(rollout.status);
  return attempt ? attempt.route : wantedRoute(rollout);
}

export function routerFor(observed: Observed): Router {
  const mode = trafficMode(observed.rollout);
  switch (mode.is) {
    case "blue-green":
      return blueGreen(observed.rollout.metadata.name);
    case "users-route":
      return usersRoute(observed, mode.name);
    case "own-route":
      return ownRoute(observed);
  }
}

function trafficMode(rollout: SmokeRollout): TrafficMode {
  const name = routeName(rollout);
  if (name === undefined) return { is: "blue-green" };
  return rollout.spec.traffic.route && name === rollout.metadata.name
    ? { is: "own-route" }
    : { is: "users-route", name };
}

function blueGreen(service: string): Router {
  return {
    stableService: service,
    candidateService: service,
    weighted: false,
    progress: () => "accepted",
    steer: () => [],
    cut: () => [],
  };
}

function usersRoute(observed: Observed, name: string): Router {
  const { rollout, route } = observed;
  const ours = route?.state === "unrelated" ? undefined : route;
  return {
    stableService: names.stableService(rollout.metadata.name),
    candidateService: names.canaryService(rollout.metadata.name),
    weighted: true,
    optional: !rollout.status.routed,
    problem: routeProblem(observed, `spec.traffic.httpRoute: the HTTPRoute ${name}`),
    progress(weight): ReturnType<Router["progress"]> {
      if (ours && ours.weight !== weight) return "unwritten";
      if (ours?.state === "unprogrammed") return "pending";
      return ours?.state === "accepted" || ours?.state === "pending" ? ours.state : "broken";
    },
    steer: (weight) =>
      ours && ours.weight !== weight
        ? [{ type: "set-weight", route: name, weight, version: weight > 0 ? ours.version : undefined }]
        : [],
    cut: (revision, mark) => (route ? [{ type: "cut-route", route: name, revision, mark }] : []),
  };
}

function ownRoute(observed: Observed): Router {
  const { rollout, route } = observed;
  const { name } = rollout.metadata;
  const weighted = usersRoute(observed, name);
  // Until the user's route of that name has gone, it is weighted as before.
  if (route && !route.own) return weighted;
  const subject = `spec.traffic.route: the HTTPRoute ${name}`;
  const awaited = route ? "has had no answer from a gateway of its parentRefs" : "has yet to be made";
  return {
    ...weighted,
    optional: false,
    problem: route?.own?.answered
      ? routeProblem(observed, subject)
      : { reason: "RoutePending", message: `${subject} ${awaited}` },
    steer(weight, wanted): Action[] {
      // Its creation can have no precondition, so that gives the candidate nothing.
      if (!route?.own) return [{ type: "set-route", weight: 0 }];
      const { affinityRefusal, outdated } = route.own;
      const stamps = rollout.spec.traffic.affinity && !affinityRefusal ? safeStamps(route, wanted) : undefined;
      const isSame = route.weight === weight && canonicalJson(route.own.stamps) === canonicalJson(stamps);
      return isSame && !outdated
        ? []
        : [{ type: "set-route", weight, stamps, affinityRefusal, version: route.version }];
    },
  };
}

/**
 * NGINX answers 500 for a backend that has a filter. So the pins go first, which no request matches until responses are
 * stamped, and the rules that all customers take get their filters only once the gateway has accepted those.
 */
function safeStamps({ own, state }: ObservedRoute, wanted: Stamps): Stamps | undefined {
  const isProven = own?.stamps && !own.outdated && (own.stamps.stable !== undefined || state === "accepted");
  if (isProven) return wanted;
  return wanted.pinned.length > 0 ? { pinned: wanted.pinned } : undefined;
}

function routeProblem({ rollout: { metadata }, route }: Observed, subject: string): Router["problem"] {
  if (!route) return { reason: "RouteMissing", message: `${subject} does not exist` };
  if (route.state === "refused") {
    return { reason: "RouteNotAccepted", message: `${subject} is not accepted: ${route.message}` };
  }
  if (route.state === "unprogrammed") {
    return { reason: "GatewayNotProgrammed", message: `${subject} may not be in force: ${route.message}` };
  }
  if (route.state !== "unrelated") return undefined;
  const both = `${names.stableService(metadata.name)} and ${names.canaryService(metadata.name)}`;
  return { reason: "RouteHasNoRule", message: `${subject} has no rule that names both ${both}` };
}
