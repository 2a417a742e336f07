import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import { folder } from "../../test/support/folder.ts";
import { startSmoke } from "../../test/support/smoke.ts";
import { postExport } from "../../test/support/spans.ts";
import type { Figure } from "../figure.ts";
import { customerRules, customersOf, spansInAConversation } from "./customers.ts";

const spansASecond = 5000;
const seconds = Number(process.env.BENCH_SECONDS ?? 120);

const requires = {
  small: "args.amount <= 10000",
  positive: "args.amount > 0",
  "has-order": 'args.order_id.startsWith("ord_")',
  "no-note": "!has(args.note) || size(args.note) < 200",
  paid: 'last.get_order.status == "paid"',
  "within-total": "args.amount <= last.get_order.total",
  "at-most-half": "args.amount * 2 <= last.get_order.total",
  "not-disputed": '!(last.get_order.status in ["disputed", "held"])',
  "usual-amount": "[500, 1000, 2000].exists(one, one == args.amount)",
  "real-order": 'last.get_order.id != "" && !has(last.get_order.test)',
};

async function startWatch(tools: object) {
  const suite = folder({ "smoke.yaml": JSON.stringify({ version: 1, name: "shop", tools }) });
  const json = `${suite}/report.json`;
  const watch = startSmoke(["watch", suite, "--stable=v1", "--candidate=v2", "--listen=127.0.0.1:0", `--json=${json}`]);
  while (!/on (\S+)\n/.test(watch.output.stderr) && watch.child.exitCode === null) await sleep(50);
  const ps = (field: string) =>
    Number(execFileSync("ps", ["-o", `${field}=`, "-p", `${watch.child.pid}`], { encoding: "utf8" }));
  return { ...watch, json, ps, url: `http://${/on (\S+)\n/.exec(watch.output.stderr)?.[1]}` };
}

/** Two watches take the same exports at the same time, one with ten rules on every refund. */
export async function measure(): Promise<Figure[]> {
  const plain = await startWatch(customerRules);
  const ruled = await startWatch({ ...customerRules, issue_refund: { ...customerRules.issue_refund, requires } });
  try {
    const revisions = ["v1", "v2"].map((revision) => customersOf(revision));
    const inABatch = spansASecond / 10 / spansInAConversation;
    const start = performance.now();
    let peak = 0;
    for (let tenth = 1; tenth <= seconds * 10; tenth++) {
      await sleep(Math.max(0, start + tenth * 100 - performance.now()));
      const body = ProtobufTraceSerializer.serializeRequest(revisions[tenth % 2]!(inABatch));
      await Promise.all(
        [plain, ruled].map(({ url }) => postExport(url, body, { "content-type": "application/x-protobuf" })),
      );
      if (tenth % 10 === 0) peak = Math.max(peak, ruled.ps("rss") / 1024);
    }
    const took = (performance.now() - start) / 1000;
    await sleep(7000);
    const ratio = ruled.ps("cputimes") / plain.ps("cputimes");
    ruled.child.kill("SIGTERM");
    await ruled.exited;
    const report = JSON.parse(readFileSync(ruled.json, "utf8"));
    if (report.verdict !== "passed") throw new Error(`good conversations did not pass: ${report.notes}`);
    const conversations = seconds * 10 * inABatch;
    const name = "Watch with ten rules";
    return [
      { name: `${name}: spans taken in a second`, samples: [Math.round(report.spans / took)] },
      {
        name: `${name}: conversations not judged, of ${conversations}`,
        samples: [Math.abs(conversations - report.conversations)],
        atMost: 0,
      },
      { name: `${name}: peak memory`, samples: [peak], unit: "MiB", atMost: 256 },
      { name: `${name}: CPU time over that of a watch with none`, samples: [ratio], atMost: 1.3 },
    ];
  } finally {
    for (const { child } of [plain, ruled]) child.kill();
  }
}
