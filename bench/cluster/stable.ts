import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { chatIn, withChat } from "../../test/e2e/support/chat.ts";
import { throughGateway } from "../../test/e2e/support/customers.ts";
import { servedLight, watchedSuite } from "../../test/e2e/support/light.ts";
import { openSite } from "../../test/e2e/support/site.ts";
import { type Figure, repeat } from "../figure.ts";
import { reachRelay, refundedTwice } from "./live.ts";
import { record } from "./watch.ts";

const rounds = Number(process.env.BENCH_ROUNDS ?? 5);
const restMinutes = 2;

/** Rollouts with no release under way: what they write, and how soon a duplicate is told. */
export async function measure(): Promise<Figure[]> {
  const site = await openSite("stable", withChat);
  const stop = new AbortController();
  try {
    const host = await reachRelay(site);
    const options = { suite: watchedSuite, spec: { watch: {} } };
    const [chat, lights] = await Promise.all([
      chatIn(site),
      Promise.all(
        Array.from({ length: Math.max(2, rounds) }, (_, index) => servedLight(site, `agent${index}`, options)),
      ),
    ]);
    for (const light of lights) await light.until("its watch", ({ watch, record }) => record && !watch?.downSince);

    const [busy, idle] = lights;
    const customers = await busy!.customers(4);
    await busy!.until("a record", ({ record }) => record?.parts.length);
    const watches = [
      kinds.rollout,
      kinds.deployment,
      kinds.service,
      kinds.configMap,
      kinds.job,
      kinds.route,
      kinds.event,
    ].map((kind) => record(kind, site.namespace, stop.signal));
    // A watch begins by listing what is there.
    await sleep(5000);
    const from = Date.now();
    await sleep(restMinutes * 60_000);
    const writesTo = (name: string) =>
      watches
        .flatMap(({ versions }) => versions)
        .filter(({ at, object }) => at >= from && object.metadata.name.startsWith(name)).length / restMinutes;
    const writes = [writesTo(busy!.name), writesTo(idle!.name)];
    await customers.stop();

    const samples = await repeat(rounds, async (index) => {
      const { name, stable } = lights[index]!;
      const resource = { "smokegate.rollout": `${site.namespace}/${name}`, "smokegate.revision": stable };
      const { sentAt } = await throughGateway({ host, path: "/v1/traces", body: () => refundedTwice(resource) });
      return ((await chat.told(name, "StableFailing")).at - sentAt) / 1000;
    });
    return [
      {
        name: "The span of stable's first duplicate is sent to the relay → the notification",
        samples,
        unit: "s",
        atMost: 1,
      },
      { name: "Writes in a minute for a watched rollout at rest, under traffic", samples: [writes[0]!], atMost: 1 },
      { name: "The same with no traffic", samples: [writes[1]!], atMost: 0 },
    ];
  } finally {
    stop.abort();
    await site.close();
  }
}
