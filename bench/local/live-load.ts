import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { folder } from "../../test/support/folder.ts";
import { freePort } from "../../test/support/server.ts";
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
  const revisions = ["v1", "v2"].map(customersOf);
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
  const listen = `127.0.0.1:${await freePort()}`;
  const watch = startSmoke([
    "watch",
    rules,
    "--listen",
    listen,
    "--stable",
    "v1",
    "--candidate",
    "v2",
    "--format",
    "json",
  ]);
  try {
    while (!watch.output.stderr.includes("Watching") && watch.child.exitCode === null) await sleep(50);
    const ps = (field: string) =>
      Number(execFileSync("ps", ["-o", `${field}=`, "-p", String(watch.child.pid)], { encoding: "utf8" }));
    const memory: number[] = [];
    const start = performance.now();
    const load = customers(listen, () => memory.push(ps("rss") / 1024)).then((conversations) => ({
      conversations,
      took: (performance.now() - start) / 1000,
    }));
    const suite = defaultSuite(system, numbered(20));
    const verdicts: string[] = [];
    do verdicts.push((await measuredRun(suite, system.agent.url)).report.verdict);
    while (performance.now() - start < (seconds - 20) * 1000);
    const { conversations, took } = await load;
    await sleep(7000);
    const cpu = ps("cputimes");
    watch.child.kill("SIGTERM");
    const report = JSON.parse((await watch.exited).stdout);
    const quarter = (index: number) => median(memory.slice((index * seconds) / 4, ((index + 1) * seconds) / 4));
    return [
      { name: "Watch: spans taken in a second", samples: [Math.round(report.spans / took)] },
      { name: "Watch: part of one core", samples: [(100 * cpu) / took], unit: "%" },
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
      { name: "Watch: peak memory", samples: [Math.max(...memory)], unit: "MiB", atMost: 256 },
      { name: "Watch: memory in the last quarter over the third", samples: [quarter(3) / quarter(2)], atMost: 1.1 },
      {
        name: `Watch: runs beside it that did not pass, of ${verdicts.length}`,
        samples: [verdicts.filter((verdict) => verdict !== "passed").length],
        atMost: 0,
      },
    ];
  } finally {
    watch.child.kill();
    await system.close();
  }
}
