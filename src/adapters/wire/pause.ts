import { setTimeout as sleep } from "node:timers/promises";

/** Waits for the time to pass or the signal to abort, whichever is first. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (ms > 0) await sleep(ms, undefined, { signal }).catch(() => {});
}
