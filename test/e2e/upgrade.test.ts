import { expect, it } from "vitest";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { setting } from "./support/cluster.ts";
import { startController } from "./support/controller.ts";
import { servedLight } from "./support/light.ts";
import { openSite } from "./support/site.ts";

it("carries on a rollout that the last release began, with the same pods, revisions and run", async ({
  onTestFinished,
}) => {
  const site = await openSite("upgrade", { chart: false });
  const released = startController(
    site.namespace,
    "released",
    {},
    [],
    `${setting("SMOKEGATE_RELEASED")}/dist/smoke.js`,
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
