import { labels } from "../../api/resource/names.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { resource } from "../../api/resource/spec.ts";

/** The controller's notes on its own objects. */
export const notes = {
  /** On a Deployment: the frozen ConfigMaps that its pods need. */
  configMaps: "smokegate.dev/config-maps",
  jobSpec: "smokegate.dev/brief",
  /** On a Job. It tells one that was never started from one that somebody suspended again. */
  started: "smokegate.dev/started",
} as const;

export interface Manifest {
  metadata: { name: string; labels: Record<string, string> } & Record<string, unknown>;
  [field: string]: unknown;
}

export function ownedMetadata(
  { metadata }: SmokeRollout,
  name: string,
  more: Record<string, string> = {},
  annotations?: Record<string, string>,
): Manifest["metadata"] {
  const owner = { apiVersion: resource.apiVersion, kind: resource.kind, name: metadata.name, uid: metadata.uid };
  const all = { "app.kubernetes.io/managed-by": "smokegate", [labels.owner]: metadata.name, ...more };
  return { name, labels: all, annotations, ownerReferences: [{ ...owner, controller: true }] };
}

/** No pod has the revision "none", so a Service with no revision yet has no endpoints. */
export function selectorFor(rollout: string, revision: string): Record<string, string> {
  return { [labels.rollout]: rollout, [labels.revision]: revision || "none" };
}
