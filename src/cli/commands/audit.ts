import type { Command } from "commander";
import { exitCodes, overall } from "../../api/verdict.ts";
import {
  type Hazard,
  keylessWrites,
  pileUps,
  retryInstructions,
  slowDependencies,
  toolsWithoutLedgerCase,
} from "../../audit/hazards.ts";
import { promptFiles, readPrompt } from "../../audit/prompts.ts";
import { liveSightings, recordedSightings } from "../../audit/sightings.ts";
import { plural } from "../../base/text.ts";
import { createRedactor } from "../../redact/redactor.ts";
import { loadSuite } from "../../suite/load.ts";
import { runDoubled } from "../audit/twice.ts";
import { addListingOptions, type ListingOptions, openListing } from "../gate/listing.ts";
import { collect, readInputs } from "../run/inputs.ts";
import { addSuiteOptions, prepareRun, type SuiteOptions } from "../run/prepare.ts";

interface Options extends SuiteOptions, ListingOptions {
  prompt?: string[];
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
  const inputs = readInputs(options);
  const prepared = options.twice ? await prepareRun(path, options) : undefined;
  const { suite } = prepared ?? (await loadSuite(path, inputs, { sending: false }));
  const show = await openListing(options);
  const prompts = await promptFiles(options.prompt, path);
  const found: Hazard[] = [];
  for (const file of prompts) found.push(...retryInstructions(file, await readPrompt(file)));
  const recorded = options.cassettes === undefined ? [] : await recordedSightings(options.cassettes, suite.name);
  const { results = [], problems = [] } = prepared ? await runDoubled(prepared) : {};
  const sightings = [...recorded, ...liveSightings(results)];
  found.push(...slowDependencies(recorded, suite.tools), ...keylessWrites(sightings));
  found.push(...toolsWithoutLedgerCase(suite), ...pileUps(results));

  const redactor = createRedactor(suite, inputs);
  const hazards = found.map((hazard) => ({ ...hazard, message: redactor.text(hazard.message) }));
  const untimed = Object.keys(suite.tools).filter(
    (name) => suite.tools[name]?.sideEffect && !suite.tools[name].timeout,
  );
  const notChecked = [
    prompts.length === 0 && "retry instructions: no prompt file was found; name one with --prompt",
    recorded.length === 0 && "latencies: there is no recorded request; name cassettes with --cassettes",
    recorded.length > 0 && untimed.length > 0 && `latencies of ${untimed.join(", ")}: no timeout is declared`,
    !sightings.some(({ write }) => write) && "idempotency keys: no write was seen; use --cassettes or --twice",
    ...problems,
  ].filter((note) => note !== false);
  const verdict = overall([hazards.length > 0 ? "failed" : "passed", problems.length > 0 ? "inconclusive" : "passed"]);
  process.exitCode = exitCodes[verdict];
  await show({ version: 1, suite: suite.name, verdict, hazards, notChecked }, [
    ...hazards.map(({ kind, where, message }) => `[${kind}] ${where}: ${message}`),
    ...notChecked.map((note) => `not checked: ${note}`),
    `${suite.name}: ${plural(hazards.length, "hazard")}`,
  ]);
}
