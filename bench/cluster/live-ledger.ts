import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { servedLight, watchedSuite } from "../../test/e2e/support/light.ts";
import { paymentsHeaders } from "../../test/e2e/support/payments.ts";
import { openShop } from "../../test/e2e/support/shop.ts";
import { turn } from "../../test/support/live.ts";
import { otlpJson } from "../../test/support/spans.ts";
import { type Figure, repeat } from "../figure.ts";
import { reachRelay, secondsToCut } from "./live.ts";
import { record } from "./watch.ts";

const rounds = Number(process.env.BENCH_ROUNDS ?? 5);
const [interval, quiet] = [5, 2];

const refunds = {
  url: "http://payments/refunds?since=${since}",
  headers: paymentsHeaders,
  records: "$.data",
  subject: "$.order",
};
const suite = JSON.stringify({
  ...JSON.parse(watchedSuite),
  traces: { quiet: `${quiet}s` },
  tools: { refund: { sideEffect: true, subject: "$.order", ledger: "refunds" } },
  live: { ledgers: { refunds: { ...refunds, interval: `${interval}s` } } },
});

/** The bench makes the two refunds and sends the one call's spans itself, so that it knows when they left. */
export async function measure(): Promise<Figure[]> {
  const shop = await openShop("ledger");
  const stop = new AbortController();
  try {
    const host = await reachRelay(shop);
    const light = await servedLight(shop, "agent", { suite, spec: { watch: {}, traffic: { drain: "1s" } } });
    const routes = record(kinds.route, shop.namespace, stop.signal);

    const samples = await repeat(rounds, async (index) => {
      await light.release(`${index + 2}`);
      const { candidateRevision } = await light.waitingAt(index + 2, 1);
      // Each round meets the watch at another point between its readings.
      await sleep((index * interval * 1000) / rounds);
      const { id: order } = await shop.payments("/orders", { total: 5000 });
      for (const amount of [100, 100]) await shop.payments("/refunds", { order, amount });
      const resource = { "smokegate.rollout": `${shop.namespace}/agent`, "smokegate.revision": candidateRevision };
      const spans = turn({ at: Date.now() - 900, calls: [{ args: { order } }] }).map((span) => ({ ...span, resource }));
      return secondsToCut(light, index + 2, routes, host, () => otlpJson(spans));
    });
    const name = `A turn with a surplus record is exported → the route is patched, at an interval of ${interval} s and a quiet of ${quiet} s`;
    return [{ name, samples, unit: "s", atMost: interval + quiet + 1 }];
  } finally {
    stop.abort();
    await shop.close();
  }
}
