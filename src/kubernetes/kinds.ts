import type { V1ObjectMeta } from "@kubernetes/client-node";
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
  gateway: { apiVersion: "gateway.networking.k8s.io/v1", kind: "Gateway", plural: "gateways" },
  lease: { apiVersion: "coordination.k8s.io/v1", kind: "Lease", plural: "leases" },
} as const satisfies Record<string, Kind>;

/** One of the client's models as it travels. Nothing passes through its serializer, so times are still text. */
export type Json<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

export type WithRequired<T, Keys extends keyof T> = T & Required<Pick<T, Keys>>;

/** An object that the API server has stored. */
export interface KubeObject {
  metadata: WithRequired<Json<V1ObjectMeta>, "name" | "namespace" | "uid" | "resourceVersion">;
}

/** With no namespace, the path covers them all. */
export function pathOf(kind: Kind, namespace?: string, name?: string, subresource?: string): string {
  const root = kind.apiVersion.includes("/") ? "apis" : "api";
  const scope = namespace === undefined ? [] : ["namespaces", namespace];
  const parts = [...scope, kind.plural, name, subresource].filter((part) => part !== undefined);
  return `/${root}/${kind.apiVersion}/${parts.map(encodeURIComponent).join("/")}`;
}
