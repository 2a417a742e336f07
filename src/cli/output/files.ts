// The files that report flags name. Only an earlier report or an empty file is ever replaced, and never an input.
import { appendFile, rm, stat } from "node:fs/promises";
import { sep } from "node:path";
import { UsageError } from "../../base/errors.ts";
import { checkWritable, isStream, realPathOf, writeAtomically } from "../../base/files.ts";
import { readText } from "../../base/read.ts";
import { isReport, maxReportBytes } from "../../reports/recognise.ts";

const fileFormats = ["json", "junit", "html", "markdown"] as const;

type FileFormat = (typeof fileFormats)[number];

export type ReportFiles = Partial<Record<FileFormat, string>>;

/** The options that name something to read. */
export interface InputFiles {
  baseline?: string;
  rejudge?: string;
  merge?: string[];
  envFile?: string[];
  prompt?: string[];
  /** The command's arguments: files, folders whose files are all read, or `-` for standard input. */
  inputs?: readonly string[];
}

export interface ReportFile {
  format: FileFormat;
  path: string;
  /** Removes an earlier run's report, which would pass for this run's if this one is killed. */
  vacate(): Promise<void>;
  write(text: string): Promise<void>;
}

/** Throws a `UsageError` for a path that must not or cannot be written. It changes no file. */
export async function checkFiles(options: ReportFiles & InputFiles): Promise<ReportFile[]> {
  const { baseline, rejudge, merge, envFile, prompt, inputs } = options;
  const read = [baseline, rejudge, merge, envFile, prompt, inputs].flatMap((paths) => paths ?? []);
  const files: ReportFile[] = [];
  for (const format of fileFormats) {
    const path = options[format];
    if (path === undefined) continue;
    if ((await isStream(path)) || (await isJobSummary(path))) {
      files.push({ format, path, vacate: async () => {}, write: (text) => appendFile(path, text) });
      continue;
    }
    for (const other of files) {
      if (await isSameFile(path, other.path))
        throw new UsageError(`--${other.format} and --${format} both name ${path}`);
    }
    files.push(await replaceable(format, path, read));
  }
  for (const { format, path } of files) await checkWritable(`--${format}`, path);
  return files;
}

/** GitHub's job summary may hold what the step wrote before, so it is only added to. */
export async function isJobSummary(path: string | undefined): Promise<boolean> {
  const summary = process.env.GITHUB_STEP_SUMMARY;
  return Boolean(path && summary && (await isSameFile(path, summary)));
}

async function replaceable(format: FileFormat, path: string, inputs: readonly string[]): Promise<ReportFile> {
  const refusal = (why: string): UsageError =>
    new UsageError(`--${format} takes the file to write, but ${path} ${why}; name another file`);
  const real = await realPathOf(path);
  const found = await stat(real).catch(() => undefined);
  for (const input of inputs) {
    // An empty file among traces may be one that a collector has just opened.
    const isAmong = found?.size === 0 && real.startsWith((await realPathOf(input)) + sep);
    if (isAmong || (await isSameFile(real, input === "-" ? "/dev/stdin" : input))) throw refusal("is an input");
  }
  if (await holdsOtherData(real)) throw refusal("exists and is not a Smokegate report");
  return {
    format,
    path,
    vacate: async () => (found?.size ? rm(real, { force: true }) : undefined),
    async write(text): Promise<void> {
      if (await holdsOtherData(real)) throw new Error("another file has taken its place");
      await writeAtomically(real, text, found?.mode);
    },
  };
}

async function holdsOtherData(path: string): Promise<boolean> {
  if (!(await stat(path).catch(() => undefined))?.isFile()) return false;
  const text = await readText(path, maxReportBytes).catch(() => undefined);
  return text === undefined || (text.trim() !== "" && !isReport(text));
}

/** Through symbolic and hard links, and whether or not the file is there yet. */
async function isSameFile(...paths: [string, string]): Promise<boolean> {
  const [first, second] = await Promise.all(
    paths.map(async (path) => {
      const found = await stat(path, { bigint: true }).catch(() => undefined);
      return found?.ino ? `${found.dev}:${found.ino}` : realPathOf(path);
    }),
  );
  return first === second;
}
