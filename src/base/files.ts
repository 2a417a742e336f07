import { randomUUID } from "node:crypto";
import { access, constants, mkdir, readlink, realpath, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { messageOf, UsageError } from "./errors.ts";

/** The system's own words, without the name of a temporary file. */
export function fileProblem(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}

/** Such as /dev/stdout or a named pipe, which must be written to and never replaced. */
export async function isStream(path: string): Promise<boolean> {
  if (/^\/dev\/(std(out|err)|fd\/\d+)$/.test(path)) return true;
  const found = await stat(path).catch(() => undefined);
  return found !== undefined && !found.isFile() && !found.isDirectory();
}

/** Also of a file that is not there, or that a link names and that is not there. */
export async function realPathOf(path: string, linksLeft = 40): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || dirname(path) === path) return resolve(path);
    const place = join(await realPathOf(dirname(path), linksLeft), basename(path));
    const target = await readlink(place).catch(() => undefined);
    return target && linksLeft > 0 ? realPathOf(resolve(dirname(place), target), linksLeft - 1) : place;
  }
}

/** Makes the file's folder and proves that it can be written. */
export async function checkWritable(flag: string, path: string): Promise<void> {
  try {
    if (path === "") throw new Error("the path is empty");
    if (await isStream(path)) return await access(path, constants.W_OK);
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

/** A reader finds the old file or the new one, and never a part. */
export async function writeAtomically(path: string, text: string, mode?: number): Promise<void> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  await writeFileAtomic(path, text, { mode });
}
