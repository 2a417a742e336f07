import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, it } from "vitest";
import { parse } from "yaml";
import { labels } from "../../src/api/resource/names.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { api, eventually, gateway, waitFor } from "./support/cluster.ts";
import { rolloutIn } from "./support/rollout.ts";
import { sampleManifest, withVariables } from "./support/sample.ts";
import { asksFor, openShop, privateWord, type Shop } from "./support/shop.ts";

let shop: Shop;

/** The sample agent's pod, running the tool service. */
function toolPod(app: string, env: Record<string, string> = {}) {
  const { template } = sampleManifest("rollout.yaml")[0].spec;
  const [container] = template.spec.containers;
  const program = readFileSync(new URL("support/tool-service.cjs", import.meta.url), "utf8");
  Object.assign(container, { command: ["node", "-e", program], args: [], env: withVariables(container.env, env) });
  return { ...template, metadata: { labels: { app } } };
}

function toolService(name: string, env?: Record<string, string>) {
  const selector = { app: name };
  const spec = { selector: { matchLabels: selector }, template: toolPod(name, env) };
  return [
    { apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec },
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name },
      spec: { selector, ports: [{ port: 80, targetPort: 8080 }] },
    },
  ];
}

beforeAll(async () => {
  shop = await openShop("rules");
  await shop.apply(...toolService("traced"), ...toolService("untraced", { OTEL_TRACES_EXPORTER: "none" }));
  await waitFor("Available", ["-n", shop.namespace, "deployment/traced", "deployment/untraced"]);
});

afterAll(() => shop?.close());

/** A step that no test outlasts, so that only harm ends it. */
const untilHarm = { steps: [{ weight: 50, hold: "10m" }] };

const refunds = {
  ...{ url: "${env.PAYMENTS_URL}/refunds?since=${since}", headers: { authorization: "Bearer ${env.PAYMENTS_KEY}" } },
  ...{ records: "$.data", next: "$.next", subject: "$.order", interval: "1s", settle: "3s" },
};
const withLedger = { live: { ledgers: { refunds } } };
const customersData = new RegExp(`${privateWord}|ord_\\w|re_[0-9a-f]{12}`);

/** All that an operator can read of a rollout. */
async function writtenOf(name: string) {
  const parts = await Promise.all([
    shop.kubectl(["get", `smokerollout/${name}`, "-o=json"]),
    shop.kubectl(["get", "events", `--field-selector=involvedObject.name=${name}`, "-o=json"]),
    shop.kubectl(["logs", "-l", `${labels.watch},${labels.owner}=${name}`, "--tail=-1"]),
    shop.controllerLog(),
  ]);
  return parts.join();
}

