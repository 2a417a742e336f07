import type { RolloutSpec } from "./spec.ts";
import type { RolloutStatus } from "./status.ts";

export interface SmokeRollout {
  metadata: RolloutMetadata;
  spec: RolloutSpec;
  status: RolloutStatus;
}

export interface RolloutMetadata {
  name: string;
  namespace: string;
  uid: string;
  generation: number;
  resourceVersion: string;
  annotations?: Record<string, string>;
}

/** One live reading of a rollout. */
export interface RolloutReading {
  rollout: SmokeRollout;
  /** What its template and ConfigMaps come to now, whatever the status says. Undefined while a ConfigMap is missing. */
  revision: string | undefined;
}
