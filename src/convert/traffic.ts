import * as z from "zod";
import type { RouteSpec, ServiceSpec } from "../api/resource/spec.ts";
import { UsageError } from "../base/errors.ts";

const texts = z.record(z.string(), z.string());
const metadata = z.object({ name: z.string(), annotations: texts.nullish() });

const portSchema = z.object({
  name: z.string().optional(),
  port: z.int(),
  targetPort: z.union([z.int(), z.string()]).optional(),
  protocol: z.enum(["TCP", "UDP", "SCTP"]).optional(),
  appProtocol: z.string().optional(),
});

export const serviceSchema = z.object({
  kind: z.literal("Service"),
  metadata,
  spec: z.object({
    type: z.string().optional(),
    selector: texts.default({}),
    ports: z.array(portSchema).default([]),
    sessionAffinity: z.string().optional(),
  }),
});

const backendSchema = z.object({
  name: z.string(),
  port: z.int().optional(),
  filters: z.array(z.unknown()).optional(),
});

export const routeSchema = z.object({
  kind: z.literal("HTTPRoute"),
  metadata,
  spec: z
    .object({
      parentRefs: z.array(z.looseObject({})).default([]),
      hostnames: z.array(z.string()).optional(),
      rules: z.array(z.looseObject({ backendRefs: z.array(backendSchema).default([]) })).default([]),
    })
    .prefault({}),
});

export type Service = z.output<typeof serviceSchema>;
export type Route = z.output<typeof routeSchema>;

/** What tools and controllers note on an object of theirs. A copy would have them claim the rollout's. */
const bookkeeping =
  /^(kubectl\.kubernetes\.io|(meta\.)?helm\.sh|argocd\.argoproj\.io|kustomize\.toolkit\.fluxcd\.io)\/|-status$/;

function annotationsOf({ metadata }: Service | Route): Record<string, string> | undefined {
  const kept = Object.entries(metadata.annotations ?? {}).filter(([key]) => !bookkeeping.test(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** The main port is the one that a route leads to, or else the one named http, or else the first. */
export function serviceSpecFrom(service: Service, routes: readonly Route[]): ServiceSpec | undefined {
  const { ports, sessionAffinity } = service.spec;
  const routed = routes
    .flatMap(({ spec }) => spec.rules.flatMap(({ backendRefs }) => backendRefs))
    .find(({ name }) => name === service.metadata.name);
  const main = ports.find(({ port }) => port === routed?.port) ?? ports.find(({ name }) => name === "http") ?? ports[0];
  if (!main) return undefined;
  const extraPorts = ports
    .filter((port) => port !== main)
    .map(({ name = "http", protocol, ...port }) => ({
      name: name === "http" ? `http-${port.port}` : name,
      ...port,
      protocol: protocol === "TCP" ? undefined : protocol,
    }));
  return {
    port: main.port,
    targetPort: main.targetPort,
    appProtocol: main.appProtocol,
    extraPorts: extraPorts.length > 0 ? extraPorts : undefined,
    annotations: annotationsOf(service),
    sessionAffinity: sessionAffinity === "ClientIP" ? sessionAffinity : undefined,
  };
}

/** The route's gateways and hosts, with those of its rules that lead to these Services. */
export function routeSpecFrom(route: Route, services: readonly string[]): RouteSpec {
  const { name } = route.metadata;
  const { parentRefs, hostnames } = route.spec;
  const isOurs = (backend: { name: string }): boolean => services.includes(backend.name);
  const ours = route.spec.rules.filter(({ backendRefs }) => backendRefs.some(isOurs));
  if (ours.length === 0 || parentRefs.length === 0) {
    throw new UsageError(`the HTTPRoute ${name} needs a gateway, and a rule that leads to ${services.join(" or ")}`);
  }
  const backends = ours.flatMap(({ backendRefs }) => backendRefs);
  if (backends.some((backend) => !isOurs(backend) || backend.filters || backend.port !== backends[0]?.port)) {
    throw new UsageError(
      `the HTTPRoute ${name} shares a rule with another backend, uses two ports, or has filters on a backend; leave out --own-route`,
    );
  }
  const rules = ours.map(({ backendRefs: _, ...rule }) => rule);
  return { parentRefs, hostnames, rules, annotations: annotationsOf(route) };
}
