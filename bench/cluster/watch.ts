import { setTimeout as sleep } from "node:timers/promises";
import { labels, runnerContainer } from "../../src/api/resource/names.ts";
import { type Kind, kinds, pathOf } from "../../src/kubernetes/kinds.ts";
import { api, eventually } from "../../test/e2e/support/cluster.ts";

type Json = ReturnType<typeof JSON.parse>;

/** Keeps each version of each object of a kind, with the time at which its watch delivered it. */
export function record(kind: Kind, namespace: string, signal: AbortSignal) {
  const versions: { at: number; object: Json }[] = [];
  void (async () => {
    while (!signal.aborted) {
      try {
        for await (const line of api.lines(pathOf(kind, namespace), { watch: "true" }, signal)) {
          const { type, object } = JSON.parse(line);
          if (type !== "ERROR") versions.push({ at: Date.now(), object });
        }
      } catch {
        await sleep(200);
      }
    }
  })();
  return {
    versions,
    /** When an object was first seen like this, at or after `since`. */
    async when(what: string, holds: (object: Json) => unknown, since = 0) {
      return (await eventually(what, () => versions.find(({ at, object }) => at >= since && holds(object)))).at;
    },
  };
}

export const canaryWeight = (route: Json): number => route.spec.rules[0].backendRefs[1].weight;

/** When the Job's runner printed its first finding, by the container runtime's own time stamp. */
export async function findingPrintedAt(namespace: string, job: string): Promise<number> {
  const [pod] = (await api.list(kinds.pod, namespace, { labelSelector: `${labels.run}=${job}` })).items;
  const path = pathOf(kinds.pod, namespace, pod!.metadata.name, "log");
  for await (const line of api.lines(
    path,
    { container: runnerContainer, timestamps: "true" },
    AbortSignal.timeout(15_000),
  )) {
    if (line.includes('"event":"finding"')) return Date.parse(line.split(" ")[0]!);
  }
  throw new Error(`${job} printed no finding`);
}
