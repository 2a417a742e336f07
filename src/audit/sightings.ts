import { readShelf } from "../adapters/wire/cassette/shelf.ts";
import { pathOf } from "../adapters/wire/message.ts";
import type { CaseResult } from "../api/report.ts";
import type { Sighting } from "./hazards.ts";

export async function recordedSightings(folder: string, suite: string): Promise<Sighting[]> {
  const cassettes = [...(await readShelf(folder, suite)).values()];
  return cassettes
    .flatMap(({ takes }) => takes.flatMap(({ exchanges }) => exchanges))
    .flatMap(({ dependency, request: { method, url }, write, keyed = false, latencyMs, tool }) =>
      dependency === undefined ? [] : { dependency, method, path: pathOf(url), write, keyed, latencyMs, tool },
    );
}

/** Each write counts once, though it was delivered twice. Its latency is left out, since that doubled it. */
export function liveSightings(results: readonly CaseResult[]): Sighting[] {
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
