import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { api, eventually } from "./support/cluster.ts";
import { servedLight } from "./support/light.ts";
import { conditionOf } from "./support/rollout.ts";
import { openSite } from "./support/site.ts";

let site;
beforeAll(async () => {
  site = await openSite("rollouts", { values: { "relay.enabled": false } });
});
afterAll(() => site?.close());

const approval = { steps: [{ weight: 50, approval: true }] };
const outcomes = ({ history }) => history.map(({ outcome }) => outcome).reverse();
const stepsRun = (attempt) => attempt.runs.map(({ step }) => step);

describe.concurrent("a rollout that is disturbed", () => {
  it("returns traffic to stable for each newer revision, starts that from the top, and fails no request", async () => {
    const light = await servedLight(site, "edits", {
      spec: { ...approval, historyLimit: 3, traffic: { propagation: "3s" } },
    });
    const customers = await light.customers(10);
    await light.release("2");
    const second = await light.waitingAt(2, 1);
    await eventually("a customer to reach it", () => customers.servedBy(second.candidateRevision));

    await light.release("3", "hang,pass");
    const third = await light.hanging(3);
    expect(third).toMatchObject({ step: 0, weight: 0 });
    expect(await light.weights()).toEqual([100, 0]);
    expect(await customers.next(20)).toEqual([light.stable]);

    await light.release("1");
    const back = await light.until("rest", ({ phase }) => phase === "Healthy");
    expect(back.stableRevision).toBe(light.stable);
    expect(outcomes(back)).toEqual(["Promoted", "Superseded", "Superseded"]);

    await api.patch(kinds.configMap, site.namespace, "edits-prompt", { data: { "prompt.txt": "Be brief." } });
    const fourth = await light.waitingAt(4, 1);
    await eventually("a customer to reach it", () => customers.servedBy(fourth.candidateRevision));
    const prompts = (revision) =>
      new Set(
        customers.answers.filter((answer) => answer.revision === revision).map(({ body }) => JSON.parse(body).prompt),
      );
    expect(prompts(light.stable)).toEqual(new Set(["Be kind."]));
    expect(prompts(fourth.candidateRevision)).toEqual(new Set(["Be brief."]));
    await customers.stop();
    expect(customers.failures()).toEqual([]);
    await light.remove();
  });

  it("obeys an abort that comes with a promote, ships the fix that follows, and keeps only its history", async () => {
    const light = await servedLight(site, "orders", {
      spec: { ...approval, historyLimit: 1, traffic: { drain: "0s" } },
    });
    await light.release("2");
    expect((await light.waitingAt(2, 1)).phase).toBe("Paused");
    await light.order("promote", "abort");
    const aborted = await light.ended(2);
    expect(aborted.history[0]).toMatchObject({ step: 1, outcome: "RolledBack", failure: { reason: "Aborted" } });
    await site.kubectl(["wait", "--for=condition=Stalled", "smokerollout/orders"]);

    // Both orders are still on the resource, and mean nothing to the next attempt.
    await light.release("3");
    await light.waitingAt(3, 1);
    await light.order("promote");
    await site.kubectl(["wait", "--for=condition=Ready", "smokerollout/orders", "--timeout=150s"]);
    const { history, stableRevision } = await light.status();
    expect(history.map(stepsRun)).toEqual([[0, 1, 2]]);

    const names = async (kind) => (await light.owned(kind)).map(({ metadata }) => metadata.name).sort();
    await eventually("old revisions to go", async () => (await names(kinds.service)).length === 3);
    await eventually("old copies to go", async () => (await names(kinds.configMap)).length === 3);
    expect(await names(kinds.deployment)).toEqual([`orders-${stableRevision}`]);
    expect(await names(kinds.job)).toEqual(history[0].runs.map(({ job }) => job));
    const events = await api.list(kinds.event, site.namespace, { fieldSelector: "involvedObject.name=orders" });
    expect(events.items.map(({ reason }) => reason)).toEqual(
      expect.arrayContaining(["Started", "StepPassed", "WeightRaised", "RolledBack", "Promoted"]),
    );

    await light.remove();
    await eventually("nothing to be left", async () => {
      const left = await Promise.all(
        [kinds.deployment, kinds.service, kinds.configMap, kinds.job, kinds.pod].map(names),
      );
      return left.flat().length === 0;
    });
  });

  it("rolls back a candidate that crash-loops", async () => {
    const light = await servedLight(site, "crash");
    await light.release("2", "crash");
    const status = await light.ended(2);
    expect(status).toMatchObject({ phase: "RolledBack", message: expect.stringContaining("keeps crashing") });
    expect(status.history[0].runs).toEqual([]);
    await light.remove();
  });

  it("rolls back one that dies after taking over from a dead stable, says Degraded, and ships a fix", async () => {
    const light = await servedLight(site, "hold", { spec: { steps: [{ weight: 50, hold: "1h" }] } });
    await light.release("2", "pass,pass,hang");
    const { candidateRevision } = await light.waitingAt(2, 1);
    await light.control(light.stable, { healthy: "false" });
    await light.until("stable to be down", ({ readyReplicas }) => readyReplicas === 1);
    // It takes over and is tested again. That run is held, or it might find the fault before the kubelet does.
    await light.hanging(2);
    await light.control(candidateRevision, { healthy: "false" });

    const status = await light.ended(2);
    expect(status.phase).toBe("Degraded");
    expect(status.message).toMatch(/none of its pods is ready any more.*stable \(\w+\) has no ready pod/);
    expect(await light.weights()).toEqual([100, 0]);

    await light.release("3", "pass", { steps: [] });
    const fixed = await light.ended(3);
    expect(fixed.phase).toBe("Healthy");
    expect(conditionOf(fixed, "Stalled").status).toBe("False");
    await light.remove();
  });

  it("follows an autoscaler with no restart, and keeps a failed revision down", async () => {
    const light = await servedLight(site, "scaled", { spec: approval });
    await light.release("2");
    const before = await light.waitingAt(2, 1);
    const candidate = before.candidateRevision;
    const [stablePod] = await light.podsOf(light.stable);
    const scaleTargetRef = { apiVersion: "smokegate.dev/v1alpha1", kind: "SmokeRollout", name: "scaled" };
    const autoscaler = { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name: "scaled" } };
    await site.apply({ ...autoscaler, spec: { scaleTargetRef, minReplicas: 3, maxReplicas: 4 } });
    const after = await light.until("five pods", ({ readyReplicas }) => readyReplicas === 5);
    expect([await light.replicasOf(light.stable), await light.replicasOf(candidate)]).toEqual([3, 2]);
    expect(after.history).toEqual(before.history);
    expect((await api.list(kinds.pod, site.namespace, { labelSelector: after.selector })).items).toHaveLength(5);

    await light.order("abort");
    await eventually("the candidate to go", async () => (await light.replicasOf(candidate)) === 0);
    await site.kubectl(["scale", "smokerollout/scaled", "--replicas=4"]);
    await eventually("stable to grow", async () => (await light.replicasOf(light.stable)) === 4);
    expect(await light.replicasOf(candidate)).toBe(0);
    expect(await light.status()).toMatchObject({ phase: "RolledBack", runCount: before.runCount });
    expect((await light.podsOf(light.stable)).map(({ metadata }) => metadata.uid)).toContain(stablePod.metadata.uid);
    await light.remove();
  });

  it("switches one Service in blue/green, and ends a failed candidate's pods at once", async () => {
    const light = await servedLight(site, "green", { blueGreen: true, spec: { traffic: { drain: "1h" } } });
    await light.release("2", "hang");
    const { candidateRevision: candidate } = await light.hanging(2);
    expect(await light.selected("")).toBe(light.stable);
    await light.control(candidate, { release: "pass" });
    await light.until("the switch", ({ weight }) => weight === 100);
    await light.hanging(2);
    expect(await light.selected("")).toBe(candidate);
    await light.control(candidate, { release: "fail" });
    expect((await light.ended(2)).phase).toBe("RolledBack");
    expect(await light.selected("")).toBe(light.stable);
    await eventually("the candidate to go", async () => (await light.replicasOf(candidate)) === 0);

    await light.release("3");
    const { stableRevision, history } = await light.ended(3);
    expect(history[0]).toMatchObject({ outcome: "Promoted", revision: stableRevision });
    expect(await light.selected("")).toBe(stableRevision);
    expect(await light.replicasOf(light.stable)).toBe(1);
    expect(await light.selected("-canary")).toBeUndefined();
    await light.remove();
  });
});
