import type { Command } from "commander";
import { exitCodes } from "../../api/verdict.ts";
import { runAudit } from "../../audit/audit.ts";
import { promptFiles } from "../../audit/prompts.ts";
import { plural } from "../../base/text.ts";
import { loadSuite } from "../../suite/load.ts";
import { collect } from "../options.ts";
import { addListingOptions, type ListingOptions, openListing } from "../output/listing.ts";
import { openProgress } from "../output/progress.ts";
import { readInputs } from "../run/inputs.ts";
import { addSuiteOptions, prepareRun, type SuiteOptions } from "../run/prepare.ts";
import { interruptSignal } from "../signals.ts";

interface Options extends SuiteOptions, ListingOptions {
  cassettes?: string;
  twice?: boolean;
}

const examples = `
Examples:
  smoke audit --prompt prompts/ --cassettes cassettes
  smoke audit --twice --target http://localhost:8080

It exits 1 if it finds a hazard. Without --twice it sends nothing.`;

export function define(command: Command): void {
  addSuiteOptions(command.argument("[suite]", "a suite file, or a folder with smoke.yaml", "cases"))
    .option(
      "--prompt <path>",
      "a prompt file, folder or pattern (repeatable; default: prompts in the suite's folder)",
      collect,
    )
    .option("--cassettes <dir>", "a folder from smoke gate --record, for latencies and idempotency keys")
    .option("--twice", "run the cases with each write delivered twice, and report what piled up");
  addListingOptions(command).addHelpText("after", examples).action(audit);
}

async function audit(path: string, options: Options): Promise<void> {
  const show = await openListing(options);
  const inputs = readInputs(options);
  const prepared = options.twice ? await prepareRun(path, options) : undefined;
  const { suite } = prepared ?? (await loadSuite(path, inputs, { sending: false }));
  const prompts = await promptFiles(options.prompt, path);
  const progress = prepared && (await openProgress(process.stderr));
  const run = progress && {
    twice: prepared?.cases,
    signal: interruptSignal(),
    onEvent: progress.onEvent.bind(progress),
  };
  const result = await runAudit({ suite, inputs, prompts, cassettes: options.cassettes, ...run }).finally(() =>
    progress?.close(),
  );
  process.exitCode = exitCodes[result.verdict];
  await show(result, [
    ...result.hazards.map(({ kind, where, message }) => `[${kind}] ${where}: ${message}`),
    ...result.notChecked.map((note) => `not checked: ${note}`),
    `${suite.name}: ${plural(result.hazards.length, "hazard")}`,
  ]);
}
