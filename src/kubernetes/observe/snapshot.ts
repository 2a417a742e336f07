import * as z from "zod";
import { labels, names } from "../../api/resource/names.ts";
import { type ConfigMaps, canonicalJson } from "../../api/resource/revision.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import type { CaseFinding } from "../../api/resource/status.ts";
import { jsonOrText } from "../../base/json.ts";
import type { Observed, ObservedJob, ObservedRevision, ObservedService } from "../../rollout/observed.ts";
import { routeName } from "../../rollout/router.ts";
import type { ParentGateway } from "../gateway.ts";
import { type Kind, type KubeObject, kinds } from "../kinds.ts";
import { ownAnnotations, satisfies, selectorFor } from "../manifests/owned.ts";
import { mainPortOf, settingsFor } from "../manifests/service.ts";
import {
  belongsTo,
  conditionOf,
  type Deployment,
  type EndpointSlice,
  type HttpRoute,
  isOrphanOf,
  isOwnedBy,
  type Job,
  type KubeEvent,
  type Pod,
  type Service,
} from "../objects.ts";
import { observeOwnRoute, observeRoute } from "../route.ts";
import { jobSpecOf, maySendTurns, stateOf } from "./jobs.ts";
import { containerTrouble, isReady, schedulingTrouble } from "./pods.ts";
import type { Parsed } from "./rollout.ts";
import { isWatch } from "./watch.ts";

const fingerprintSchema = z.record(z.string(), z.string());

/** A rollout and the objects around it. The lists hold those with its label, which is not yet proof of ownership. */
export interface Snapshot extends Parsed {
  configMaps: ConfigMaps;
  frozen: KubeObject[];
  deployments: Deployment[];
  services: Service[];
  slices: EndpointSlice[];
  jobs: Job[];
  pods: Pod[];
  route?: HttpRoute;
  gateways: ParentGateway[];
  /** The route that has the rollout's name, which may be the same one. */
  namesake?: HttpRoute;
  /** All of the namespace's Services. */
  neighbours: Service[];
  /** About all of the namespace's Jobs and their pods. */
  warnings: KubeEvent[];
}

export function observe(snapshot: Snapshot, findingsOf: (job: Job) => CaseFinding[], now: number): Observed {
  const { rollout, unreadable, configMaps, route, namesake } = snapshot;
  const { name } = rollout.metadata;
  const owned = <T extends KubeObject>(objects: T[]): T[] =>
    objects.filter((object) => belongsTo(object, rollout.metadata) && !object.metadata.deletionTimestamp);
  const [frozen, deployments, services] = [
    owned(snapshot.frozen),
    owned(snapshot.deployments),
    owned(snapshot.services),
  ];
  const revisions = new Set(
    [...deployments, ...frozen, ...services].flatMap((object) => [
      ...labelOf(object, labels.revision),
      ...labelOf(object, labels.backup),
    ]),
  );
  const observedRoute = route && observeRoute(route, name, snapshot.gateways);
  return {
    rollout,
    unreadable,
    configMaps,
    revisions: [...revisions].map((revision) => observeRevision(revision, deployments, frozen, snapshot.pods)),
    suites: frozen.flatMap((object) => labelOf(object, labels.suite)),
    services: services.map((service) => observeService(rollout, service, snapshot.slices)),
    route:
      observedRoute && route && belongsTo(route, rollout.metadata)
        ? { ...observedRoute, own: observeOwnRoute(route, rollout, observedRoute) }
        : observedRoute,
    spareRoute: namesake && routeName(rollout) !== name && belongsTo(namesake, rollout.metadata),
    unadopted: orphansIn(snapshot).length > 0,
    jobs: owned(snapshot.jobs.filter((job) => !isWatch(job))).map((job): ObservedJob => {
      const pods = snapshot.pods.filter((pod) => isOwnedBy(pod, job.metadata.uid));
      const { name, uid } = job.metadata;
      return {
        name,
        uid,
        jobSpec: jobSpecOf(job),
        state: stateOf(job, pods, snapshot.warnings),
        findings: findingsOf(job),
      };
    }),
    runners: snapshot.pods.filter((pod) => pod.metadata.labels?.[labels.run] && maySendTurns(pod, now)).length,
    foreignServices: snapshot.neighbours
      .filter((service) => !belongsTo(service, rollout.metadata))
      .map((service) => ({ name: service.metadata.name, selector: service.spec.selector })),
  };
}

