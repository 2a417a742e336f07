import { expect, it } from "vitest";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { setting } from "./support/cluster.ts";
import { startController } from "./support/controller.ts";
import { servedLight, watchedSuite } from "./support/light.ts";
import { installChart, openSite } from "./support/site.ts";

it.concurrent("carries on a rollout that 94255ee began, with the same pods, revisions and run", async ({
  onTestFinished,
}) => {
  const site = await openSite("upgrade", { chart: false });
  const released = startController(
    site.namespace,
    "released",
    {},
    [],
    `${setting("SMOKEGATE_RELEASED")}/94255ee/dist/smoke.js`,
  );
  onTestFinished(() => released.kill().then(site.close));
  const light = await servedLight(site, "agent", { spec: { traffic: { propagation: "3s", drain: "5m" } } });
  const customers = await light.customers(10);
  await light.release("2", "pass,hang,pass");
  const { candidateRevision, run, weight } = await light.hanging(2);
  expect(weight).toBe(50);
  const pods = async () =>
    (await Promise.all([light.stable, candidateRevision].map(light.podsOf)))
      .flat()
      .map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].restartCount]);
  const before = await pods();

  released.child.kill("SIGTERM");
  await released.exited;
  const upgraded = startController(site.namespace, "upgraded");
  onTestFinished(() => upgraded.kill());
  await light.until("the new controller's first write", ({ routed }) => routed);
  await light.control(candidateRevision, { release: "pass" });

  const { phase, stableRevision, history } = await light.ended(2);
  expect([phase, stableRevision, history.length]).toEqual(["Healthy", candidateRevision, 2]);
  expect(history[0].runs.map(({ step, verdict }) => `${step} ${verdict}`)).toEqual([
    "0 passed",
    "1 passed",
    "2 passed",
  ]);
  expect(history[0].runs[1].job).toBe(run.job);
  expect(await light.owned(kinds.deployment)).toHaveLength(2);

  await light.intervene({ order: "undo" });
  expect((await light.ended(3)).stableRevision).toBe(light.stable);
  expect(await pods()).toEqual(before);
  await customers.next(30).finally(customers.stop);
  expect(customers.failures()).toEqual([]);
});

it.concurrent("carries on a rollout that 6355798 is watching, with the same pods, and bakes it", async ({
  onTestFinished,
}) => {
  const site = await openSite("watched-upgrade", { chart: false });
  onTestFinished(site.close);
  const released = { root: `${setting("SMOKEGATE_RELEASED")}/6355798/`, image: setting("SMOKEGATE_RELEASED_IMAGE") };
  await installChart(site.namespace, {}, released);
  const spec = { watch: { minConversations: 2 }, steps: [{ weight: 50, approval: true }], traffic: { drain: "5m" } };
  const light = await servedLight(site, "agent", { suite: watchedSuite, spec });
  const customers = await light.customers(5);
  await light.release("2");
  await light.waitingAt(2, 1);
  const { candidateRevision } = await light.until("its watch", ({ live }) => live?.candidate.conversations);
  const pods = async () =>
    (await Promise.all([light.stable, candidateRevision].map(light.podsOf)))
      .flat()
      .map(({ metadata, status }) => [metadata.uid, status.containerStatuses[0].restartCount]);
  const before = await pods();

  await installChart(site.namespace);
  await light.until("a new watch", ({ record, watch }) => record && !watch.downSince);
  await light.order("promote");
  const { phase, stableRevision, history, bake } = await light.ended(2);
  expect([phase, stableRevision, history.length, bake?.replaces]).toEqual([
    "Healthy",
    candidateRevision,
    2,
    light.stable,
  ]);

  await light.control(candidateRevision, { checks: "harm" });
  expect((await light.ended(3)).stableRevision).toBe(light.stable);
  expect(await pods()).toEqual(before);
  await customers.stop();
  expect(customers.failures()).toEqual([]);
});
