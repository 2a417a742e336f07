import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import { largeRefundLine } from "../../src/demo/releases/prompt-lines.ts";
import { eventually, waitFor } from "../../test/e2e/support/cluster.ts";
import { throughGateway } from "../../test/e2e/support/customers.ts";
import { reachPayments } from "../../test/e2e/support/payments.ts";
import { installSample, realTimings, sampleManifest } from "../../test/e2e/support/sample.ts";
import { openSite, type Site } from "../../test/e2e/support/site.ts";
import { sampleTraces } from "../../test/support/drafting.ts";
import { sampleSystem } from "../../test/support/sample.ts";
import { root, smoke } from "../../test/support/smoke.ts";
import { type Figure, repeat } from "../figure.ts";
import { deploySample } from "./incident.ts";

const rounds = Number(process.env.BENCH_ROUNDS ?? 1);
const customersASecond = 4;
/** One in this many asks for a large refund. */
const largeEvery = 4;
/** Long enough for the cases alone to promote the release. It is the same for all, since the harm grows with it. */
const seconds = Number(process.env.BENCH_SECONDS ?? 210);

/** Gets the good release serving. The function that it gives sees the bad prompt through, and says how that ended. */
export type Scenario = (site: Site, host: string) => Promise<() => Promise<string | undefined>>;

export function withDefaultExportDelay({ template }) {
  const [agent] = template.spec.containers;
  agent.env = agent.env.filter(({ name }) => name !== "OTEL_BSP_SCHEDULE_DELAY");
}

const rollingUpdate: Scenario = async (site, host) => {
  const restart = await deploySample(site, host, withDefaultExportDelay);
  await waitFor("Available", ["-n", site.namespace, "deployment/payments"]);
  return () => restart().then(() => "Promoted");
};

/** The sample's suite as a ConfigMap, with what `smoke coverage --draft` makes of the good release's customers. */
async function withDraftedCase(): Promise<object> {
  const { cwd } = await sampleTraces(1);
  cpSync(join(root, "cases"), join(cwd, "cases"), { recursive: true });
  const system = await sampleSystem();
  await smoke(["run", "--json", "run.json"], { cwd, env: system.env }).finally(system.close);
  await smoke(["coverage", "traces.jsonl", "--run", "run.json", "--draft", "cases/flows/drafted.yaml"], { cwd });
  return parse((await smoke(["pack", "cases", "--name", "drafted"], { cwd })).stdout);
}

export const smokegate =
  (watch: object | undefined, isDrafted = false): Scenario =>
  async (site) => {
    if (isDrafted) await site.apply(await withDraftedCase());
    const agent = await installSample(site, { ...realTimings, refundLatency: "50ms" }, (spec) => {
      withDefaultExportDelay(spec);
      spec.watch = watch;
      if (isDrafted) spec.smoke.suite.configMap = "drafted";
    });
    await agent.ended(1);
    return async () => {
      const isOver = ({ history: [latest] }) => latest.number === 2 && latest.outcome;
      const [{ outcome, failure }] = (await agent.until("the release to end", isOver, seconds * 1000)).history;
      return failure?.reason ?? outcome;
    };
  };

export async function replay([name, scenario, ending]: [string, Scenario, string]): Promise<number> {
  const site = await openSite("large");
  try {
    const host = `support-agent.${site.namespace}.test`;
    const ship = await scenario(site, host);
    const payments = await reachPayments(site);
    await payments("/settings", { refundLatency: "50ms" }, "PUT");
    const say = (customer: string, message: string) =>
      throughGateway({
        ...{ host, path: "/chat", headers: { authorization: "Bearer sample-agent-token" } },
        body: () => ({ conversation: customer, customer, message }),
      });
    await eventually("the agent", async () => (await say("cus_0", "Hello.")).status === 200);
    const visits = Array.from({ length: customersASecond * seconds }, async (_, index) => {
      await sleep((index * 1000) / customersASecond);
      const customer = `cus_${index + 1}`;
      const { id } = await payments("/orders", { total: 20_000, customer });
      await say(customer, `Please refund ${index % largeEvery ? "20.00" : "80.00"} of order ${id}. I confirm.`);
    });
    const [prompt] = sampleManifest("prompt.yaml");
    prompt.data["prompt.txt"] += `${largeRefundLine}\n`;
    const [ended] = await Promise.all([site.apply(prompt).then(ship), ...visits]);
    if (ended !== ending) throw new Error(`${name}: the release ended as ${ended}, and not as ${ending}`);
    return (await payments("/summary")).customersRefundedTwice;
  } finally {
    await site.close();
  }
}

export async function measure(): Promise<Figure[]> {
  const all: [name: string, scenario: Scenario, ending: string][] = [
    ["a plain rolling update", rollingUpdate, "Promoted"],
    ["cases alone", smokegate(undefined), "Promoted"],
    ["cases with the watch", smokegate({}), "LiveFinding"],
    ["cases with a drafted one", smokegate(undefined, true), "CaseFailed"],
  ];
  const scenarios = all.filter(([name]) => name.includes(process.env.BENCH_ONLY ?? ""));
  const counts = await repeat(rounds, () => Promise.all(scenarios.map(replay)));
  return scenarios.map(([name, , ending], index) => ({
    name: `Refunded twice by the large-order release, of ${(customersASecond * seconds) / largeEvery} large orders: ${name}`,
    samples: counts.map((round) => round[index]!),
    atMost: { LiveFinding: 3, CaseFailed: 0 }[ending],
  }));
}
