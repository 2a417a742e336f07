import type { Command } from "commander";
import { plural } from "../../base/text.ts";
import { plain, plainJson } from "../../reports/plain.ts";
import { validateSuite } from "../../suite/load.ts";
import { formatOption } from "../options.ts";
import { warn } from "../output/streams.ts";
import { addInputOptions, type InputOptions, readInputs } from "../run/inputs.ts";

const examples = `
Examples:
  smoke validate
  smoke validate --format json    # lists the cases
  smoke validate cases/smoke.yaml --env-file .env --var customer=test_1

Exit codes: 0 valid, with or without warnings; 2 invalid, or a draft with marked gaps.`;

export function define(command: Command): void {
  addInputOptions(command.argument("[suite]", "a suite file, or a folder with smoke.yaml", "cases"))
    .addOption(formatOption().default("pretty"))
    .addHelpText("after", examples)
    .action(validate);
}

async function validate(path: string, options: InputOptions & { format: string }): Promise<void> {
  const { suite, warnings } = await validateSuite(path, readInputs(options));
  for (const warning of warnings) warn(warning);
  const counts = [
    suite.cases.length > 0 ? plural(suite.cases.length, "case") : "no case, so it serves only scan and watch",
    ...(warnings.length > 0 ? [plural(warnings.length, "warning")] : []),
  ];
  const cases = suite.cases.map(({ name, description, tags }) => ({ name, description, tags }));
  process.stdout.write(
    options.format === "json"
      ? plainJson({ suite: suite.name, cases, warnings })
      : `${plain(suite.name)} is valid: ${counts.join(", ")}\n`,
  );
}
