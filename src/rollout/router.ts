import { names } from "../api/resource/names.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import type { RolloutSpec } from "../api/resource/spec.ts";
import { activeAttempt } from "../api/resource/status.ts";
import type { Action } from "./actions.ts";
import type { Observed } from "./observed.ts";

export type TrafficMode = { is: "blue-green" } | { is: "route"; name: string };

/** How customers are divided between stable and the candidate. */
export interface Router {
  readonly stableService: string;
  /** Without weights it is `stableService` itself, so pointing it at the candidate moves all the traffic. */
  readonly candidateService: string;
  readonly weighted: boolean;
  /** Why customers cannot come through it. */
  readonly problem?: { reason: string; message: string };
  /** How far this share for the candidate has come. A `broken` router will never confirm it. */
  progress(weight: number): "unwritten" | "pending" | "accepted" | "broken";
  steer(weight: number): Action[];
  /** Takes the candidate's share away, with no precondition. */
  cut(mark: string): Action[];
}

/** The route that the spec asks for. */
export function wantedRoute({ spec }: { spec: RolloutSpec }): string | undefined {
  return spec.traffic.httpRoute;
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
    case "route":
      return usersRoute(observed, mode.name);
  }
}

function trafficMode(rollout: SmokeRollout): TrafficMode {
  const name = routeName(rollout);
  return name === undefined ? { is: "blue-green" } : { is: "route", name };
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
    problem: routeProblem(observed, `spec.traffic.httpRoute: the HTTPRoute ${name}`),
    progress(weight): ReturnType<Router["progress"]> {
      if (ours && ours.weight !== weight) return "unwritten";
      return ours?.state === "accepted" || ours?.state === "pending" ? ours.state : "broken";
    },
    steer: (weight) =>
      ours && ours.weight !== weight
        ? [{ type: "set-weight", route: name, weight, version: weight > 0 ? ours.version : undefined }]
        : [],
    cut: (mark) => (route ? [{ type: "cut-route", route: name, mark }] : []),
  };
}

function routeProblem({ rollout: { metadata }, route }: Observed, subject: string): Router["problem"] {
  if (!route) return { reason: "RouteMissing", message: `${subject} does not exist` };
  if (route.state === "refused") {
    return { reason: "RouteNotAccepted", message: `${subject} is not accepted: ${route.message}` };
  }
  if (route.state !== "unrelated") return undefined;
  const both = `${names.stableService(metadata.name)} and ${names.canaryService(metadata.name)}`;
  return { reason: "RouteHasNoRule", message: `${subject} has no rule that names both ${both}` };
}
