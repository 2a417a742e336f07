import { createHash } from "node:crypto";
import type { PodTemplate, RolloutSpec } from "./spec.ts";

export interface ConfigMapData {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

/** By name. One that does not exist is left out. */
export type ConfigMaps = Readonly<Record<string, ConfigMapData | undefined>>;

type Versioned = Pick<RolloutSpec, "template" | "liveConfigMaps">;

interface Reference {
  name: string;
  optional?: boolean;
}

const containerLists = ["containers", "initContainers"];
const referencePaths = [
  ["volumes", "*", "configMap"],
  ["volumes", "*", "projected", "sources", "*", "configMap"],
  ...containerLists.map((list) => [list, "*", "envFrom", "*", "configMapRef"]),
  ...containerLists.map((list) => [list, "*", "env", "*", "valueFrom", "configMapKeyRef"]),
];

/** The template's own objects that name a ConfigMap which is part of the version. */
export function configMapReferences(template: PodTemplate, live: readonly string[]): Reference[] {
  return referencePaths
    .flatMap((path) => valuesAt(template.spec, path))
    .filter((value): value is Reference => typeof (value as Partial<Reference> | null)?.name === "string")
    .filter(({ name }) => name !== "" && name !== "kube-root-ca.crt" && !live.includes(name));
}

/** The ConfigMaps to read before calling `revisionOf`. */
export function versionedConfigMaps(spec: Versioned): string[] {
  return [...new Set(configMapReferences(spec.template, spec.liveConfigMaps).map(({ name }) => name))].sort();
}

export function missingConfigMaps(spec: Versioned, configMaps: ConfigMaps): string[] {
  const required = configMapReferences(spec.template, spec.liveConfigMaps).filter(({ optional }) => !optional);
  return [...new Set(required.map(({ name }) => name))].filter((name) => !configMapNamed(configMaps, name));
}

export function configMapNamed(configMaps: ConfigMaps, name: string): ConfigMapData | undefined {
  return Object.hasOwn(configMaps, name) ? configMaps[name] : undefined;
}

/**
 * Undefined while a required ConfigMap is missing.
 * The result must never change for the same input: that would start a rollout of every agent in every cluster.
 */
export function revisionOf(spec: Versioned, configMaps: ConfigMaps): string | undefined {
  if (missingConfigMaps(spec, configMaps).length > 0) return undefined;
  const contents = versionedConfigMaps(spec).map((name) => {
    const found = configMapNamed(configMaps, name);
    return found ? [name, found.data ?? {}, found.binaryData ?? {}] : [name];
  });
  return digest(canonicalJson([spec.template, contents]));
}

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 8);
}

/** JSON with sorted keys and no null fields, since neither means anything to Kubernetes. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  const fields = Object.entries(value)
    .filter(([, field]) => field !== null && field !== undefined)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${fields.map(([key, field]) => `${JSON.stringify(key)}:${canonicalJson(field)}`).join(",")}}`;
}

function valuesAt(value: unknown, [key, ...rest]: readonly string[]): unknown[] {
  if (key === undefined) return [value];
  if (typeof value !== "object" || value === null) return [];
  if (key === "*") return Array.isArray(value) ? value.flatMap((item) => valuesAt(item, rest)) : [];
  return valuesAt((value as Record<string, unknown>)[key], rest);
}
