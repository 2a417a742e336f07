import type { SmokeRollout } from "../api/resource/rollout.ts";
import type { RolloutStatus } from "../api/resource/status.ts";
import type { Action, RolloutEvent } from "../rollout/actions.ts";
import type { Observed } from "../rollout/observed.ts";

/** Where rollouts run: a cluster, or processes on one machine. A key names one rollout. */
export interface Platform {
  /** Calls `changed` for each rollout that exists, and again whenever anything that `read` reports of it changes. */
  watch(changed: (key: string) => void, signal: AbortSignal): void;
  /** What is known without asking, which may be stale. Undefined when that is not enough. */
  peek(key: string): Observed | undefined;
  /** The state as it is now. Undefined when the rollout has gone. */
  read(key: string): Promise<Observed | undefined>;
  /** Throws `Conflict` if the resource has changed since it was read. */
  writeStatus(rollout: SmokeRollout, status: RolloutStatus): Promise<void>;
  apply(rollout: SmokeRollout, action: Action): Promise<void>;
  /** Nothing waits for an event, and one that is lost does no harm. */
  announce(rollout: SmokeRollout, event: RolloutEvent): void;
}

/** A precondition did not hold. The loop reads again and decides again. */
export class Conflict extends Error {
  override name = "Conflict";
}

/** The platform will never take this action, as with an invalid pod template. */
export class Refused extends Error {
  override name = "Refused";
}
