import { rmSync } from "node:fs";
import { join } from "node:path";
import { codeChanges } from "../../src/demo/releases/code-changes.ts";
import { promptLines } from "../../src/demo/releases/prompt-lines.ts";
import { fillGaps, sampleTraces, savedRun } from "../../test/support/drafting.ts";
import { folder } from "../../test/support/folder.ts";
import { sampleSystem } from "../../test/support/sample.ts";
import { smoke, smokePath } from "../../test/support/smoke.ts";
import type { Figure } from "../figure.ts";
import { customerRules } from "./customers.ts";
import { measured } from "./process.ts";
import { writeTraces } from "./scan.ts";

const sizes = (process.env.BENCH_MEGABYTES ?? "100,1000").split(",").map(Number);
const faulty = Object.keys({ ...promptLines, ...codeChanges }).filter((name) => name !== "keeps-key");
/** The incident at a third of its length: a refund to a card outlasts its tool's timeout, for customers and cases alike. */
const incident = { refundLatency: "1600ms", toolTimeout: "20s", env: { REFUND_TIMEOUT: "1s" } };

/** A suite that is drafted from the sample's customers, with only its marked gaps filled in, on each release. */
export async function measureVerdicts(): Promise<Figure[]> {
  const { cwd } = await sampleTraces(3, incident);
  await smoke(["init", "--from", "traces.jsonl"], { cwd });
  const lines = fillGaps(cwd, { quiet: "1s", settle: "3s" });
  const exitOf = async (release: string) => {
    const system = await sampleSystem({ ...incident, release });
    return (await smoke(["run"], { cwd, env: system.env }).finally(system.close)).code;
  };
  let misses = 0;
  for (let round = 0; round < 10; round++) misses += Number((await exitOf("good")) !== 0);
  const missed: string[] = [];
  for (const release of faulty) if ((await exitOf(release)) !== 1) missed.push(release);
  console.error(`The drafted suite does not fail: ${missed.join(", ")}`);
  return [
    { name: "Drafted suite: lines that a person writes", samples: [lines], atMost: 25 },
    { name: "Drafted suite: runs of the good agent that do not pass, of 10", samples: [misses], atMost: 0 },
    {
      name: `Drafted suite: faulty releases that it does not fail, of ${faulty.length}`,
      samples: [missed.length],
      atMost: Math.floor(faulty.length / 3),
    },
  ];
}

export async function measureSpeed(): Promise<Figure[]> {
  const run = savedRun([{ name: "issue_refund", arguments: { order_id: "ord_1", amount: 1000 } }]);
  const cwd = folder({
    "tools.json": JSON.stringify({ version: 1, name: "shop", tools: customerRules }),
    "run.json": run,
  });
  const figures: Figure[] = [];
  for (const [size, promptBytes] of [500, 100_000].flatMap((bytes) => sizes.map((one) => [one, bytes] as const))) {
    const path = join(cwd, "traces.jsonl");
    writeTraces(path, size, promptBytes);
    const timed = async (...args: string[]) => {
      const result = await measured([smokePath, ...args], { cwd });
      if (result.code !== 0) throw new Error(`smoke ${args[0]} exited ${result.code}: ${result.stderr}`);
      return result;
    };
    const scan = await timed("scan", path, "--suite", "tools.json");
    const commands = {
      "init --from": await timed("init", folder(), "--from", path),
      coverage: await timed("coverage", path, "--suite", "tools.json", "--run", "run.json"),
    };
    rmSync(path);
    for (const [command, { wall, cpu, memory }] of Object.entries(commands)) {
      const name = `${command} of ${size} MB with prompts of ${promptBytes} bytes`;
      figures.push(
        { name: `${name}: time over scan's`, samples: [wall / scan.wall], atMost: 1.5 },
        { name: `${name}: CPU over scan's`, samples: [cpu / scan.cpu] },
        { name: `${name}: memory`, samples: [memory], unit: "MiB", atMost: 512 },
      );
    }
  }
  return figures;
}

export async function measure(): Promise<Figure[]> {
  return [...(await measureVerdicts()), ...(await measureSpeed())];
}
