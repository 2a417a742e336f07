import { names } from "../api/resource/names.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import type { ObservedRoute } from "../rollout/observed.ts";
import { isServedBy, type ParentGateway, programmingFailure, reasonOf, routeNotes } from "./gateway.ts";
import { satisfies } from "./manifests/owned.ts";
import { recordedRefusal, routePatch, stampOf } from "./manifests/route.ts";
import {
  type BackendRef,
  conditionOf,
  type HttpRoute,
  type KubeCondition,
  type ParentRef,
  type RouteRule,
} from "./objects.ts";

export type PatchStep = { op: "test" | "add" | "replace"; path: string; value: unknown };

interface Backend {
  path: string;
  ref: BackendRef;
  role: "stable" | "canary";
}

/** The reasons that Gateway API has for refusals which no filter or header match can cause. */
const notAboutAffinity =
  /^(no gateway|NotAllowedByListeners|NoMatching|RefNotPermitted|InvalidKind|BackendNotFound|UnsupportedProtocol|Pending)/;

export function observeRoute(route: HttpRoute, rollout: string, gateways: ParentGateway[]): ObservedRoute {
  const { resourceVersion: version, annotations } = route.metadata;
  const mark = annotations?.[names.failureMark(rollout)];
  const backends = ourBackends(route, rollout);
  if (backends.length === 0) return { version, mark, state: "unrelated" };
  // An omitted weight is 1.
  const shares = new Set(backends.map(({ role, ref: { weight = 1 } }) => (role === "canary" ? weight : 100 - weight)));
  const answer = acceptance(route, backends);
  const failure = answer.state === "refused" ? undefined : programmingFailure(route, gateways);
  return {
    version,
    mark,
    weight: shares.size === 1 ? [...shares][0] : undefined,
    ...(failure ? { state: "unprogrammed", message: failure } : answer),
    notes: routeNotes(route, gateways),
  };
}

/** What there is to know besides, of the route that the controller has made. */
export function observeOwnRoute(
  route: HttpRoute,
  rollout: SmokeRollout,
  { weight = 0, state, message = "" }: ObservedRoute,
): ObservedRoute["own"] {
  const { name } = rollout.metadata;
  const backends = ourBackends(route, name);
  const [stable, canary] = ["stable", "canary"].map((wanted) => {
    const ref = backends.find(({ role }) => role === wanted)?.ref;
    return ref && stampOf(ref);
  });
  const pinned = [...new Set((route.spec.rules ?? []).flatMap((rule) => pinOf(rule, name) ?? []))];
  const stamps = stable || canary || pinned.length > 0 ? { stable, canary, pinned } : undefined;
  const recorded = recordedRefusal(rollout, route);
  const outdated = !satisfies(route, routePatch(rollout, route, { weight, stamps, affinityRefusal: recorded }));
  const isRefused = stamps && !outdated && state === "refused" && !notAboutAffinity.test(message);
  const ignored = isServedBy(route, "aws") ? "AWS's controller ignores filters on a backend" : undefined;
  const affinityRefusal = rollout.spec.traffic.affinity && (ignored ?? (isRefused ? message : recorded));
  return { stamps, affinityRefusal, outdated, answered: Boolean(route.status?.parents?.length) };
}

/** Replaces the own route's rules whole, so that it also ends pins which were added since the route was seen. */
export function cutSteps(route: HttpRoute, rollout: string, revision: string): PatchStep[] {
  const rules = (route.spec.rules ?? []).filter((rule) => pinOf(rule, rollout) !== revision);
  const cut = { ...route, spec: { ...route.spec, rules } };
  return [{ op: "add", path: "/spec/rules", value: rules }, ...weightSteps(cut, rollout, 0)];
}

/** Touches only our own weights, each behind a test that the rules have not moved. */
export function weightSteps(route: HttpRoute, rollout: string, weight: number): PatchStep[] {
  return ourBackends(route, rollout).flatMap(({ path, ref, role }): PatchStep[] => [
    { op: "test", path: `${path}/name`, value: ref.name },
    { op: "add", path: `${path}/weight`, value: role === "canary" ? weight : 100 - weight },
  ]);
}

export function annotationStep(existing: object | undefined, key: string, value: string): PatchStep {
  return existing
    ? { op: "add", path: `/metadata/annotations/${key.replaceAll("/", "~1")}`, value }
    : { op: "add", path: "/metadata/annotations", value: { [key]: value } };
}

