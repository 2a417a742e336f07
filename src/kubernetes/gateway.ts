import { type Api, hasStatus } from "./api.ts";
import { kinds } from "./kinds.ts";
import { conditionOf, type Gateway, type HttpRoute, type KubeCondition } from "./objects.ts";

/** What a route's parent says of itself. */
export interface ParentGateway {
  /** NAMESPACE/NAME. */
  id: string;
  /** Undefined if the controller may not read it. */
  conditions?: KubeCondition[];
}

/** The implementations that do something which no status shows. */
const controllerNames = { aws: "gateway.k8s.aws/", envoy: "gateway.envoyproxy.io/" };

export function isServedBy(route: HttpRoute | undefined, implementation: keyof typeof controllerNames): boolean {
  // The answer of a gateway that the route has left may stay behind.
  return (route?.status?.parents ?? [])
    .filter(({ parentRef }) => route?.spec.parentRefs?.some(({ name }) => name === parentRef.name))
    .some(({ controllerName }) => controllerName?.startsWith(controllerNames[implementation]));
}

export function readGateways(api: Api, route: HttpRoute | undefined): Promise<ParentGateway[]> {
  const parents = route?.spec.parentRefs?.filter(({ kind = "Gateway" }) => kind === "Gateway") ?? [];
  return Promise.all(
    parents.map(async ({ name, namespace = route?.metadata.namespace ?? "" }) => {
      const id = `${namespace}/${name}`;
      try {
        return { id, conditions: (await api.get<Gateway>(kinds.gateway, namespace, name))?.status?.conditions ?? [] };
      } catch (error) {
        if (hasStatus(error, 403)) return { id };
        throw error;
      }
    }),
  );
}

/** AWS's controller accepts a route before it builds anything, and reports a failure on the Gateway alone. */
export function programmingFailure(route: HttpRoute, gateways: ParentGateway[]): string | undefined {
  for (const { id, conditions } of gateways) {
    // A Gateway routes all the same with no outside address, as on kind, or with somebody else's listener broken.
    const failed = ["Programmed", "Accepted"]
      .map((type) => conditionOf(conditions, type))
      .find(
        (each) => each?.status === "False" && !["AddressNotAssigned", "ListenersNotValid"].includes(each.reason ?? ""),
      );
    const hint = isServedBy(route, "aws") ? " (on AWS, these Services need the target type ip)" : "";
    if (failed) return `the Gateway ${id} says ${reasonOf(failed)}${hint}`;
  }
  return undefined;
}

/** What is worth knowing about a route that works. */
export function routeNotes(route: HttpRoute, gateways: ParentGateway[]): string[] {
  const hasNoTimeout = route.spec.rules?.some((rule) => rule.backendRefs?.length && !rule.timeouts?.request);
  return [
    ...gateways
      .filter(({ conditions }) => !conditions)
      .map(
        ({ id }) => `the controller may not read the Gateway ${id}, so it cannot see whether that programs the route`,
      ),
    ...(hasNoTimeout && isServedBy(route, "envoy")
      ? ["Envoy Gateway ends a request after 15s, unless the rule has timeouts.request"]
      : []),
  ];
}

export function reasonOf({ reason, message }: KubeCondition): string {
  return [reason, message].filter(Boolean).join(": ");
}
