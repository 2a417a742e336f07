import { appendFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { folder } from "../../test/support/folder.ts";
import { smokePath } from "../../test/support/smoke.ts";
import type { Figure } from "../figure.ts";
import { customerRules, customersOf } from "./customers.ts";
import { measured } from "./process.ts";

const sizes = (process.env.BENCH_MEGABYTES ?? "100,1000").split(",").map(Number);

const justParse = `
for await (const line of (await import("node:readline")).createInterface({ input: (await import("node:fs")).createReadStream(process.argv[1]) }))
  JSON.parse(line);`;

/** As a collector's file exporter writes it, one export a line. Gives the number of conversations. */
export function writeTraces(path: string, megabytes: number, promptBytes = 500): number {
  const [next, inALine] = [customersOf("v2", promptBytes), promptBytes > 10_000 ? 5 : 50];
  let conversations = 0;
  do {
    appendFileSync(path, `${Buffer.from(JsonTraceSerializer.serializeRequest(next(inALine))!)}\n`);
    conversations += inALine;
  } while (statSync(path).size < megabytes * 1e6);
  return conversations;
}

export async function measure(): Promise<Figure[]> {
  const suite = folder({ "smoke.yaml": JSON.stringify({ version: 1, name: "shop", tools: customerRules }) });
  const figures: Figure[] = [];
  const perMegabyte: number[] = [];
  for (const [size, promptBytes] of [500, 100_000].flatMap((bytes) => sizes.map((one) => [one, bytes] as const))) {
    const path = join(folder(), "traces.jsonl");
    const conversations = writeTraces(path, size, promptBytes);
    const parse = await measured(["--input-type=module", "-e", justParse, path]);
    const scan = await measured([smokePath, "scan", path, "--suite", suite, "--format", "json"]);
    rmSync(path);
    if (scan.code !== 0) throw new Error(`smoke scan exited ${scan.code}: ${scan.stderr}`);
    if (promptBytes === 500) perMegabyte.push(scan.cpu / size);
    const name = `Scan of ${size} MB with prompts of ${promptBytes} bytes`;
    figures.push(
      { name: `${name}: time`, samples: [scan.wall], unit: "s" },
      { name: `${name}: time over that of just parsing it`, samples: [scan.wall / parse.wall], atMost: 3 },
      { name: `${name}: CPU over that of just parsing it`, samples: [scan.cpu / parse.cpu] },
      { name: `${name}: memory`, samples: [scan.memory], unit: "MiB", atMost: 512 },
      {
        name: `${name}: conversations not judged`,
        samples: [Math.max(0, conversations - JSON.parse(scan.stdout).conversations)],
        atMost: 0,
      },
    );
  }
  const growth = perMegabyte.at(-1)! / perMegabyte[0]!;
  return [...figures, { name: "Scan: CPU for a megabyte, largest file over smallest", samples: [growth], atMost: 1.1 }];
}
