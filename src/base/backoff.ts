import { setTimeout } from "node:timers/promises";

/** Doubles from 100 ms, with jitter so that many waiters do not return together. */
export function backoffMs(failures: number, maxMs = 5000): number {
  return Math.min(maxMs, 100 * 2 ** Math.max(0, failures - 1)) * (0.75 + Math.random() / 4);
}

/** Ends early, and without an error, when the signal is aborted. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (ms > 0) await setTimeout(ms, undefined, { signal }).catch(() => undefined);
}