export function orphansIn({ rollout, deployments, services, frozen, jobs, route }: Snapshot): [Kind, KubeObject][] {
  const all: [Kind, KubeObject[]][] = [
    [kinds.deployment, deployments],
    [kinds.service, services],
    [kinds.configMap, frozen],
    [kinds.job, jobs],
    [kinds.route, route && rollout.spec.traffic.route ? [route] : []],
  ];
  return all.flatMap(([kind, objects]) =>
    objects
      .filter((object) => isOrphanOf(object, rollout.metadata.name) && !object.metadata.deletionTimestamp)
      .map((object): [Kind, KubeObject] => [kind, object]),
  );
}

function observeRevision(revision: string, all: Deployment[], frozen: KubeObject[], allPods: Pod[]): ObservedRevision {
  const isOf = ({ metadata }: KubeObject): boolean => metadata.labels?.[labels.revision] === revision;
  const deployment = all.find(isOf);
  const backup = frozen.some(({ metadata }) => metadata.labels?.[labels.backup] === revision) ? "kept" : "missing";
  if (!deployment) return { revision, replicas: 0, ready: 0, incomplete: true, backup };
  const pods = allPods.filter((pod) => isOf(pod) && !pod.metadata.deletionTimestamp);
  const needed = deployment.metadata.annotations?.[ownAnnotations.configMaps]?.split(",").filter(Boolean) ?? [];
  const refusal = conditionOf(deployment.status?.conditions, "ReplicaFailure")?.message;
  const waiting = pods.map(schedulingTrouble).find(Boolean) ?? refusal;
  const replicas = deployment.spec.replicas ?? 1;
  // Pods of a revision that was scaled down are about to go, and say nothing about its next attempt.
  const current = replicas > 0 ? pods : [];
  const at = deployment.spec.template.metadata?.annotations?.[ownAnnotations.restartedAt];
  return {
    revision,
    replicas,
    ready: current.filter(isReady).length,
    incomplete: needed.some((name) => !frozen.some(({ metadata }) => metadata.name === name)),
    backup,
    trouble:
      current.map(containerTrouble).find(Boolean) ?? (waiting ? { message: waiting, hopeless: false } : undefined),
    labels: deployment.spec.template.metadata?.labels,
    fingerprint: fingerprintSchema.safeParse(
      jsonOrText(deployment.metadata.annotations?.[ownAnnotations.fingerprint] ?? ""),
    ).data,
    restart:
      at === undefined
        ? undefined
        : { at, replaced: current.every((pod) => pod.metadata.annotations?.[ownAnnotations.restartedAt] === at) },
  };
}

function observeService(owner: SmokeRollout, service: Service, slices: EndpointSlice[]): ObservedService {
  const { metadata, spec } = service;
  const rollout = owner.metadata.name;
  const selected = spec.selector?.[labels.revision] ?? "";
  const intact = canonicalJson(spec.selector) === canonicalJson(selectorFor(rollout, selected));
  const endpoints = slices
    .filter((slice) => isOwnedBy(slice, metadata.uid))
    .flatMap((slice) => slice.endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false)
    // A pod's name starts with its Deployment's, and unlike the pod itself it is sure to be known here.
    .map(({ targetRef }) => targetRef?.name?.slice(rollout.length + 1).split("-")[0] ?? "");
  const main = mainPortOf(service);
  return {
    name: metadata.name,
    version: metadata.resourceVersion,
    revision: intact ? selected.replace(/^none$/, "") : "altered",
    port: main?.port ?? 0,
    targetPort: main?.targetPort ?? 0,
    endpoints: [...new Set(endpoints)],
    standsInFor: metadata.annotations?.[ownAnnotations.standsInFor],
    outdated: !satisfies(service, settingsFor(owner, service)),
    mark: metadata.annotations?.[names.failureMark(rollout)],
  };
}

function labelOf({ metadata }: KubeObject, label: string): string[] {
  const value = metadata.labels?.[label];
  return value === undefined ? [] : [value];
}
