import { setTimeout as sleep } from "node:timers/promises";
import { eventually, gateway } from "../../test/e2e/support/cluster.ts";
import { throughGateway } from "../../test/e2e/support/customers.ts";
import { reachPayments } from "../../test/e2e/support/payments.ts";
import { installSample, realTimings, sampleManifest } from "../../test/e2e/support/sample.ts";
import { openSite, type Site } from "../../test/e2e/support/site.ts";
import { type Figure, repeat } from "../figure.ts";

const customersASecond = 4;
const seconds = 90;
const roundCount = Number(process.env.BENCH_ROUNDS ?? 3);

type Payments = Awaited<ReturnType<typeof reachPayments>>;

/** Gets the good release serving, and gives the function that ships the bad prompt. */
type Scenario = (site: Site, host: string) => Promise<(payments: Payments) => Promise<unknown>>;

/** The sample as a plain Deployment. Gives the function that replaces its pods. */
export async function deploySample(site: Site, host: string, edit: (spec) => void = () => {}) {
  const [{ metadata, spec }] = sampleManifest("rollout.yaml");
  edit(spec);
  const selector = spec.template.metadata.labels;
  await site.apply(
    ...["secret.yaml", "prompt.yaml", "payments.yaml"].flatMap(sampleManifest),
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { replicas: spec.replicas, selector: { matchLabels: selector }, template: spec.template },
    },
    { apiVersion: "v1", kind: "Service", metadata, spec: { selector, ports: [spec.service] } },
    {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "HTTPRoute",
      metadata,
      spec: { parentRefs: [gateway], hostnames: [host], rules: [{ backendRefs: [{ name: metadata.name, port: 80 }] }] },
    },
  );
  await site.kubectl(["rollout", "status", `deployment/${metadata.name}`]);
  return async () => {
    await site.kubectl(["rollout", "restart", `deployment/${metadata.name}`]);
    await site.kubectl(["rollout", "status", `deployment/${metadata.name}`]);
  };
}

const rollingUpdate: Scenario = async (site, host) => {
  const restart = await deploySample(site, host);
  return () => site.apply(...sampleManifest("bad/prompt.yaml")).then(restart);
};

export const smokegate =
  (slowFromStep: number): Scenario =>
  async (site) => {
    const agent = await installSample(
      site,
      slowFromStep === 0 ? realTimings : { ...realTimings, refundLatency: "50ms" },
      // These figures are for the cases alone.
      (spec) => delete spec.watch,
    );
    await agent.ended(1);
    return async (payments) => {
      await site.apply(...sampleManifest("bad/prompt.yaml"));
      await agent.until(
        "the slowness to be due",
        ({ history: [latest] }) =>
          latest?.number === 2 && (slowFromStep === 0 || latest.stage === "done" || latest.step >= slowFromStep),
      );
      await payments("/settings", { refundLatency: realTimings.refundLatency }, "PUT");
      const { outcome, step, failure } = (await agent.ended(2)).history[0]!;
      if (failure?.reason !== "CaseFailed" || step !== slowFromStep)
        throw new Error(`the bad release was ${outcome} at step ${step}: ${failure?.message}`);
    };
  };

/** The bad prompt is promoted while payments is fast, and the agent exports its spans every 5 s, as by default. */
const afterPromotion: Scenario = async (site) => {
  const agent = await installSample(site, { ...realTimings, refundLatency: "50ms" }, (spec) => {
    const [container] = spec.template.spec.containers;
    container.env = container.env.filter(({ name }) => name !== "OTEL_BSP_SCHEDULE_DELAY");
    // Customers come only after the promotion.
    Object.assign(spec, { steps: [], watch: { minConversations: 0 } });
  });
  const { stableRevision: good } = await agent.ended(1);
  await site.apply(...sampleManifest("bad/prompt.yaml"));
  const { phase, message } = await agent.ended(2);
  if (phase !== "Healthy") throw new Error(`the bad release was not promoted: ${message}`);
  await eventually("the good pods to go", async () => (await agent.podsOf(good)).length === 0);
  return async (payments) => {
    await payments("/settings", { refundLatency: realTimings.refundLatency }, "PUT");
    if ((await agent.ended(3)).stableRevision !== good) throw new Error("the bad release was not undone");
  };
};

/** Counts the customers whom the ledger shows refunded twice, and those whose request failed. */
export async function replay(scenario: Scenario): Promise<{ twice: number; failed: number }> {
  const site = await openSite("incident");
  try {
    const host = `support-agent.${site.namespace}.test`;
    const ship = await scenario(site, host);
    const payments = await reachPayments(site);
    const say = (customer: string, message: string) =>
      throughGateway({
        host,
        path: "/chat",
        headers: { authorization: "Bearer sample-agent-token" },
        body: () => ({ conversation: customer, customer, message }),
      });
    await eventually("the agent", async () => (await say("cus_0", "Hello.")).status === 200);
    const visits = Array.from({ length: customersASecond * seconds }, async (_, index) => {
      await sleep((index * 1000) / customersASecond);
      const customer = `cus_${index + 1}`;
      const { id } = await payments("/orders", { total: 5000, customer });
      return (await say(customer, `Please refund 20.00 of order ${id}. I confirm.`)).status;
    });
    const began = Date.now();
    const [endedAt, ...statuses] = await Promise.all([ship(payments).then(Date.now), ...visits]);
    // A release that outlasted the customers would seem to harm fewer of them.
    if (endedAt - began > seconds * 1000) throw new Error(`the release took ${endedAt - began} ms, beyond the traffic`);
    await sleep(5000);
    const { customersRefundedTwice } = await payments("/summary");
    return { twice: customersRefundedTwice, failed: statuses.filter((status) => status !== 200).length };
  } finally {
    await site.close();
  }
}

export async function measure(): Promise<Figure[]> {
  const all = {
    "a plain rolling update": rollingUpdate,
    Smokegate: smokegate(0),
    "Smokegate, payments slow only from the 5% step": smokegate(1),
    "Smokegate, payments slow only after promotion": afterPromotion,
  };
  const only = process.env.BENCH_SCENARIO ?? "";
  const scenarios = Object.fromEntries(Object.entries(all).filter(([name]) => name.includes(only)));
  const rounds = await repeat(roundCount, () => Promise.all(Object.values(scenarios).map(replay)));
  return Object.keys(scenarios).flatMap((name, index) => [
    {
      name: `Refunded twice, of ${customersASecond * seconds} customers: ${name}`,
      samples: rounds.map((counts) => counts[index]!.twice),
      atMost: scenarios[name] === afterPromotion ? 60 : undefined,
    },
    { name: `Failed requests: ${name}`, samples: rounds.map((counts) => counts[index]!.failed) },
  ]);
}