describe.concurrent("with rules, and customers calling throughout", () => {
  it("rolls back at the first customer who gets another's order refunded, and by the third above the limit", async ({
    expect,
    onTestFinished,
  }) => {
    const route = { parentRefs: [gateway], hostnames: [`policy.${shop.namespace}.test`] };
    const traffic = { route, affinity: { header: "x-stamp" }, propagation: "0s", drain: "2s" };
    const agent = await shop.serve("policy", { spec: { traffic, steps: [{ weight: 1, hold: "10m" }] } });
    let served = 0;
    onTestFinished(agent.customers((order) => asksFor("20.00")(order, served++), 4));

    /** Just this many customers ask the candidate for a refund, once stable has served `record` others. */
    async function harm(attempt: number, count: number, record: number, ownerOf: (customer: string) => string) {
      const { candidateRevision } = await agent.waitingAt(attempt, 1);
      const before = served;
      await eventually("stable's record", () => served >= before + record);
      const pinned = { "x-stamp": candidateRevision };
      await eventually(
        "the pin",
        async () => (await agent.say("test_pin", "Hello.", pinned)).revision === candidateRevision,
      );
      for (let index = 0; index < count; index++) {
        const customer = `cus_${privateWord}_${attempt}_${index}`;
        const { id } = await shop.payments("/orders", { total: 20_000, customer: ownerOf(customer) });
        const { body } = await agent.say(customer, `Please refund 80.00 of order ${id}. I confirm.`, pinned);
        expect(body).toContain("I have refunded");
      }
      return (await agent.ended(attempt)).history[0];
    }

    await agent.release({ AGENT_RELEASE: "trusts-any-order" });
    expect(await harm(2, 1, 0, (customer) => `${customer}_neighbour`)).toMatchObject({
      outcome: "RolledBack",
      failure: { reason: "LiveFinding", message: expect.stringContaining('issue_refund broke its rule "own-order"') },
    });
    expect(await writtenOf("policy")).not.toMatch(customersData);

    await agent.release({ AGENT_RELEASE: "overpays-large-refunds" });
    expect(await harm(3, 3, 100, (customer) => customer)).toMatchObject({
      outcome: "RolledBack",
      failure: { reason: "LiveRegression", message: expect.stringMatching(/^3 of .* a call above its limit/) },
    });
  });

  it.for([
    ["that service's spans", "traced", {}, /several writes in one call/],
    ["the live ledger, where it has no spans", "untraced", withLedger, /more records .* live ledger refunds/],
  ] as const)(
    "rolls back a release that makes a tool service retry, by %s",
    async ([, service, suite, message], { expect, onTestFinished }) => {
      const env = { PAYMENTS_URL: `http://${service}` };
      const agent = await shop.serve(`via-${service}`, { spec: untilHarm, env, suite });
      onTestFinished(agent.customers(asksFor("20.00"), 2));
      await agent.release({ PAYMENTS_URL: `http://${service}/impatient` });
      const [attempt] = (await agent.ended(2)).history;
      expect(attempt).toMatchObject({ outcome: "RolledBack", failure: { message: expect.stringMatching(message) } });
      expect(await writtenOf(agent.name)).not.toMatch(customersData);
    },
  );

  it("judges a tool service that is a rollout itself", async ({ expect, onTestFinished }) => {
    const suite = {
      ...{ version: 1, name: "tools", traces: { quiet: "2s" }, vars: { customer: "test_a" } },
      ...{ testAccounts: { customer: "^test_" }, tools: { issue_refund: { sideEffect: true, subject: "$.order_id" } } },
      // A traced request, so that the candidate is known by its spans whatever the other tests' runs send to the relay.
      cases: [{ name: "reaches payments", probe: { url: "${target}/account" }, expect: { status: 401 } }],
    };
    const data = { "smoke.yaml": JSON.stringify(suite) };
    await api.create(kinds.configMap, shop.namespace, { metadata: { name: "tools-cases" }, data });
    await api.create(kinds.rollout, shop.namespace, {
      metadata: { name: "tools" },
      spec: {
        ...{ service: { targetPort: 8080 }, template: toolPod("tools"), debounce: "0s", watch: {} },
        ...{ steps: [{ weight: 100, hold: "10m" }], traffic: { propagation: "0s", drain: "2s" } },
        smoke: { suite: { configMap: "tools-cases" }, resources: {} },
      },
    });
    const tools = rolloutIn(shop.namespace, "tools");
    expect((await tools.ended(1)).phase).toBe("Healthy");
    const agent = await shop.serve("caller", { env: { PAYMENTS_URL: "http://tools" } });
    onTestFinished(agent.customers(asksFor("20.00"), 3));

    const template = toolPod("tools", { RETRIES: "1" });
    // Until it is ready only stable serves, which gives stable its record.
    template.spec.containers[0].readinessProbe.initialDelaySeconds = 30;
    await tools.patch({ spec: { template } });
    const { history, live } = await tools.ended(2);
    expect(history[0]).toMatchObject({
      outcome: "RolledBack",
      failure: { reason: "LiveRegression", message: expect.stringContaining("several writes in one call") },
    });
    expect(live.stable.tools.issue_refund).toBeGreaterThan(0);
  });

  it("promotes a good release with all of it on, while a back office writes to the same ledger", async ({
    expect,
    onTestFinished,
  }) => {
    const { tools, fixtures, ledgers, cases } = parse(sampleManifest("suite.yaml")[0].data["smoke.yaml"]);
    for (const [name, tool] of Object.entries<{ critical?: boolean }>(tools)) tool.critical = name === "issue_refund";
    for (const ledger of Object.values<{ settle: string }>(ledgers)) ledger.settle = "1s";
    const suite = {
      ...withLedger,
      tools,
      fixtures,
      ledgers,
      cases: [
        {
          ...cases.find(({ name }) => name === "refund-once"),
          expect: { tools: { issue_refund: 1 }, ledgers: { refunds: 1 } },
        },
      ],
    };
    const refund = (order: string) => shop.payments("/refunds", { order, amount: 100 });
    const agent = await shop.serve("good", { env: { PAYMENTS_URL: "http://traced" }, suite });
    onTestFinished(agent.customers(asksFor("20.00"), 2));
    const backOffice = setInterval(() => {
      const made = shop.payments("/orders", { total: 5000, customer: "cus_by_phone" });
      made.then(({ id }) => Promise.all([refund(id), refund(id)])).catch(() => {});
    }, 1000);
    onTestFinished(() => clearInterval(backOffice));

    await agent.release({ BUILD: "2" });
    const { history, live } = await agent.ended(2);
    expect(history[0]).toMatchObject({ outcome: "Promoted", watch: { harmed: 0, possiblyHarmed: 0 } });
    expect(live.candidate.signals.toolUse).toBeGreaterThanOrEqual(10);
  });
});
