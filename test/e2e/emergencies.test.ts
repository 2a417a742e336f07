import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { api, eventually } from "./support/cluster.ts";
import { lightSuite, lightTemplate, servedLight } from "./support/light.ts";
import { openSite } from "./support/site.ts";

let site;
beforeAll(async () => {
  site = await openSite("emergencies", { values: { "relay.enabled": false } });
});
afterAll(() => site?.close());

const traffic = { propagation: "3s" };
const onlyServes = (customers, revision) =>
  eventually(`only ${revision} to answer`, async () => `${await customers.next(10)}` === revision);

describe.concurrent("on a bad night", () => {
  it("undo brings the last revision back with the sandbox down, it stays back, and a hotfix is forced", async () => {
    const light = await servedLight(site, "undo", { spec: { steps: [], traffic } });
    const customers = await light.customers(10);
    await light.release("2");
    const { stableRevision: bad, runCount } = await light.ended(2);
    const sandboxDown = lightSuite.replaceAll("${target}", "http://127.0.0.1:9");
    await api.patch(kinds.configMap, site.namespace, "undo-cases", { data: { "smoke.yaml": sandboxDown } });
    await eventually("the old pods to go", async () => (await light.replicasOf(light.stable)) === 0);

    expect(await site.smoke(["rollout", "undo", "undo"])).toMatchObject({ code: 0 });
    await onlyServes(customers, light.stable);
    await light.release("2", undefined, { progressDeadline: "9m" });
    await eventually("the undone pods to go", async () => (await light.replicasOf(bad)) === 0);
    expect(await light.status()).toMatchObject({
      phase: "RolledBack",
      stableRevision: light.stable,
      failedRevision: bad,
      runCount,
    });

    await light.release("3");
    const { failedRevision: hotfix } = await light.ended(4);
    expect(await site.smoke(["rollout", "promote", "undo", "--full", "--reason", "sandbox down"])).toMatchObject({
      code: 0,
    });
    await onlyServes(customers, hotfix);
    await customers.stop();
    expect(await light.status()).toMatchObject({ phase: "Healthy", runCount: runCount + 1 });
    expect((await light.status()).history[0]).toMatchObject({
      bypass: { by: "force", reason: "sandbox down" },
      changes: ["variable VERSION of agent"],
    });
    expect(customers.failures()).toEqual([]);
    await light.remove();
  });

  it("a fix takes all the traffic from a dead stable, and keeps it through a run with no verdict", async () => {
    const light = await servedLight(site, "dead", { spec: { steps: [{ weight: 5, hold: "1h" }], traffic } });
    const customers = await light.customers(10);
    await light.control(light.stable, { healthy: "false" });
    await light.until("stable to be down", ({ phase }) => phase === "Degraded");
    await light.release("2", "pass,hang,pass");
    const { candidateRevision: fix, weight, run } = await light.hanging(2);
    expect(weight).toBe(100);
    await onlyServes(customers, fix);
    const since = Date.now();

    await api.delete(kinds.job, site.namespace, run.job);
    expect((await light.until("a pause", ({ phase }) => phase === "Paused")).weight).toBe(100);
    expect(await site.smoke(["rollout", "retry", "dead"])).toMatchObject({ code: 0 });
    expect(await light.ended(2)).toMatchObject({ phase: "Healthy", stableRevision: fix });
    await customers.next(30).finally(customers.stop);
    expect(customers.failures().filter(({ sentAt }) => sentAt > since)).toEqual([]);
    await light.remove();
  });

  it("a port that somebody added to the stable Service holds no release back, and stays", async () => {
    const light = await servedLight(site, "port", { spec: { steps: [], traffic } });
    const customers = await light.customers(10);
    const added = { name: "admin", port: 81, targetPort: 8081, protocol: "TCP" };
    await api.patch(kinds.service, site.namespace, "port-stable", [{ op: "add", path: "/spec/ports/0", value: added }]);
    await light.release("2");
    const { phase, stableRevision, history } = await light.ended(2);
    expect([phase, stableRevision]).toEqual(["Healthy", history[0].revision]);
    expect(await customers.next(40).finally(customers.stop)).toEqual([stableRevision]);
    expect((await api.get(kinds.service, site.namespace, "port-stable")).spec.ports).toContainEqual(added);
    expect(customers.failures()).toEqual([]);
    await light.remove();
  });

  it("a resource that is orphaned and applied again takes its objects back, and can restart them", async () => {
    const light = await servedLight(site, "orphan", { ownRoute: true });
    const customers = await light.customers(10);
    const pods = async () => (await light.podsOf(light.stable)).map(({ metadata }) => metadata.uid);
    const [before, { spec }] = [await pods(), await api.get(kinds.rollout, site.namespace, "orphan")];
    expect(spec.template).toEqual(lightTemplate("orphan", "1"));
    await site.kubectl(["delete", "smokerollout", "orphan", "--cascade=orphan"]);
    const { metadata } = await api.create(kinds.rollout, site.namespace, { metadata: { name: "orphan" }, spec });

    const status = await light.until("health", ({ phase }) => phase === "Healthy");
    expect(status).toMatchObject({ stableRevision: light.stable, runCount: 0 });
    await eventually("everything to be taken back", async () => {
      const objects = await Promise.all(
        [kinds.deployment, kinds.service, kinds.configMap, kinds.route].map((kind) => light.owned(kind)),
      );
      return objects.flat().every((each) => each.metadata.ownerReferences?.[0].uid === metadata.uid);
    });
    expect(await pods()).toEqual(before);

    expect(await site.smoke(["rollout", "restart", "orphan"])).toMatchObject({ code: 0 });
    expect((await pods()).map((uid) => before.includes(uid))).toEqual([false]);
    await customers.next(40).finally(customers.stop);
    expect(customers.failures()).toEqual([]);
    await light.remove();
  });
});
