import { labels, names } from "../../api/resource/names.ts";
import { type ConfigMaps, canonicalJson } from "../../api/resource/revision.ts";
import type { CaseFinding } from "../../api/resource/status.ts";
import type { Observed, ObservedJob, ObservedRevision, ObservedService } from "../../rollout/observed.ts";
import type { KubeObject } from "../kinds.ts";
import { notes, selectorFor } from "../manifests/owned.ts";
import {
  conditionOf,
  type Deployment,
  type EndpointSlice,
  type HttpRoute,
  isOwnedBy,
  type Job,
  type KubeEvent,
  type Pod,
  type Service,
} from "../objects.ts";
import { observeRoute } from "../route.ts";
import { jobSpecOf, maySendTurns, stateOf } from "./jobs.ts";
import { containerTrouble, isReady, schedulingTrouble } from "./pods.ts";
import type { Parsed } from "./rollout.ts";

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
  /** All of the namespace's Services. */
  neighbours: Service[];
  /** About all of the namespace's Jobs and their pods. */
  warnings: KubeEvent[];
}

export function observe(snapshot: Snapshot, findingsOf: (job: Job) => CaseFinding[], now: number): Observed {
  const { rollout, unreadable, configMaps, route } = snapshot;
  const { name, uid } = rollout.metadata;
  const owned = <T extends KubeObject>(objects: T[]): T[] =>
    objects.filter((object) => isOwnedBy(object, uid) && !object.metadata.deletionTimestamp);
  const [frozen, deployments, services] = [
    owned(snapshot.frozen),
    owned(snapshot.deployments),
    owned(snapshot.services),
  ];
  const revisions = new Set(
    [...deployments, ...frozen, ...services].flatMap((object) => labelOf(object, labels.revision)),
  );
  return {
    rollout,
    unreadable,
    configMaps,
    revisions: [...revisions].map((revision) => observeRevision(revision, deployments, frozen, snapshot.pods)),
    suites: frozen.flatMap((object) => labelOf(object, labels.suite)),
    services: services.map((service) => observeService(name, service, snapshot.slices)),
    route: route && observeRoute(route, name),
    jobs: owned(snapshot.jobs).map((job): ObservedJob => {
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
      .filter((service) => !isOwnedBy(service, uid))
      .map((service) => ({ name: service.metadata.name, selector: service.spec.selector })),
  };
}

function observeRevision(revision: string, all: Deployment[], frozen: KubeObject[], allPods: Pod[]): ObservedRevision {
  const isOf = ({ metadata }: KubeObject): boolean => metadata.labels?.[labels.revision] === revision;
  const deployment = all.find(isOf);
  if (!deployment) return { revision, replicas: 0, ready: 0, incomplete: true };
  const pods = allPods.filter((pod) => isOf(pod) && !pod.metadata.deletionTimestamp);
  const needed = deployment.metadata.annotations?.[notes.configMaps]?.split(",").filter(Boolean) ?? [];
  const refusal = conditionOf(deployment.status?.conditions, "ReplicaFailure")?.message;
  const waiting = pods.map(schedulingTrouble).find(Boolean) ?? refusal;
  const replicas = deployment.spec.replicas ?? 1;
  // Pods of a revision that was scaled down are about to go, and say nothing about its next attempt.
  const current = replicas > 0 ? pods : [];
  return {
    revision,
    replicas,
    ready: current.filter(isReady).length,
    incomplete: needed.some((name) => !frozen.some(({ metadata }) => metadata.name === name)),
    trouble:
      current.map(containerTrouble).find(Boolean) ?? (waiting ? { message: waiting, hopeless: false } : undefined),
    labels: deployment.spec.template.metadata?.labels,
  };
}

function observeService(rollout: string, { metadata, spec }: Service, slices: EndpointSlice[]): ObservedService {
  const selected = spec.selector?.[labels.revision] ?? "";
  const intact = canonicalJson(spec.selector) === canonicalJson(selectorFor(rollout, selected));
  const endpoints = slices
    .filter((slice) => isOwnedBy(slice, metadata.uid))
    .flatMap((slice) => slice.endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready !== false)
    // A pod's name starts with its Deployment's, and unlike the pod itself it is sure to be known here.
    .map(({ targetRef }) => targetRef?.name?.slice(rollout.length + 1).split("-")[0] ?? "");
  const [first] = spec.ports ?? [];
  return {
    name: metadata.name,
    version: metadata.resourceVersion,
    revision: intact ? selected.replace(/^none$/, "") : "altered",
    port: first?.port ?? 0,
    targetPort: first?.targetPort ?? 0,
    endpoints: [...new Set(endpoints)],
    mark: metadata.annotations?.[names.failureMark(rollout)],
  };
}

function labelOf({ metadata }: KubeObject, label: string): string[] {
  const value = metadata.labels?.[label];
  return value === undefined ? [] : [value];
}