function pinOf({ backendRefs: [ref] = [] }: RouteRule, rollout: string): string | undefined {
  const stamp = ref && stampOf(ref);
  return stamp && ref.name === names.revision(rollout, stamp) ? stamp : undefined;
}

/** The references to our two Services, in the rules that name both. */
function ourBackends(route: HttpRoute, rollout: string): Backend[] {
  const { namespace } = route.metadata;
  return (route.spec.rules ?? []).flatMap((rule, ruleIndex) => {
    const ours = (rule.backendRefs ?? []).flatMap((ref, index): Backend[] => {
      const path = `/spec/rules/${ruleIndex}/backendRefs/${index}`;
      if (ref.group || (ref.kind ?? "Service") !== "Service" || (ref.namespace ?? namespace) !== namespace) return [];
      if (ref.name === names.stableService(rollout)) return [{ path, ref, role: "stable" }];
      return ref.name === names.canaryService(rollout) ? [{ path, ref, role: "canary" }] : [];
    });
    return new Set(ours.map(({ role }) => role)).size === 2 ? ours : [];
  });
}

/** Every parent must accept the route as it is now, and have no complaint about our backends. */
function acceptance(route: HttpRoute, ours: Backend[]): Pick<ObservedRoute, "state" | "message"> {
  const { generation, namespace } = route.metadata;
  const id = (ref: ParentRef): string => `${ref.namespace ?? namespace}/${ref.name}`;
  const parents = route.spec.parentRefs ?? [];
  if (parents.length === 0) return { state: "refused", message: "it has no parentRefs" };
  let pending = false;
  for (const parent of parents) {
    const answers = (route.status?.parents ?? []).filter(
      ({ parentRef }) =>
        id(parentRef) === id(parent) &&
        (!parentRef.sectionName || !parent.sectionName || parentRef.sectionName === parent.sectionName),
    );
    if (answers.length === 0)
      return { state: "refused", message: `no gateway has answered for its parent ${id(parent)}` };
    const verdicts = answers.map(({ conditions }) =>
      ["Accepted", "ResolvedRefs"].flatMap((type) => conditionOf(conditions, type) ?? []),
    );
    const current = currentOf(verdicts, generation);
    if (current.length === 0) pending = true;
    const refusal = current.find((each) => each.status === "False" && !isNotOurs(each, route, ours));
    if (refusal) return { state: "refused", message: reasonOf(refusal) };
    // Some gateways accept a change first, and say in this way that they have yet to program it.
    if (answers.some(({ conditions }) => isUnreconciled(conditions, generation))) pending = true;
    if (current.some(({ status }) => status !== "True" && status !== "False")) pending = true;
  }
  return { state: pending ? "pending" : "accepted" };
}

function isUnreconciled(conditions: KubeCondition[] | undefined, generation: number | undefined): boolean {
  const { status, observedGeneration } = conditionOf(conditions, "Reconciled") ?? {};
  return status === "False" && (observedGeneration || generation) === generation;
}

/** A former gateway controller's answer stays behind for good, and some controllers never name a generation. */
function currentOf(answers: KubeCondition[][], generation: number | undefined): KubeCondition[] {
  const about = (wanted: number | undefined): KubeCondition[] =>
    answers
      .filter((answer) => conditionOf(answer, "Accepted"))
      .filter((answer) => answer.every(({ observedGeneration }) => (observedGeneration || undefined) === wanted))
      .flat();
  const exact = about(generation);
  return exact.length > 0 ? exact : about(undefined);
}

/** Neither a stable with no pods nor another rule's broken backend may keep a fix from shipping. */
function isNotOurs({ type, reason, message = "" }: KubeCondition, route: HttpRoute, ours: Backend[]): boolean {
  // One complaint can hide another, and a wrong port is the one that the controller's own Services do not rule out.
  if (type !== "ResolvedRefs" || new Set(ours.map(({ ref }) => ref.port)).size > 1) return false;
  if (reason === "EndpointsNotFound") return true;
  const words = message.split(/[^\w-]+/);
  const isNamed = ({ name }: BackendRef): boolean => words.includes(name);
  const all = (route.spec.rules ?? []).flatMap(({ backendRefs = [] }) => backendRefs);
  return all.some(isNamed) && !ours.some(({ ref }) => isNamed(ref));
}
