import { Script } from "node:vm";

/** Milliseconds since 1970, on a clock that is never set back. */
export function now(): number {
  return performance.timeOrigin + performance.now();
}

/** The promise's result, unless the signal comes first. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const onAbort = (): void => reject(signal.reason);
    if (signal.aborted) onAbort();
    else signal.addEventListener("abort", onAbort, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
  });
}

/** A timer may fire a little early, and a settle time must not be cut short. */
export async function sleepUntil(time: number, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  while (now() < time) {
    let timer: NodeJS.Timeout | undefined;
    const elapsed = new Promise((resolve) => {
      timer = setTimeout(resolve, Math.ceil(time - now()));
    });
    await unlessAborted(elapsed, signal).finally(() => clearTimeout(timer));
  }
}

const slot = Symbol.for("smokegate.work");
const callSlot = new Script('globalThis[Symbol.for("smokegate.work")]()');

/**
 * Runs synchronous work, and gives undefined if it overruns. Only V8's own watchdog can interrupt a regular
 * expression that backtracks without end.
 */
export function withinTime<T>(limitMs: number, work: () => T): T | undefined {
  Reflect.set(globalThis, slot, work);
  try {
    return callSlot.runInThisContext({ timeout: Math.ceil(limitMs) }) as T;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  } finally {
    Reflect.set(globalThis, slot, undefined);
  }
}
