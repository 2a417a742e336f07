import type { Command } from "commander";
import { formats } from "../../reports/index.ts";
import { checkFiles } from "../output/files.ts";
import { addOutputOptions, type OutputOptions, publish } from "../output/index.ts";
import { readAnyReport } from "../report/read.ts";

const examples = `
Examples:
  smoke report smoke.json
  smoke report smoke.json --html smoke.html --junit junit.xml
  smoke report smoke.json --format markdown | gh pr comment --body-file -

It exits 0 once the report is rendered, whatever the verdict in it.`;

export function define(command: Command): void {
  addOutputOptions(command, formats)
    .argument("<file>", "a report that --json wrote, or - for standard input")
    .addHelpText("after", examples)
    .action(async (file: string, options: OutputOptions) => {
      const report = await readAnyReport(file);
      await publish(await checkFiles({ ...options, inputs: [file] }), report, options);
    });
}
