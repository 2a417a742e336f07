import { createReadStream } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UsageError } from "../../../base/errors.ts";
import { fileProblem } from "../../../base/files.ts";
import { inputName } from "../../../base/read.ts";
import { type Span, TraceDataError } from "../span.ts";
import { streamSaved } from "./stream.ts";

export interface TraceFile {
  path: string;
  /** Zero for a pipe. */
  bytes: number;
  /** Why this entry of a folder cannot be read. */
  problem?: string;
}

/** The files at these paths, and those anywhere in a folder that are not hidden. A path that is not there is a usage error. */
export async function findFiles(paths: readonly string[]): Promise<TraceFile[]> {
  const files: TraceFile[] = [];
  for (const path of new Set(paths)) {
    const unreadable = (error: unknown): never => {
      throw new UsageError(`cannot read traces from ${inputName(path)}: ${fileProblem(error)}`);
    };
    const found = path === "-" ? undefined : await stat(path).catch(unreadable);
    if (found?.isDirectory()) await addEntry(path, files, new Set());
    else files.push({ path, bytes: found?.size ?? 0 });
  }
  return files;
}

/** Links are followed, to each folder once. */
async function addEntry(path: string, files: TraceFile[], folders: Set<string>): Promise<void> {
  try {
    const found = await stat(path);
    if (!found.isDirectory()) {
      files.push(
        found.isFile() ? { path, bytes: found.size } : { path, bytes: 0, problem: "it is not a regular file" },
      );
      return;
    }
    const real = await realpath(path);
    if (folders.has(real)) return;
    folders.add(real);
    const names = (await readdir(path)).filter((name) => !name.startsWith("."));
    for (const name of names.sort(new Intl.Collator("en", { numeric: true }).compare))
      await addEntry(join(path, name), files, folders);
  } catch (error) {
    files.push({ path, bytes: 0, problem: fileProblem(error) });
  }
}

export interface FileReader {
  onSpans(spans: readonly Span[]): void;
  /** Something that may hold spans cannot be read. The rest still is. */
  onLoss(problem: string): void;
  onBytes?(count: number): void;
}

export async function readFiles(files: readonly TraceFile[], { onSpans, onLoss, onBytes }: FileReader): Promise<void> {
  async function* chunksOf(path: string): AsyncIterable<Buffer> {
    const stream = path === "-" ? process.stdin : createReadStream(path, { highWaterMark: 2 ** 18 });
    for await (const chunk of stream) {
      onBytes?.(chunk.length);
      yield chunk;
    }
  }
  for (const { path, problem } of files) {
    const lose = (why: string, line?: number): void =>
      onLoss(`${inputName(path)}${line ? `, line ${line}` : ""}: ${why}`);
    if (problem !== undefined) {
      lose(problem);
      continue;
    }
    await streamSaved(chunksOf(path), {
      take({ spans, partial }): void {
        if (partial) lose("the store that wrote it says that it left spans out");
        onSpans(spans);
      },
      skip: lose,
    }).catch((error: unknown) => {
      const { code = "", errno } = error as NodeJS.ErrnoException;
      // Anything else is a fault of ours, and must not pass for a bad file.
      if (!(error instanceof TraceDataError) && errno === undefined) throw error;
      lose(code.startsWith("Z_") ? `it cannot be decompressed (${messageOf(error)})` : fileProblem(error));
    });
  }
}
