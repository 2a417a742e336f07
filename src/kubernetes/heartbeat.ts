import type { SmokeRollout } from "../api/resource/rollout.ts";
import { type Api, hasStatus } from "./api.ts";
import { kinds } from "./kinds.ts";
import { microTime } from "./lease.ts";
import type { LeaseObject } from "./objects.ts";

// The leader's own Lease is in a namespace that a rollout's users seldom know or may read. So it also renews one
// beside their rollouts, which elects nobody and only tells them that it is alive.

const name = "smokegate-heartbeat";
const intervalMs = 10_000;
/** Long enough for a standby to take over from a leader that crashed. */
const leaseDurationSeconds = 30;

export class Heartbeat {
  readonly #api: Api;
  readonly #identity: string;
  readonly #failed: (error: unknown) => void;
  readonly #rollouts = new Map<string, { keys: Set<string>; timer: NodeJS.Timeout }>();

  constructor(api: Api, identity: string, failed: (error: unknown) => void) {
    this.#api = api;
    this.#identity = identity;
    this.#failed = failed;
  }

  /** It beats in a namespace for as long as a rollout exists there. */
  track(key: string, exists: boolean): void {
    const [namespace = ""] = key.split("/");
    const known = this.#rollouts.get(namespace);
    if (exists && known) known.keys.add(key);
    else if (exists) {
      const beat = (): void => void this.#write(namespace, this.#identity).catch(this.#failed);
      this.#rollouts.set(namespace, { keys: new Set([key]), timer: setInterval(beat, intervalMs).unref() });
      beat();
    } else if (known?.keys.delete(key) && known.keys.size === 0) {
      clearInterval(known.timer);
      this.#rollouts.delete(namespace);
    }
  }

  /** Says that this controller has stopped, so that nobody has to wait out its silence. */
  async stop(): Promise<void> {
    for (const { timer } of this.#rollouts.values()) clearInterval(timer);
    await Promise.allSettled([...this.#rollouts.keys()].map((namespace) => this.#write(namespace, "")));
  }

  async #write(namespace: string, holderIdentity: string): Promise<void> {
    const spec = { holderIdentity, leaseDurationSeconds, renewTime: microTime(Date.now() + this.#api.clockOffsetMs) };
    await this.#api.patch(kinds.lease, namespace, name, { spec }).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
      return this.#api.create(kinds.lease, namespace, { metadata: { name }, spec });
    });
  }
}

/** A sentence if no controller is looking after the rollout. Undefined if one is, or if that cannot be told. */
export async function controllerAbsence(api: Api, { metadata, status }: SmokeRollout): Promise<string | undefined> {
  const { namespace } = metadata;
  // An account may lack the right to read it, and an older controller writes none.
  const lease = await api.get<LeaseObject>(kinds.lease, namespace, name).catch(() => undefined);
  const { holderIdentity, renewTime } = lease?.spec ?? {};
  if (!renewTime) {
    const advice = `is Smokegate running, and does it serve the namespace "${namespace}"?`;
    return status.observedGeneration === 0 ? `No controller has seen this rollout: ${advice}` : undefined;
  }
  const silentMs = Date.now() + api.clockOffsetMs - Date.parse(renewTime);
  if (holderIdentity && silentMs <= leaseDurationSeconds * 1000) return undefined;
  const last = `the last was heard at ${renewTime.replace(/\.\d+Z$/, "Z")}`;
  return `No controller is running for the namespace "${namespace}" (${last}), so the status may be out of date, and nothing is tested or rolled back.`;
}
