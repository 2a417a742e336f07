import type { Command } from "commander";
import { findFiles } from "../../adapters/traces/formats/files.ts";
import { formatSize } from "../../base/text.ts";
import { scan } from "../../live/scan.ts";
import { addLiveOptions, type LiveOptions, runLive } from "../live.ts";
import { addOutputOptions } from "../output/index.ts";

const examples = `
The suite needs only version, name and tools. Without --candidate and --stable, every finding counts.

Examples:
  smoke scan traces/ --suite cases --html report.html
  zcat otel-*.jsonl.gz | smoke scan - --suite tools.yaml --stable 1.4.0 --candidate 1.5.0

Exit codes: 0 clean, 1 a finding, 2 wrong usage, 3 no conversation could be judged, too many turns could not,
one may hold a duplicate, or a file of traces could not be read to its end.`;

export function define(command: Command): void {
  command
    .argument("<paths...>", "saved traces in any format that trace show reads: files, folders, or - for standard input")
    .option("--suite <suite>", "a suite file, or a folder with smoke.yaml", "cases");
  addOutputOptions(addLiveOptions(command), ["pretty", "json"])
    .addHelpText("after", examples)
    .action((paths: string[], options: LiveOptions & { suite: string }) =>
      runLive("scan", options.suite, { ...options, inputs: paths }, async (engine, line) => {
        const files = await findFiles(paths);
        const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
        const ofTotal = (bytes: number): string => (bytes <= total ? ` of ${formatSize(total)}` : "");
        return scan(files, engine, (bytes, spans) =>
          line.show(() => `Scanning: ${formatSize(bytes)}${ofTotal(bytes)}, ${spans} spans`),
        );
      }),
    );
}
