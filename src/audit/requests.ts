import { readCassettes } from "../adapters/wire/cassette/store.ts";
import { pathOf } from "../adapters/wire/message.ts";
import type { CaseResult } from "../api/report.ts";
import type { ObservedRequest } from "./hazards.ts";

export async function recordedRequests(folder: string, suite: string): Promise<ObservedRequest[]> {
  const cassettes = [...(await readCassettes(folder, suite)).values()];
  return cassettes
    .flatMap(({ takes }) => takes.flatMap(({ exchanges }) => exchanges))
    .flatMap(({ dependency, request: { method, url }, write, keyed = false, latencyMs, tool }) =>
      dependency === undefined ? [] : { dependency, method, path: pathOf(url), write, keyed, latencyMs, tool },
    );
}

/** Each write counts once, though it was delivered twice. Its latency is left out, since that doubled it. */
export function liveRequests(results: readonly CaseResult[]): ObservedRequest[] {
  return results.flatMap(({ timeline }) =>
    [...new Map(timeline.wire.map((request) => [request.fingerprint, request])).values()].map(
      ({ dependency, method, path, write, idempotencyKey }) => ({
        dependency,
        method,
        path,
        write,
        keyed: !!idempotencyKey,
      }),
    ),
  );
}
