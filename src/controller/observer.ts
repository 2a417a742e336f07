import type { SmokeRollout } from "../api/resource/rollout.ts";
import type { RolloutStatus } from "../api/resource/status.ts";
import type { Action, RolloutEvent } from "../rollout/actions.ts";

/** What the loop tells logs, metrics and traces. Nothing that it decides depends on them. */
export interface Observer {
  /** After each live read. The rollout is undefined once it has gone. */
  seen?(key: string, rollout: SmokeRollout | undefined): void;
  /** The rollout still holds the status from before. */
  statusWritten?(rollout: SmokeRollout, status: RolloutStatus, events: readonly RolloutEvent[]): void;
  /** Traffic was taken from a candidate, this long after the cause became known. */
  trafficCut?(rollout: SmokeRollout, ms: number): void;
  reconciled?(key: string, ms: number): void;
  failed?(key: string, error: unknown, action?: Action): void;
}
