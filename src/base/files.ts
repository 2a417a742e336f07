import { randomUUID } from "node:crypto";
import { access, appendFile, constants, mkdir, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { messageOf, UsageError } from "./errors.ts";

/** The system's own words, without the name of a temporary file. */
export function fileProblem(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

/** Such as /dev/stdout or a named pipe, which must be written to and never replaced. */
async function isStream(path: string): Promise<boolean> {
  if (/^\/dev\/(std(out|err)|fd\/\d+)$/.test(path)) return true;
  const found = await stat(path).catch(() => undefined);
  return found !== undefined && !found.isFile() && !found.isDirectory();
}

/** Also of a file that is not there. */
export function realPathOf(path: string): Promise<string> {
  return realpath(path).catch(() => resolve(path));
}

/** Makes the file's folder and proves that it can be written. Gives the file's real path, if it is a file. */
export async function checkWritable(flag: string, path: string): Promise<string | undefined> {
  try {
    if (path === "") throw new Error("the path is empty");
    if (await isStream(path)) return await access(path, constants.W_OK).then(() => undefined);
    const real = await realPathOf(path);
    const found = await stat(real).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT") throw error;
    });
    if (found?.isDirectory() || /[\\/]$/.test(path)) throw new Error("it is a folder; name a file");
    if (found) await access(real, constants.W_OK);
    await makeFolder(dirname(real));
    const probe = join(dirname(real), `.smoke-${randomUUID()}`);
    await writeFile(probe, "", { flag: "wx" });
    await rm(probe);
    return real;
  } catch (error) {
    throw new UsageError(`${flag}: cannot write ${path}: ${fileProblem(error)}`);
  }
}

/** Node's own recursive mkdir never returns under /proc. */
async function makeFolder(path: string): Promise<void> {
  if (await stat(path).catch(() => undefined)) return;
  if (dirname(path) !== path) await makeFolder(dirname(path));
  await mkdir(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EEXIST") throw error;
  });
}

/** Where `vacate` keeps its copy. */
export function copyOf(path: string): string {
  return `${path}.previous`;
}

/**
 * Removes what an earlier run left at this real path, which would pass for this run's if this one is killed. Gives the
 * function that writes the new file, with the permissions of the old.
 */
export async function vacate(path: string, { keepCopy = false } = {}): Promise<(text: string) => Promise<void>> {
  const found = await stat(path).catch(() => undefined);
  const copy = copyOf(path);
  if (found) await (keepCopy ? rename(path, copy) : rm(path));
  return async (text) => {
    await writeAtomically(path, text, found?.mode);
    if (keepCopy) await rm(copy, { force: true });
  };
}

/** A reader finds the old file or the new one, and never a part. */
export async function writeAtomically(path: string, text: string, mode?: number): Promise<void> {
  if (await isStream(path)) return appendFile(path, text);
  const { default: writeFileAtomic } = await import("write-file-atomic");
  await writeFileAtomic(path, text, { mode });
}
