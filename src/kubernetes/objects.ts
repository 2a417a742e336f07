import type {
  CoreV1Event,
  V1Condition,
  V1ConfigMap,
  V1ContainerStatus,
  V1Deployment,
  V1EndpointSlice,
  V1Job,
  V1Lease,
  V1Pod,
  V1Service,
} from "@kubernetes/client-node";
import { labels } from "../api/resource/names.ts";
import type { RolloutMetadata } from "../api/resource/rollout.ts";
import type { Json, KubeObject, WithRequired } from "./kinds.ts";

type Stored<Model> = Omit<Json<Model>, "metadata"> & KubeObject;

export type ConfigMap = Stored<V1ConfigMap>;
export type Deployment = Stored<WithRequired<V1Deployment, "spec">>;
export type EndpointSlice = Stored<V1EndpointSlice>;
export type Job = Stored<WithRequired<V1Job, "spec">>;
export type KubeEvent = Stored<CoreV1Event>;
export type LeaseObject = Stored<V1Lease>;
export type Pod = Stored<V1Pod>;
export type Service = Stored<WithRequired<V1Service, "spec">>;
export type ContainerStatus = Json<V1ContainerStatus>;
export type KubeCondition = WithRequired<Partial<Json<V1Condition>>, "type" | "status">;

// The client has no models of custom resources.

export interface RawRollout extends KubeObject {
  spec?: Record<string, unknown>;
  status?: unknown;
}

export interface BackendRef {
  name: string;
  namespace?: string;
  kind?: string;
  group?: string;
  port?: number;
  weight?: number;
  filters?: {
    type: string;
    responseHeaderModifier?: Partial<Record<"add" | "set", { name: string; value: string }[]>>;
  }[];
}

export interface RouteMatch {
  path?: object;
  headers?: object[];
}

export interface RouteRule {
  matches?: RouteMatch[];
  filters?: { type?: string }[];
  backendRefs?: BackendRef[];
  timeouts?: { request?: string };
}

export interface ParentRef {
  name: string;
  namespace?: string;
  kind?: string;
  sectionName?: string;
}

export interface HttpRoute extends KubeObject {
  spec: { parentRefs?: ParentRef[]; rules?: RouteRule[] };
  status?: { parents?: { parentRef: ParentRef; controllerName?: string; conditions?: KubeCondition[] }[] };
}

export interface Gateway extends KubeObject {
  status?: { conditions?: KubeCondition[] };
}

export function isOwnedBy(object: KubeObject, uid: string): boolean {
  return object.metadata.ownerReferences?.some((owner) => owner.uid === uid) ?? false;
}

/** What a rollout of this name left behind when it was deleted with `--cascade=orphan`. */
export function isOrphanOf({ metadata }: KubeObject, rollout: string): boolean {
  return !metadata.ownerReferences?.length && metadata.labels?.[labels.owner] === rollout;
}

export function belongsTo(object: KubeObject, { name, uid }: RolloutMetadata): boolean {
  return isOwnedBy(object, uid) || isOrphanOf(object, name);
}

export function conditionOf(conditions: KubeCondition[] | undefined, type: string): KubeCondition | undefined {
  return conditions?.find((condition) => condition.type === type);
}
