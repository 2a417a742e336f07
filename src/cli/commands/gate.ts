import { type Command, InvalidArgumentError, Option } from "commander";
import type { WireMode } from "../../adapters/wire/port.ts";
import { jobVariables } from "../../api/job.ts";
import { exitCodes } from "../../api/verdict.ts";
import { UsageError } from "../../base/errors.ts";
import type { Terms } from "../../gate/judge.ts";
import { baselineOf } from "../../gate/judge.ts";
import { mergeShards, type Part } from "../../gate/merge.ts";
import type { Shard } from "../../gate/plan.ts";
import { runGate } from "../../gate/run.ts";
import { parseWholeNumber } from "../options.ts";
import { addOutputOptions, type OutputOptions, openOutput, prepareDelivery } from "../output/index.ts";
import { warn } from "../output/streams.ts";
import { readReport } from "../report/read.ts";
import { addSuiteOptions, parseRepeats, prepareRun, type SuiteOptions } from "../run/prepare.ts";
import { interruptSignal } from "../signals.ts";

interface Options extends SuiteOptions, OutputOptions {
  failFast?: boolean;
  repeat?: number;
  record?: string;
  replay?: string;
  seed: number;
  shard?: Shard;
}

const forRunning = [
  "target",
  "var",
  "envFile",
  "case",
  "tag",
  "excludeTag",
  "failFast",
  "repeat",
  "record",
  "replay",
  "seed",
  "shard",
];

const maxShards = 10_000;

const examples = `
Examples:
  smoke gate --target http://localhost:8080 --record cassettes
  smoke gate --target http://localhost:8080 --replay cassettes --baseline last-release.json
  smoke gate --replay cassettes --shard 2/4 --json shard-2.json
  smoke gate --merge shard-*.json --html gate.html`;

export function define(command: Command): void {
  addSuiteOptions(command.argument("[suite]", 'a suite file, or a folder with smoke.yaml (default: "cases")'))
    .option("--fail-fast", "stop at the first finding; the gate then cannot pass")
    .option("--repeat <n>", "run each case n times (default: gate.repeats)", parseRepeats)
    .addOption(
      new Option("--record <dir>", "save the dependencies' replies and latencies as cassettes").conflicts("replay"),
    )
    .option("--replay <dir>", "answer from cassettes, with faults at gate.faultRate; no dependency is reached")
    .option("--seed <n>", "chooses which replayed calls get a fault", parseWholeNumber, 1)
    .option("--baseline <report>", "an earlier gate's JSON report, for the threshold maxDrop")
    .option("--shard <i/n>", "run only the i-th of n shares of the cases, counting from 1", parseShard)
    .addOption(
      new Option("--merge <reports...>", "run nothing, and judge these shards' JSON reports as one gate").conflicts(
        forRunning,
      ),
    );
  addOutputOptions(command)
    .addHelpText("after", examples)
    .action((path: string | undefined, options: Options) => {
      if (options.merge && path !== undefined) throw new UsageError("--merge takes reports, and no suite");
      return options.merge ? merge(options.merge, options) : gate(path ?? "cases", options);
    });
}

async function gate(path: string, options: Options): Promise<void> {
  const signal = interruptSignal();
  const delivery = await prepareDelivery(options);
  const prepared = await prepareRun(path, options);
  const baseline = await readBaseline(options.baseline, prepared.suite.name);
  const output = await openOutput(options, delivery);
  const { record, replay, seed, shard, failFast, repeat: repeats } = options;
  let wire: WireMode = { kind: "live" };
  if (record !== undefined) wire = { kind: "record", folder: record };
  if (replay !== undefined)
    wire = { kind: "replay", folder: replay, faultRate: prepared.suite.gate.faultRate, seed, onWarning: warn };
  const run = process.env[jobVariables.run] || undefined;
  const report = await runGate({
    ...prepared,
    run,
    signal,
    wire,
    repeats,
    failFast,
    shard,
    baseline,
    onEvent: output.onEvent,
  });
  process.exitCode = exitCodes[report.verdict];
  await output.finish(report);
}

async function merge(paths: readonly string[], options: Options): Promise<void> {
  const delivery = await prepareDelivery(options);
  const parts: Part[] = [];
  for (const source of paths) parts.push({ source, report: await readReport(source) });
  const report = mergeShards(parts, await readBaseline(options.baseline, parts[0]?.report.suite ?? ""));
  process.exitCode = exitCodes[report.verdict];
  await delivery.publish(report);
}

async function readBaseline(path: string | undefined, suite: string): Promise<Terms["baseline"]> {
  if (path === undefined) return undefined;
  const report = await readReport(path);
  const baseline = baselineOf(report, path);
  if (report.suite !== suite) warn(`the baseline is of the suite ${report.suite}, not of ${suite}`);
  return baseline;
}

function parseShard(text: string): Shard {
  const [, index = 0, count = 0] = (/^(\d{1,9})\/(\d{1,9})$/.exec(text) ?? []).map(Number);
  if (index >= 1 && index <= count && count <= maxShards) return { index, count };
  throw new InvalidArgumentError(`It must be I/N, such as 1/4, with I from 1 to N and N at most ${maxShards}.`);
}
