import { appendFile } from "node:fs/promises";
import type { Command } from "commander";
import type { RunEvent } from "../../api/event.ts";
import type { LiveReport } from "../../api/live.ts";
import type { Report } from "../../api/report.ts";
import type { Verdict } from "../../api/verdict.ts";
import { messageOf } from "../../base/errors.ts";
import { fileProblem } from "../../base/files.ts";
import { type Format, renderReport, type Terminal } from "../../reports/index.ts";
import { renderLiveReport } from "../../reports/live/index.ts";
import { eventLine } from "../../reports/ndjson.ts";
import { plain } from "../../reports/plain.ts";
import { exportsSpans } from "../../telemetry/enabled.ts";
import { formatOption } from "../options.ts";
import { checkFiles, type InputFiles, isJobSummary, type ReportFile, type ReportFiles } from "./files.ts";
import { openProgress } from "./progress.ts";
import { print, usesColor, warn } from "./streams.ts";

type Render = (format: Format, terminal?: Terminal) => Promise<string>;

export interface OutputOptions extends ReportFiles, InputFiles {
  format?: Format;
}

export interface Output {
  onEvent(event: RunEvent): void;
  /** Prints the result and writes the files. It throws if one is lost, unless the run failed: that outranks it. */
  finish(report: Report): Promise<void>;
}

export function addOutputOptions(command: Command, formats: readonly Format[] = ["pretty", "json", "ndjson"]): Command {
  return addFileOptions(command.addOption(formatOption(formats).default("pretty")));
}

export function addFileOptions(command: Command): Command {
  return command
    .option("--json <file>", "write the JSON report")
    .option("--junit <file>", "write JUnit XML")
    .option("--html <file>", "write one self-contained HTML page")
    .option("--markdown <file>", "write Markdown for a pull request");
}

/** Tries every file and then standard output, whatever fails on the way, and says what was lost. */
async function deliver(
  render: Render,
  files: ReportFile[],
  options: OutputOptions,
  printed: boolean,
): Promise<string[]> {
  const lost: string[] = [];
  for (const { format, path, write } of files) {
    await render(format)
      .then(write)
      .catch((error) => lost.push(`--${format}: cannot write ${path}: ${fileProblem(error)}`));
  }
  const terminal = { color: usesColor(process.stdout), width: process.stdout.columns || undefined };
  const text = printed ? "" : await render(options.format ?? "pretty", terminal);
  await print(process.stdout, text).catch((error) => lost.push(`cannot print the result: ${fileProblem(error)}`));
  return lost;
}

/** Nobody asked for the summary, so its loss is only a warning. */
async function addToJobSummary(render: Render, { markdown }: OutputOptions): Promise<void> {
  const path = process.env.GITHUB_STEP_SUMMARY;
  if (!path || (await isJobSummary(markdown))) return;
  await appendFile(path, `\n${await render("markdown")}`).catch((error) => {
    warn(`cannot add to GITHUB_STEP_SUMMARY: ${fileProblem(error)}`);
  });
}

async function exportOwnSpans(report: Report): Promise<void> {
  if (!exportsSpans(process.env)) return;
  const { exportSpans } = await import("../../telemetry/export.ts");
  await exportSpans(report).catch((error) => {
    const hint = "OTEL_TRACES_EXPORTER=none turns this off";
    warn(`the run's own spans were not exported: ${messageOf(error)} (${hint})`);
  });
}

/** Renders a report that is already there: no progress, no job summary and no spans. */
export async function publish(
  files: ReportFile[],
  report: Report | LiveReport,
  options: OutputOptions,
  printed = false,
): Promise<void> {
  const render = "cases" in report ? renderReport.bind(null, report) : renderLiveReport.bind(null, report);
  const lost = await deliver(render, files, options, printed);
  if (lost.length > 0) throw new Error(lost.join("\n"));
}

export interface Delivery {
  /** Prints a report, unless its events were printed as they came, and writes its files. */
  send(render: Render, verdict: Verdict, printed: boolean): Promise<void>;
  /** As `send`, for a report of work that was done elsewhere. */
  publish(report: Report): Promise<void>;
}

/**
 * Comes before all else that can fail or take time, so that no earlier report is left to pass for this command's. A
 * path that must not or cannot be written is a `UsageError` now.
 */
export async function prepareDelivery(options: OutputOptions): Promise<Delivery> {
  const files = await checkFiles(options);
  for (const file of files) await file.vacate();
  return {
    async send(render, verdict, printed): Promise<void> {
      const lost = await deliver(render, files, options, printed);
      await addToJobSummary(render, options);
      if (lost.length > 0 && verdict !== "failed") throw new Error(lost.join("\n"));
      for (const problem of lost) process.stderr.write(`error: ${plain(problem)}\n`);
    },
    publish: (report): Promise<void> => publish(files, report, options),
  };
}

export async function openOutput(options: OutputOptions, delivery?: Delivery): Promise<Output> {
  const { send } = delivery ?? (await prepareDelivery(options));
  const progress = options.format === "ndjson" ? undefined : await openProgress(process.stderr);
  let streamed = false;
  return {
    onEvent(event): void {
      if (progress) progress.onEvent(event);
      else {
        streamed = true;
        process.stdout.write(eventLine(event));
      }
    },
    async finish(report): Promise<void> {
      progress?.close();
      await send(renderReport.bind(null, report), report.verdict, streamed).finally(() => exportOwnSpans(report));
    },
  };
}
