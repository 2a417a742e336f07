import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { largeRefundLine, retryLine } from "../../src/demo/releases/prompt-lines.ts";
import { eventually, waitFor } from "../e2e/support/cluster.ts";
import { throughGateway } from "../e2e/support/customers.ts";
import { reachPayments } from "../e2e/support/payments.ts";
import { shortTimings } from "../e2e/support/sample.ts";
import { openSite } from "../e2e/support/site.ts";
import { installHosted } from "./support.ts";

describe.concurrent.each(["argo", "flagger"] as const)("under %s, with customers calling", (host) => {
  let site;
  let agent;
  let payments;
  let customers;
  let served = 0;
  const harmed = async () => (await payments("/summary")).customersRefundedTwice;
  const inTurn = { concurrent: false };

  /** Every other one asks for a large refund. */
  async function visit(index: number) {
    const customer = `cus_${index}`;
    const { id } = await payments("/orders", { total: 20_000, customer });
    const message = `Please refund ${index % 2 ? "20.00" : "80.00"} of order ${id}. I confirm.`;
    const { status } = await throughGateway({
      ...{ host: `support-agent.${site.namespace}.test`, path: "/chat" },
      headers: { authorization: "Bearer sample-agent-token" },
      body: () => ({ conversation: customer, customer, message }),
    });
    if (status === 200) served++;
  }

  /** How the release ends, and each weight that it had before. */
  async function follow() {
    const weights = new Set<number>();
    const timer = setInterval(async () => weights.add(await agent.weight()), 250);
    const outcome = await agent.ended(300_000).finally(() => clearInterval(timer));
    if (outcome === "RolledBack") await eventually("stable to have all traffic", async () => !(await agent.weight()));
    return { outcome, weights: [...weights].filter((weight) => weight > 0 && weight < 100) };
  }

  /** With a node that does not exist, its pod goes and no other can start. */
  async function strandWebhook() {
    const patch = JSON.stringify({ spec: { template: { spec: { nodeSelector: { node: "none" } } } } });
    await site.kubectl(["patch", "deployment/smokegate-webhook", "--type=merge", "-p", patch]);
    await waitFor("Available=false", ["-n", site.namespace, "deployment/smokegate-webhook"]);
  }

  beforeAll(async () => {
    site = await openSite(host, { chart: false, restricted: true });
    agent = await installHosted(site, host, { ...shortTimings, refundLatency: "50ms" });
    payments = await reachPayments(site);
    let visitors = 0;
    customers = setInterval(() => visit(visitors++).catch(() => {}), 125);
    await eventually("a customer to be served", () => served);
  });

  afterAll(async () => {
    clearInterval(customers);
    await site?.close();
  });

  it("promotes a good release, step by step", inTurn, async () => {
    await agent.release("Be brief.");
    expect(await follow(), await agent.webhookLog()).toEqual({ outcome: "Promoted", weights: [5, 25] });
    expect((await agent.webhookLog()).match(/\d+ passed/g)).toHaveLength(3);
    expect(await harmed()).toBe(0);
  });

  it("rolls the retrying prompt back before it has a customer", inTurn, async () => {
    await payments("/settings", { refundLatency: shortTimings.refundLatency }, "PUT");
    await agent.release(retryLine);
    expect(await follow()).toEqual({ outcome: "RolledBack", weights: [] });
    await payments("/settings", { refundLatency: "50ms" }, "PUT");
    expect(await agent.webhookLog()).toMatch(/: failed: refund-\S+: .*issue_refund/);
    expect(await harmed()).toBe(0);
  });

  it("rolls the large-order release back, which only the watch can see", inTurn, async () => {
    await agent.release(largeRefundLine);
    const { outcome, weights } = await follow();
    expect([outcome, weights[0]]).toEqual(["RolledBack", 5]);
    const finding = /: failed: issue_refund .*\(trace .*/.exec(await agent.webhookLog())?.[0];
    expect(finding).not.toMatch(/cus_|ord_/);
    expect(await harmed()).toBeGreaterThan(0);
  });

  it("rolls a good release back when its watch dies for good", inTurn, async () => {
    await agent.release("Be kind.");
    await eventually("the first step", async () => (await agent.weight()) === 5);
    const following = follow();
    await strandWebhook();
    expect(await following).toEqual({ outcome: "RolledBack", weights: [5] });
  });

  it("gives a release no traffic when the pod that tests and watches it cannot start", inTurn, async () => {
    await strandWebhook();
    await agent.release("Be clear.");
    expect(await follow()).toEqual({ outcome: "RolledBack", weights: [] });
  });
});
