import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { eventually, gateway } from "../../test/e2e/support/cluster.ts";
import { throughGateway } from "../../test/e2e/support/customers.ts";
import { servedLight, watchedSuite } from "../../test/e2e/support/light.ts";
import { openSite, type Site } from "../../test/e2e/support/site.ts";
import { otlpJson, span, toolSpan } from "../../test/support/spans.ts";
import { type Figure, repeat } from "../figure.ts";
import { canaryWeight, record } from "./watch.ts";

const rounds = Number(process.env.BENCH_ROUNDS ?? 7);

/** The bench sends a revision's spans itself, so that it knows when they left. */
export function refundedTwice(resource: Record<string, string>) {
  const common = { traceId: randomBytes(16).toString("hex"), resource };
  const at = (from: number, to: number) => ({ ...common, startMs: Date.now() - from, endMs: Date.now() - to });
  const attributes = { "gen_ai.tool.call.arguments": '{"order":"ord_1"}', "gen_ai.tool.call.result": '{"id":"re_1"}' };
  return otlpJson([
    toolSpan("first", "turn", "refund", { ...at(90, 60), attributes }),
    toolSpan("second", "turn", "refund", { ...at(50, 20), attributes }),
    span("turn", undefined, { ...at(100, 10), attributes: { "gen_ai.operation.name": "invoke_agent" } }),
  ]);
}

/** Routes the relay through the gateway, and gives its host. */
export async function reachRelay(site: Site) {
  const host = `relay.${site.namespace}.test`;
  const rules = [{ backendRefs: [{ name: "smokegate-relay", port: 4318 }] }];
  await site.apply({
    ...{ apiVersion: "gateway.networking.k8s.io/v1", kind: "HTTPRoute", metadata: { name: "relay" } },
    spec: { parentRefs: [gateway], hostnames: [host], rules },
  });
  await eventually("the relay", async () => (await throughGateway({ host, path: "/healthz" })).status === 200);
  return host;
}

/** Sends the relay an export that must fail this attempt, and gives the time until the route is patched. */
export async function secondsToCut(light, attempt: number, routes: ReturnType<typeof record>, host: string, body) {
  const { sentAt } = await throughGateway({ host, path: "/v1/traces", body });
  const isCut = (route) => route.metadata.name === light.name && canaryWeight(route) === 0;
  const patched = await routes.when("the cut", isCut, sentAt);
  const { failure } = (await light.ended(attempt)).history[0]!;
  if (failure?.reason !== "LiveFinding") throw new Error(`it was rolled back for another reason: ${failure?.message}`);
  return (patched - sentAt) / 1000;
}

export async function measure(): Promise<Figure[]> {
  const site = await openSite("live");
  const stop = new AbortController();
  try {
    const host = await reachRelay(site);
    const light = await servedLight(site, "agent", {
      suite: watchedSuite,
      spec: { watch: {}, traffic: { drain: "1s" } },
    });
    const routes = record(kinds.route, site.namespace, stop.signal);

    const samples = await repeat(rounds, async (index) => {
      await light.release(`${index + 2}`);
      const { candidateRevision } = await light.waitingAt(index + 2, 1);
      // Each round meets the watch at another point between its ticks.
      await sleep(1000 + index * 7);
      const resource = { "smokegate.rollout": `${site.namespace}/agent`, "smokegate.revision": candidateRevision };
      return secondsToCut(light, index + 2, routes, host, () => refundedTwice(resource));
    });
    return [
      { name: "A duplicate's span is sent to the relay → the route is patched", samples, unit: "s", atMost: 0.5 },
    ];
  } finally {
    stop.abort();
    await site.close();
  }
}
