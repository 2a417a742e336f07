import type { LiveReport } from "../../api/live.ts";
import type { Report } from "../../api/report.ts";
import { isLiveReport, parseLiveReport, parseReport } from "../../api/report-schema.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { fileProblem } from "../../base/files.ts";
import { parseJson } from "../../base/json.ts";
import { inputName, readText } from "../../base/read.ts";
import { clip } from "../../base/text.ts";
import { maxReportBytes } from "../../reports/recognise.ts";

/** A saved JSON report, from a file or with `-` from standard input. */
export async function readReport(path: string): Promise<Report> {
  return parseReport(await readJson(path), inputName(path));
}

/** The same, or the report of a scan or a watch. */
export async function readAnyReport(path: string): Promise<Report | LiveReport> {
  const data = await readJson(path);
  return (isLiveReport(data) ? parseLiveReport : parseReport)(data, inputName(path));
}

export async function readLiveReport(path: string): Promise<LiveReport> {
  const data = await readJson(path);
  if (!isLiveReport(data)) throw new UsageError(`${inputName(path)} is not the report of a scan or a watch`);
  return parseLiveReport(data, inputName(path));
}

async function readJson(path: string): Promise<unknown> {
  const source = inputName(path);
  const text = await readText(path, maxReportBytes).catch((error) => {
    throw new UsageError(`cannot read ${source}: ${fileProblem(error)}`);
  });
  if (text.trim() === "") throw new UsageError(`${source} is empty`);
  if (/^\s*\{"event":/.test(text)) {
    throw new UsageError(`${source} holds the events of --format ndjson; a report comes from --json FILE`);
  }
  try {
    return parseJson(text);
  } catch (error) {
    throw new UsageError(`${source} is not JSON: ${clip(messageOf(error))}`);
  }
}
