import { resource } from "../api/resource/spec.ts";

export interface Kind {
  apiVersion: string;
  kind: string;
  plural: string;
}

export const kinds = {
  rollout: { apiVersion: resource.apiVersion, kind: resource.kind, plural: resource.plural },
  configMap: { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" },
  service: { apiVersion: "v1", kind: "Service", plural: "services" },
  pod: { apiVersion: "v1", kind: "Pod", plural: "pods" },
  event: { apiVersion: "v1", kind: "Event", plural: "events" },
  deployment: { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments" },
  job: { apiVersion: "batch/v1", kind: "Job", plural: "jobs" },
  endpointSlice: { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", plural: "endpointslices" },
  route: { apiVersion: "gateway.networking.k8s.io/v1", kind: "HTTPRoute", plural: "httproutes" },
  lease: { apiVersion: "coordination.k8s.io/v1", kind: "Lease", plural: "leases" },
} as const satisfies Record<string, Kind>;

export interface Metadata {
  name: string;
  namespace: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name: string; uid: string }[];
  managedFields?: unknown;
}

export interface KubeObject {
  metadata: Metadata;
}

/** With no namespace, the path covers them all. */
export function pathOf(kind: Kind, namespace?: string, name?: string, subresource?: string): string {
  const root = kind.apiVersion.includes("/") ? "apis" : "api";
  const scope = namespace === undefined ? [] : ["namespaces", namespace];
  const parts = [...scope, kind.plural, name, subresource].filter((part) => part !== undefined);
  return `/${root}/${kind.apiVersion}/${parts.map(encodeURIComponent).join("/")}`;
}
