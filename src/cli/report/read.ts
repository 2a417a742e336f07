import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import type { Report } from "../../api/report.ts";
import { parseReport } from "../../api/report-schema.ts";
import { textIn } from "../../base/encoding.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { fileProblem } from "../../base/files.ts";
import { parseJson } from "../../base/json.ts";
import { clip } from "../../base/text.ts";

const maxMebibytes = 256;

async function readBytes(path: string): Promise<Buffer> {
  const requireRoom = (size: number): void => {
    if (size > maxMebibytes * 2 ** 20) throw new Error(`it is larger than the limit of ${maxMebibytes} MiB`);
  };
  if (path !== "-") requireRoom((await stat(path)).size);
  const chunks: Buffer[] = [];
  let size = 0;
  // A pipe has no size until it has been read.
  for await (const chunk of path === "-" ? process.stdin : createReadStream(path, { highWaterMark: 2 ** 20 })) {
    size += (chunk as Buffer).length;
    requireRoom(size);
    chunks.push(chunk as Buffer);
  }
  return Buffer.concat(chunks);
}

/** A saved JSON report, from a file or with `-` from standard input. */
export async function readReport(path: string): Promise<Report> {
  const source = path === "-" ? "standard input" : path;
  const bytes = await readBytes(path).catch((error) => {
    throw new UsageError(`cannot read ${source}: ${fileProblem(error)}`);
  });
  const text = textIn(bytes);
  if (text.trim() === "") throw new UsageError(`${source} is empty`);
  if (/^\s*\{"event":/.test(text)) {
    throw new UsageError(`${source} holds the events of --format ndjson; a report comes from --json FILE`);
  }
  let data: unknown;
  try {
    data = parseJson(text);
  } catch (error) {
    throw new UsageError(`${source} is not JSON: ${clip(messageOf(error))}`);
  }
  return parseReport(data, source);
}
