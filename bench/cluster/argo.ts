// Argo Rollouts with Smokegate as its check, beside Smokegate's own controller. The cluster must have Argo Rollouts
// and its Gateway API plugin.
import { setTimeout as sleep } from "node:timers/promises";
import { labels } from "../../src/api/resource/names.ts";
import { largeRefundLine, retryLine } from "../../src/demo/releases/prompt-lines.ts";
import { eventually } from "../../test/e2e/support/cluster.ts";
import { type Answer, throughGateway } from "../../test/e2e/support/customers.ts";
import { realTimings } from "../../test/e2e/support/sample.ts";
import type { Site } from "../../test/e2e/support/site.ts";
import { installHosted } from "../../test/hosts/support.ts";
import { type Figure, repeat } from "../figure.ts";
import * as incident from "./incident.ts";
import * as largeOrders from "./large-orders.ts";

const rounds = Number(process.env.BENCH_ROUNDS ?? 1);
/** At a weight of 5%, the candidate then has a request every 0.2 s. */
const probesASecond = 100;

/** The example's steps are the sample's, but for a last one at 100% that neither release reaches. */
async function underArgo(site: Site, line: string, timings: typeof realTimings, edit?: (spec) => void) {
  const agent = await installHosted(site, "argo", timings, edit);
  return async () => {
    await agent.release(line);
    const [outcome, log] = [await agent.ended(), await agent.webhookLog()];
    if (outcome !== "RolledBack" || !/: failed: .*issue_refund/.test(log)) throw new Error(`${outcome}: ${log}`);
    return outcome;
  };
}

/** Adds to `samples` the seconds from the first such line in these pods' logs to the candidate's last request. */
function timed(scenario: largeOrders.Scenario, pods: string, finding: string, samples: number[]): largeOrders.Scenario {
  return async (site, host) => {
    const ship = await scenario(site, host);
    return async () => {
      // The agent refuses a request with no token, at little cost, and still says its revision.
      const probe = () => throughGateway({ host, path: "/chat" });
      const { revision: stable } = await probe();
      const answers: Promise<Answer>[] = [];
      const timer = setInterval(() => answers.push(probe()), 1000 / probesASecond);
      try {
        const ending = await ship();
        // It fails while a watch's successor is starting.
        const log = () => site.kubectl(["logs", "-l", pods, "--timestamps", "--tail=-1"]);
        const line = await eventually(finding, async () =>
          (await log()).split("\n").find((each) => each.includes(finding)),
        );
        await sleep(10_000);
        const last = (await Promise.all(answers)).findLast(({ revision }) => revision && revision !== stable);
        if (!last) throw new Error("the candidate had no request");
        samples.push((last.sentAt - Date.parse(line.split(" ")[0]!)) / 1000);
        return ending;
      } finally {
        clearInterval(timer);
      }
    };
  };
}

export async function measure(): Promise<Figure[]> {
  const names = ["Smokegate's controller", "Argo Rollouts"];
  const [ours, argos]: number[][] = [[], []];
  const fast = { ...realTimings, refundLatency: "50ms" };
  const retrying = [incident.smokegate(0), (site) => underArgo(site, retryLine, realTimings)];
  const large = [
    timed(largeOrders.smokegate({}), labels.watch, '"event":"live-finding"', ours),
    timed(
      (site) => underArgo(site, largeRefundLine, fast, largeOrders.withDefaultExportDelay),
      ...["app.kubernetes.io/component=webhook", ": failed: ", argos],
    ),
  ];
  const endings = ["LiveFinding", "RolledBack"];
  const counts = await repeat(rounds, async () => ({
    retrying: await Promise.all(retrying.map(incident.replay)),
    large: await Promise.all(large.map((scenario, at) => largeOrders.replay([names[at], scenario, endings[at]]))),
  }));
  return [
    ...names.map((name, at) => ({
      name: `Refunded twice by the retrying prompt: ${name}`,
      samples: counts.map((round) => round.retrying[at].twice),
      atMost: 0,
    })),
    ...names.map((name, at) => ({
      name: `Refunded twice by the large-order release: ${name}`,
      samples: counts.map((round) => round.large[at]),
    })),
    ...[ours, argos].map((samples, at) => ({
      name: `Its finding is printed → the candidate's last request: ${names[at]}`,
      samples,
      unit: "s",
    })),
  ];
}
