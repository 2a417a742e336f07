import { afterAll, beforeAll, describe, it } from "vitest";
import { labels } from "../../src/api/resource/names.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { sumOf } from "../../src/rollout/stable/record.ts";
import { chatIn, withChat } from "./support/chat.ts";
import { api, eventually } from "./support/cluster.ts";
import { lightTemplate, servedLight, watchedSuite } from "./support/light.ts";
import { asksFor, openShop, type Shop } from "./support/shop.ts";
import { openSite, type Site } from "./support/site.ts";

let site: Site;
/** Its payments service slows down, and its controller gets killed. */
let shop: Shop;
let chat: Awaited<ReturnType<typeof chatIn>>;

beforeAll(async () => {
  [site, shop] = await Promise.all([openSite("stable", withChat), openShop("bake")]);
  chat = await chatIn(site);
});
afterAll(() => Promise.all([site?.close(), shop?.close()]));

const recorded = ({ record }) => sumOf(record?.parts).conversations;
const watched = { suite: watchedSuite, spec: { watch: { minConversations: 1 }, steps: [] } };

describe.concurrent("after a promotion, with customers calling throughout", () => {
  it("undoes a release that retries once payments slows down, and puts back a stable that is then deleted", async ({
    expect,
    onTestFinished,
  }) => {
    const agent = await shop.serve("retries", { spec: { steps: [], watch: { minConversations: 1 } } });
    const { stableRevision: good } = await agent.status();
    const stop = agent.customers(asksFor("20.00"), 2);
    onTestFinished(stop);
    const before = recorded(await agent.until("a record", recorded));
    await agent.release({ AGENT_RELEASE: "retry-prompt", REFUND_TIMEOUT: "5s" });
    const promoted = await agent.ended(2);
    expect(promoted).toMatchObject({ phase: "Healthy", message: expect.stringContaining("baking until") });
    expect(await shop.smoke(["rollout", "status", "retries"])).toMatchObject({ code: 0 });

    await shop.kubectl(["delete", "pod", "-l", "app.kubernetes.io/component=controller", "--grace-period=1"]);
    await shop.payments("/settings", { refundLatency: "6s" }, "PUT");
    const undone = await agent.ended(3);
    await shop.payments("/settings", { refundLatency: "10ms" }, "PUT");
    expect(undone).toMatchObject({ stableRevision: good, failedRevision: promoted.stableRevision });
    expect(undone.history[1].undone.reason).toMatch(/issue_refund ran again.*trace/);
    expect(recorded(undone)).toBeGreaterThanOrEqual(before);
    expect(await shop.smoke(["rollout", "status", "retries"])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/record has \d+ conversations.*by an undo, since issue_refund ran again/s),
    });

    const [old] = await agent.podsOf(good);
    await shop.kubectl(["delete", "deployment,configmap", "-l", `${labels.revision}=${good}`]);
    await eventually("a new pod to answer", async () => {
      const isGone = !(await api.get(kinds.pod, shop.namespace, old.metadata.name));
      const { status, revision } = await agent.say("cus_late", "Hello.");
      return isGone && status === 200 && revision === good;
    });
  });

  it("raises the alarm for an outage in the bake and undoes nothing, and recovers with a new watch", async ({
    expect,
    onTestFinished,
  }) => {
    const light = await servedLight(site, "outage", watched);
    onTestFinished((await light.customers(5)).stop);
    await light.until("a record", recorded);
    await light.release("2");
    const { stableRevision } = await light.ended(2);
    await light.control(stableRevision, { checks: "expired" });
    expect(await chat.told("outage", "StableFailing")).toMatchObject({ revision: stableRevision, findings: [] });
    const failing = await light.status();
    expect(failing).toMatchObject({ phase: "Degraded", message: expect.stringContaining("ended in an error") });

    await light.control(stableRevision, { checks: "pass" });
    await site.kubectl(["delete", "pod", "-l", `${labels.watch}=${failing.watch.job}`, "--grace-period=1"]);
    await chat.told("outage", "Recovered");
    const status = await light.status();
    expect([status.phase, status.stableRevision, status.history.length]).toEqual(["Healthy", stableRevision, 2]);
    expect(recorded(status)).toBe(recorded(failing));
    expect((await chat.events("outage")).filter((event) => event !== "Promoted")).toEqual([
      "StableFailing",
      "Recovered",
    ]);
    await light.remove();
  });

  it("tells of a changed model's duplicates with no release under way, and lets the fix ship", async ({
    expect,
    onTestFinished,
  }) => {
    const light = await servedLight(site, "model", watched);
    onTestFinished((await light.customers(5)).stop);
    await light.until("a record", recorded);
    await light.control(light.stable, { checks: "harm" });
    const { text, reason } = await chat.told("model", "StableFailing");
    expect([text, reason]).toEqual([expect.stringMatching(/refund ran again.*trace/), "LiveFinding"]);
    expect((await site.smoke(["rollout", "history", "model"])).stdout).toContain("is failing: refund ran again");

    await light.release("2");
    expect(await site.smoke(["rollout", "status", "model", "--watch"])).toMatchObject({ code: 0 });
    await chat.told("model", "Recovered");
    await light.remove();
  });

  it("raises the alarm for a failed `smoke run --rollout`, and a scheduled run ends it though it is evicted once", async ({
    expect,
    onTestFinished,
  }) => {
    const light = await servedLight(site, "key", { spec: { smoke: { every: "1m", deadline: "1m" } } });
    onTestFinished((await light.customers(2)).stop);
    await light.control(light.stable, { checks: "expired" });
    expect(await site.smoke(["run", "--rollout", "key"])).toMatchObject({ code: 1 });
    expect(await chat.told("key", "StableFailing")).toMatchObject({ reason: "RunFailed" });

    await light.control(light.stable, { checks: "hang" });
    const { run } = await light.hanging(1);
    expect(run.purpose).toBe("schedule");
    await light.control(light.stable, { checks: "pass" });
    const [pod] = await light.owned(kinds.pod, `,${labels.run}=${run.job}`);
    const { name } = pod.metadata;
    await api.call("POST", `/api/v1/namespaces/${site.namespace}/pods/${name}/eviction`, {
      body: { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } },
    });
    await light.until("the run to count as spoilt", ({ stableRun }) => stableRun.reruns === 1);
    await chat.told("key", "Recovered");
    expect(await light.status()).toMatchObject({ phase: "Healthy", stableRun: { purpose: "schedule" } });
    await light.remove();
  });

  it("keeps the old pods when a restart finds a mistyped key, and takes a retry straight after an abort", async ({
    expect,
  }) => {
    const setKey = (CHECKS) =>
      site.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "key" }, stringData: { CHECKS } });
    await setKey("pass");
    const template = lightTemplate("typo", "1");
    Object.assign(template.spec.containers[0], { env: [], envFrom: [{ secretRef: { name: "key" } }] });
    const service = { targetPort: 8080, annotations: { "example.com/sticky": "true" } };
    const light = await servedLight(site, "typo", { spec: { template, service, traffic: { propagation: "5s" } } });
    const customers = await light.customers(10);
    const pods = async () => (await light.podsOf(light.stable)).map(({ metadata }) => metadata.uid);
    const before = await pods();
    const own = await api.get(kinds.service, site.namespace, `typo-${light.stable}`);
    expect(own.metadata.annotations).toMatchObject(service.annotations);

    await setKey("expired");
    expect(await site.smoke(["rollout", "restart", "typo"])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/stay, since a new one did not pass: check failed/),
    });
    await eventually("the new pod to go", async () => (await light.owned(kinds.deployment)).length === 1);
    expect(await pods()).toEqual(before);

    await light.release("2", "pass", { steps: [{ weight: 50, hold: "10m" }] });
    await light.waitingAt(2, 1);
    expect(await site.smoke(["rollout", "abort", "typo"])).toMatchObject({ code: 0 });
    expect(await site.smoke(["rollout", "retry", "typo"])).toMatchObject({ code: 0 });
    await customers.stop();
    expect(customers.failures()).toEqual([]);
    await light.remove();
  });
});
