import * as z from "zod";
import { labels } from "../../api/resource/names.ts";
import { canonicalJson, digest } from "../../api/resource/revision.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { resource } from "../../api/resource/spec.ts";
import { isObject, jsonOrText } from "../../base/json.ts";
import type { KubeObject } from "../kinds.ts";

/** What the controller records on its own objects. */
export const ownAnnotations = {
  /** On a Deployment: the frozen ConfigMaps that its pods need. */
  configMaps: "smokegate.dev/config-maps",
  jobSpec: "smokegate.dev/brief",
  /** On a Job. It tells one that was never started from one that somebody suspended again. */
  started: "smokegate.dev/started",
  fingerprint: "smokegate.dev/fingerprint",
  /** On a pod, and so on its Deployment's template. */
  restartedAt: "smokegate.dev/restarted-at",
  /** On a Service that selects the candidate in stable's place: the stable revision. */
  standsInFor: "smokegate.dev/stands-in-for",
  /** On a Service or a route: what the spec has put there, so that it goes again when the spec loses it. */
  settings: "smokegate.dev/settings",
  /** On the route: why its gateway refused affinity, after a hash of the settings that it refused. */
  affinityRefusal: "smokegate.dev/affinity-refusal",
} as const;

const keyList = z.array(z.string()).default([]);
const settingsSchema = z.object({ labels: keyList, annotations: keyList, ports: keyList, fields: keyList });
type Texts = Record<string, string | null> | undefined;

export interface Manifest {
  metadata: { name: string; labels: Record<string, string>; annotations?: Record<string, string> } & Record<
    string,
    unknown
  >;
  [field: string]: unknown;
}

export function ownedMetadata(
  { metadata }: SmokeRollout,
  name: string,
  more: Record<string, string> = {},
  annotations?: Record<string, string>,
): Manifest["metadata"] {
  const owner = { apiVersion: resource.apiVersion, kind: resource.kind, name: metadata.name, uid: metadata.uid };
  const all = { "app.kubernetes.io/managed-by": "smokegate", ...more, [labels.owner]: metadata.name };
  return { name, labels: all, annotations, ownerReferences: [{ ...owner, controller: true }] };
}

/** No pod has the revision "none", so a Service with no revision yet has no endpoints. */
export function selectorFor(rollout: string, revision: string): Record<string, string> {
  return { [labels.rollout]: rollout, [labels.revision]: revision || "none" };
}

/** The hash of `values` shows a field that the spec has lost, which cannot be told from one of the API server's defaults. */
export function settingsNote(
  given: { labels: Texts; annotations: Texts; ports?: string[]; fields?: string[] },
  values: unknown,
): Record<string, string> {
  const keys = { labels: Object.keys(given.labels ?? {}), annotations: Object.keys(given.annotations ?? {}) };
  return { [ownAnnotations.settings]: canonicalJson({ ...given, ...keys, hash: digest(canonicalJson(values)) }) };
}

export function appliedSettings({ metadata }: KubeObject): z.output<typeof settingsSchema> {
  return (
    settingsSchema.safeParse(jsonOrText(metadata.annotations?.[ownAnnotations.settings] ?? "")).data ??
    settingsSchema.parse({})
  );
}

/** The metadata of a merge patch. The labels that the controller goes by are not the spec's to change. */
export function settingsPatch(object: KubeObject, wantedLabels: Texts, annotations: Texts): object {
  const applied = appliedSettings(object);
  const over = (old: string[], wanted: Texts): [string, string | null][] => [
    ...old.map((key): [string, null] => [key, null]),
    ...Object.entries(wanted ?? {}),
  ];
  return {
    labels: Object.fromEntries(over(applied.labels, wantedLabels).filter(([key]) => !key.startsWith("smokegate.dev/"))),
    annotations: Object.fromEntries(over(applied.annotations, annotations)),
  };
}

/** Whether the object already says all that the merge patch does. It may say more, since the API server adds defaults. */
export function satisfies(live: unknown, patch: unknown): boolean {
  if (patch === undefined) return true;
  if (Array.isArray(patch)) {
    const items = Array.isArray(live) ? live : [];
    return items.length === patch.length && patch.every((item, index) => satisfies(items[index], item));
  }
  if (!isObject(patch)) return (live ?? null) === patch;
  return Object.entries(patch).every(([key, value]) => satisfies(isObject(live) ? live[key] : undefined, value));
}
