import type { Command } from "commander";
import { findFiles } from "../../adapters/traces/formats/files.ts";
import { formatSize } from "../../base/text.ts";
import { scan } from "../../live/scan.ts";
import { addLiveOptions, type LiveOptions, runLive } from "../live.ts";
import { addOutputOptions } from "../output/index.ts";

const examples = `
The suite needs only version, name and tools. With nothing to compare, every finding counts.

Examples:
  smoke scan traces/ --suite cases --html report.html
  zcat otel-*.jsonl.gz | smoke scan - --suite tools.yaml --stable 1.4.0 --candidate 1.5.0
  smoke scan today/ --suite tools.yaml --baseline yesterday.json

Exit codes: 0 clean, 1 a certain finding or a regression, 2 wrong usage, 3 possible findings, a candidate that looks
worse, too little that could be judged, or input that could not be read.`;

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
