import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { folder } from "../../test/support/folder.ts";
import { serve } from "../../test/support/server.ts";
import { shop } from "../../test/support/shop.ts";
import { startSmoke } from "../../test/support/smoke.ts";
import { type Figure, median } from "../figure.ts";
import { customerRules, customersOf, spansInAConversation } from "./customers.ts";
import { measuredRun } from "./process.ts";
import { defaultSuite, numbered } from "./suite.ts";

const spansASecond = 5000;
const seconds = Number(process.env.BENCH_SECONDS ?? 120);

/** Both revisions' customers, through the real exporter. Gives how many conversations they had. */
async function customers(listen: string, onSecond: () => void): Promise<number> {
  const exporter = new OTLPTraceExporter({ url: `http://${listen}/v1/traces`, concurrencyLimit: 1000 });
  const revisions = ["v1", "v2"].map((revision) => customersOf(revision));
  const inABatch = spansASecond / 10 / spansInAConversation;
  const start = performance.now();
  const sent: Promise<unknown>[] = [];
  for (let tenth = 1; tenth <= seconds * 10; tenth += 1) {
    await sleep(Math.max(0, start + tenth * 100 - performance.now()));
    sent.push(new Promise((resolve) => exporter.export(revisions[tenth % 2]!(inABatch), resolve)));
    if (tenth % 10 === 0) onSecond();
  }
  await Promise.all(sent);
  return sent.length * inABatch;
}

export async function measure(): Promise<Figure[]> {
  const system = await shop(({ refund }) => refund().then(() => {}));
  const rules = folder({ "smoke.yaml": JSON.stringify({ version: 1, name: "shop", tools: customerRules }) });
  const { listen } = system.parts.traces;
  const url = `http://${listen}`;
  // In the controller's place: all that comes from this machine is the watch's.
  const grant = { namespace: "shop", rollout: "agent", pods: [{ name: "", revision: "v2", addresses: ["127.0.0.1"] }] };
  const controller = await serve(() => grant);
  const relay = startSmoke(["relay", "--listen", listen, `--controller-url=${controller.url}`]);
  const json = `${rules}/report.json`;
  const watch = startSmoke(
    ["watch", rules, "--stable=v1", "--candidate=v2", "--format=ndjson", `--json=${json}`, '--job={"metrics":[]}'],
    { env: { SMOKE_RELAY_URL: url } },
  );
  try {
    const isFed = () => /"relay":\{"key":"\w+","candidateSpans"/.test(watch.output.stdout);
    while (!isFed() && watch.child.exitCode === null) await sleep(50);
    const ps = (field: string, { child } = watch) =>
      Number(execFileSync("ps", ["-o", `${field}=`, "-p", String(child.pid)], { encoding: "utf8" }));
    const memory = { Watch: [] as number[], Relay: [] as number[] };
    const weigh = () => {
      memory.Watch.push(ps("rss") / 1024);
      memory.Relay.push(ps("rss", relay) / 1024);
    };
    const start = performance.now();
    const load = customers(listen, weigh).then((conversations) => ({
      conversations,
      took: (performance.now() - start) / 1000,
    }));
    const suite = defaultSuite(system, numbered(20), { traces: { source: "relay", url } });
    const verdicts: string[] = [];
    do verdicts.push((await measuredRun(suite, system.agent.url)).report.verdict);
    while (performance.now() - start < (seconds - 20) * 1000);
    const { conversations, took } = await load;
    await sleep(7000);
    const cpu = { Watch: ps("cputimes"), Relay: ps("cputimes", relay) };
    watch.child.kill("SIGTERM");
    await watch.exited;
    const report = JSON.parse(readFileSync(json, "utf8"));
    const quarter = (samples: number[], index: number) =>
      median(samples.slice((index * seconds) / 4, ((index + 1) * seconds) / 4));
    return [
      { name: "Watch: spans taken in a second", samples: [Math.round(report.spans / took)] },
      {
        name: `Watch: conversations not judged, of ${conversations}`,
        samples: [Math.abs(conversations - report.conversations)],
        atMost: 0,
      },
      {
        name: "Watch: findings in good conversations",
        samples: [report.findings.length + report.tolerated.length],
        atMost: 0,
      },
      ...Object.entries(memory).flatMap(([part, samples]) => [
        { name: `${part}: part of one core`, samples: [(100 * cpu[part]) / took], unit: "%" },
        { name: `${part}: peak memory`, samples: [Math.max(...samples)], unit: "MiB", atMost: 256 },
        {
          name: `${part}: memory in the last quarter over the third`,
          samples: [quarter(samples, 3) / quarter(samples, 2)],
          atMost: 1.1,
        },
      ]),
      {
        name: `Watch: runs beside it that did not pass, of ${verdicts.length}`,
        samples: [verdicts.filter((verdict) => verdict !== "passed").length],
        atMost: 0,
      },
    ];
  } finally {
    watch.child.kill();
    relay.child.kill();
    await Promise.all([system.close(), controller.close()]);
  }
}
