import { runnerContainer } from "../api/resource/names.ts";
import { backoffMs, pause } from "../base/backoff.ts";
import type { Api } from "./api.ts";
import { within } from "./deadline.ts";
import { kinds, pathOf } from "./kinds.ts";

export interface LogOptions {
  namespace: string;
  pod: string;
  line(text: string): void;
  /** Each stream starts this many lines from the end, so lines may be repeated or missed. */
  tailLines?: number;
  signal: AbortSignal;
  /** Asked when a stream has ended cleanly; true stops the following. */
  finished?(): boolean | Promise<boolean>;
}

/** A stream may die with no sign of it, so each is replaced after this long. */
const streamMs = 30_000;

/** Gives each line of a runner's log once, from the first, and reopens the stream whenever it ends or breaks. */
export async function followLog(api: Api, options: LogOptions): Promise<void> {
  const path = pathOf(kinds.pod, options.namespace, options.pod, "log");
  const query = { container: runnerContainer, follow: "true", tailLines: options.tailLines?.toString() };
  let given = 0;
  let failures = 0;
  while (!options.signal.aborted) {
    const began = performance.now();
    try {
      await within(streamMs, options.signal, async (signal) => {
        let seen = 0;
        for await (const line of api.lines(path, query, signal)) {
          if (!query.tailLines && ++seen <= given) continue;
          given = seen;
          options.line(line);
        }
      });
      if (await options.finished?.()) return;
    } catch {
      // The container has not started yet, or the stream broke. The verdict does not depend on the log.
    }
    failures = performance.now() - began < 1000 ? failures + 1 : 0;
    if (failures > 0) await pause(backoffMs(failures, 1000), options.signal);
  }
}
