import { names } from "../../api/resource/names.ts";
import { canonicalJson, digest } from "../../api/resource/revision.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import type { Affinity } from "../../api/resource/spec.ts";
import type { OwnRoute } from "../../rollout/actions.ts";
import { isServedBy } from "../gateway.ts";
import type { BackendRef, HttpRoute, RouteMatch, RouteRule } from "../objects.ts";
import { type Manifest, ownAnnotations, ownedMetadata, settingsNote, settingsPatch } from "./owned.ts";

const allPaths: RouteMatch = { path: { type: "PathPrefix", value: "/" } };

/** The controller's own HTTPRoute: the spec's rules split by weight, and then a copy of them for each pinned revision. */
export function routeFor(
  rollout: SmokeRollout,
  { weight, stamps }: OwnRoute,
  live?: HttpRoute,
): Manifest & { spec: object } {
  const { name } = rollout.metadata;
  const { service, traffic } = rollout.spec;
  const { parentRefs, hostnames, rules: given, labels, annotations } = traffic.route ?? {};
  // The API server would fill in the default for a rule that has no matches.
  const rules = (given?.length ? given : [{}]).map((rule: RouteRule) => ({
    ...rule,
    matches: rule.matches?.length ? rule.matches : [allPaths],
    // Envoy Gateway would end a turn after 15 s, and the customer would send it again. Other gateways refuse the field.
    timeouts: isServedBy(live, "envoy") ? { request: "0s", ...rule.timeouts } : rule.timeouts,
  }));
  const affinity = stamps && traffic.affinity;
  const backend = (to: string, share: number, stamp: string | undefined): BackendRef => ({
    name: to,
    port: service.port,
    weight: share,
    filters: affinity && stamp ? [stampFilter(affinity, stamp)] : undefined,
  });
  const split = [
    backend(names.stableService(name), 100 - weight, stamps?.stable),
    backend(names.canaryService(name), weight, stamps?.canary),
  ];
  // A pin leads to the revision's own Service: Traefik gives all the rules that name one Service the same filters.
  const pins = (stamps?.pinned ?? []).flatMap((revision) =>
    rules.filter(isForwarded).map((rule) => ({
      ...rule,
      name: undefined,
      matches: [rule.matches].flat().map((match) => ({
        ...match,
        headers: [match?.headers ?? [], stampMatch(affinity ?? {}, revision)].flat(),
      })),
      backendRefs: [backend(names.revision(name, revision), 1, revision)],
    })),
  );
  const note = settingsNote({ labels, annotations }, [traffic.route, traffic.affinity]);
  return {
    metadata: ownedMetadata(rollout, name, labels, { ...annotations, ...note }),
    spec: {
      parentRefs,
      hostnames: hostnames?.length ? hostnames : null,
      rules: [...rules.map((rule) => (isForwarded(rule) ? { ...rule, backendRefs: split } : rule)), ...pins],
    },
  };
}

/** The same as a merge patch. */
export function routePatch(
  rollout: SmokeRollout,
  live: HttpRoute,
  wanted: OwnRoute,
): { metadata: object; spec: object } {
  const { metadata, spec } = routeFor(rollout, wanted, live);
  const refusal = wanted.affinityRefusal ? refusalPrefix(rollout) + wanted.affinityRefusal : null;
  const annotations = { ...metadata.annotations, [ownAnnotations.affinityRefusal]: refusal };
  return { metadata: settingsPatch(live, rollout.spec.traffic.route?.labels, annotations), spec };
}

/** Why the gateway refused affinity. An edit to the route or to affinity in the spec has it tried again. */
export function recordedRefusal(rollout: SmokeRollout, { metadata }: HttpRoute): string | undefined {
  const [text, prefix] = [metadata.annotations?.[ownAnnotations.affinityRefusal], refusalPrefix(rollout)];
  return text?.startsWith(prefix) ? text.slice(prefix.length) : undefined;
}

function refusalPrefix({ spec: { traffic } }: SmokeRollout): string {
  return `${digest(canonicalJson([traffic.route, traffic.affinity]))}: `;
}

/** The revision that a backend's responses are stamped with. */
export function stampOf({ filters }: BackendRef): string | undefined {
  const { add, set } = filters?.[0]?.responseHeaderModifier ?? {};
  return (add ?? set)?.[0]?.value.split(";")[0]?.split("=").at(-1);
}

/** A rule that redirects may have no backend. */
function isForwarded({ filters }: RouteRule): boolean {
  return !(Array.isArray(filters) && filters.some((filter) => filter?.type === "RequestRedirect"));
}

/** A cookie is added, since to set one would drop the agent's own. */
function stampFilter({ cookie, header = "" }: Affinity, revision: string): NonNullable<BackendRef["filters"]>[number] {
  const responseHeaderModifier = cookie
    ? { add: [{ name: "Set-Cookie", value: `${cookie}=${revision}; Path=/; HttpOnly` }] }
    : { set: [{ name: header, value: revision }] };
  return { type: "ResponseHeaderModifier", responseHeaderModifier };
}

/** Anchored, so that it means the same to gateways that match the whole value and to those that search in it. */
function stampMatch({ cookie, header }: Affinity, revision: string): object {
  return cookie
    ? { type: "RegularExpression", name: "Cookie", value: `^(.*; *)?${cookie}=${revision}(;.*)?$` }
    : { type: "Exact", name: header, value: revision };
}
