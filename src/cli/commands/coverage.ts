import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { CoverageReport } from "../../api/coverage.ts";
import { exitCodes } from "../../api/verdict.ts";
import { UsageError } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { casesYaml } from "../../draft/case.ts";
import { Coverage, draftsFor } from "../../draft/coverage.ts";
import { modelsIn } from "../../draft/models.ts";
import { advice } from "../../draft/to-case.ts";
import { renderCoverage } from "../../reports/coverage.ts";
import { plain } from "../../reports/plain.ts";
import { loadForDrafting, readCustomers } from "../draft.ts";
import { addOutputOptions, type OutputOptions, prepareDelivery } from "../output/index.ts";
import { createFile, refuseExisting } from "../output/new-files.ts";
import { readReport } from "../report/read.ts";
import { addInputOptions, type InputOptions, readInputs } from "../run/inputs.ts";

const examples = `
Examples:
  smoke run --json run.json && smoke coverage traces/ --run run.json --html coverage.html
  smoke coverage traces/ --run run.json --draft cases/flows/drafted.yaml

Exit codes: 0 done, 1 below --min, 2 wrong usage, 3 with --min, input that could not be read.`;

interface Options extends InputOptions, OutputOptions {
  run: string;
  suite?: string;
  min?: number;
  draft?: string;
}

export function define(command: Command): void {
  command
    .argument("<paths...>", "customers' traces, in any form that scan reads")
    .requiredOption("--run <report>", "the JSON report of a run of the suite")
    .option(
      "--suite <suite>",
      "says which tools act, and lends drafts their fixtures; by default cases/, if it is that run's",
    )
    .option("--min <share>", "exit 1 if less than this share is covered, from 0 to 1", parseShare)
    .option("--draft <file>", "write a case for each gap, as a file that the suite can include");
  addOutputOptions(addInputOptions(command, { target: false }), ["pretty", "json"])
    .addHelpText("after", examples)
    .action(coverage);
}

function parseShare(text: string): number {
  if (/^(0?\.\d+|0|1(\.0+)?)$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a share from 0 to 1, such as 0.9.");
}

async function coverage(paths: string[], options: Options): Promise<void> {
  const { draft, min } = options;
  const { send } = await prepareDelivery({ ...options, inputs: [...paths, options.run] });
  refuseExisting(draft === undefined ? [] : [draft]);
  const reports = [options.json, options.html, options.junit, options.markdown].flatMap((file) =>
    file ? resolve(file) : [],
  );
  if (draft && reports.includes(resolve(draft))) throw new UsageError(`--draft and a report both name ${draft}`);
  const run = await readReport(options.run);
  const path = options.suite ?? (existsSync("cases/smoke.yaml") ? "cases" : undefined);
  const loaded = path === undefined ? undefined : await loadForDrafting(path, readInputs(options));
  const suite = options.suite || loaded?.name === run.suite ? loaded : undefined;
  if (draft !== undefined && !suite) throw new UsageError("--draft needs --suite, whose cases lend their fixtures");

  const tally = new Coverage(run, suite);
  const { losses, lacks } = await readCustomers(paths, suite, (conversation) => tally.add(conversation));
  const result = tally.result();
  const notes = [...losses, ...lacks.filter((lack) => draft !== undefined || lack !== advice.words)];
  if (!suite) notes.push("with no --suite, a tool is taken to act unless its name is a look-up's");
  if (result.conversations === 0) notes.push("no conversation has a side effect, so there is nothing to cover");
  const isUnsure = losses.length > 0 || lacks.includes(advice.arguments) || result.conversations === 0;
  const verdict = result.covered < (min ?? 0) ? "failed" : isUnsure ? "inconclusive" : "passed";
  const report: CoverageReport = { version: 1, suite: run.suite, verdict, ...result, notes };
  if (draft !== undefined && suite) {
    const setting = { suite, models: modelsIn(suite, run) };
    const drafts = draftsFor(tally.groups(), tally.survey, setting, (group) => tally.gapOf(group).message);
    if (drafts.length > 0) createFile(draft, casesYaml(drafts));
    const wrote = `Wrote ${plural(drafts.length, "case")} to ${plain(draft)}. Read them, since personal details can be missed, and list the file under the suite's include`;
    process.stderr.write(`${drafts.length > 0 ? wrote : "There is no gap, so no case was drafted"}\n`);
  }
  process.exitCode = min === undefined ? 0 : exitCodes[verdict];
  await send(async (format, terminal) => renderCoverage(report, format, terminal), verdict, false);
}
