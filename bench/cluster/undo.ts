import { setTimeout as sleep } from "node:timers/promises";
import { labels } from "../../src/api/resource/names.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { isReady } from "../../src/kubernetes/observe/pods.ts";
import { eventually } from "../../test/e2e/support/cluster.ts";
import { servedLight } from "../../test/e2e/support/light.ts";
import { openSite } from "../../test/e2e/support/site.ts";
import { type Figure, repeat } from "../figure.ts";
import { record } from "./watch.ts";

const rounds = Number(process.env.BENCH_ROUNDS ?? 5);
/** The gateway applies at most one change in 2 s, and has just had a promotion's. */
const gatewayRestMs = 4000;

/** From the order to the last request that the undone revision answers. */
export async function measure(): Promise<Figure[]> {
  const site = await openSite("undo");
  const stop = new AbortController();
  try {
    const light = await servedLight(site, "agent", { spec: { steps: [] } });
    const pods = record(kinds.pod, site.namespace, stop.signal);
    const customers = await light.customers(50);
    let version = 1;

    async function undo(isDraining: boolean) {
      const { history } = await light.status();
      await light.release(`${++version}`, "pass", { traffic: { drain: isDraining ? "5m" : "3s" } });
      const { stableRevision: bad } = await light.ended(history[0]!.number + 1);
      if (!isDraining)
        await eventually("the old pods to go", async () => (await light.podsOf(light.stable)).length === 0);
      await sleep(gatewayRestMs);
      const earlier = new Set(pods.versions.map(({ object }) => object.metadata.uid));
      const ordered = Date.now();
      await light.ended((await light.intervene({ order: "undo" })).attempt!);
      await eventually("only the old revision to answer", async () => `${await customers.next(100)}` === light.stable);
      const last = customers.answers.reduce(
        (latest, { revision, sentAt }) => (revision === bad ? Math.max(latest, sentAt) : latest),
        0,
      );
      const isNew = ({ metadata }) => metadata.labels[labels.revision] === light.stable && !earlier.has(metadata.uid);
      const startUp = isDraining
        ? 0
        : (await pods.when("a ready pod", (pod) => isNew(pod) && isReady(pod))) - (await pods.when("a pod", isNew));
      return { total: (last - ordered) / 1000, startUp: startUp / 1000 };
    }
    const cold = await repeat(rounds, () => undo(false));
    const draining = await repeat(rounds, () => undo(true));
    await customers.stop();

    return [
      { name: "Undo, with the old pods gone", samples: cold.map(({ total }) => total), unit: "s" },
      {
        name: "The same, beyond the pods' start-up",
        samples: cold.map(({ total, startUp }) => total - startUp),
        unit: "s",
        atMost: 3,
      },
      {
        name: "Undo, with the old pods still draining",
        samples: draining.map(({ total }) => total),
        unit: "s",
        atMost: 1,
      },
      {
        name: `Requests that failed meanwhile, of ${customers.answers.length}`,
        samples: [customers.failures().length],
        atMost: 0,
      },
    ];
  } finally {
    stop.abort();
    await site.close();
  }
}
