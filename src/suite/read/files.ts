import { existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf, UsageError } from "../../base/errors.ts";
import { readBytes, TooLargeError } from "../../base/read.ts";
import { limits } from "../limits.ts";
import { invalidSuite } from "../problem.ts";
import { parseDocument, type ReadState } from "./document.ts";
import { Places } from "./places.ts";
import { decodeText, Unreadable } from "./text.ts";

export const suiteNames = ["smoke.yaml", "smoke.yml", "smoke.json"];

export function findSuite(path: string): string {
  const start = "name a suite's file or folder, or write one with `smoke init`";
  if (!existsSync(path)) throw new UsageError(`there is no suite at ${path}; ${start}`);
  if (!statSync(path).isDirectory()) return path;
  const [file, other] = suiteNames.map((name) => join(path, name)).filter((name) => existsSync(name));
  if (file === undefined) throw new UsageError(`there is no smoke.yaml in ${path}; ${start}`);
  if (other !== undefined) throw new UsageError(`both ${file} and ${other} exist; name the one that you mean`);
  return file;
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Equal for two paths to one file. A pipe has no real path. */
export function identityOf(path: string): string {
  return isFile(path) ? realpathSync.native(path) : path;
}

/** Reads each of a suite's files once, within the limits that they share. */
export class Files implements ReadState {
  readonly places = new Places();
  readonly problems: ReadState["problems"] = [];
  readonly warnings: ReadState["problems"] = [];
  readonly size = { tokens: 0, values: 0, characters: 0 };
  readonly #read = new Map<string, unknown>();
  #bytes = 0;

  /** Undefined for a file that cannot be read; `problems` then says why. */
  async read(file: string): Promise<unknown> {
    const identity = identityOf(file);
    if (this.#read.has(identity)) return this.#read.get(identity);
    const data = await this.withText(file, (text) => parseDocument(file, text, this));
    this.#read.set(identity, data);
    return data;
  }

  /** What `parse` makes of a file's text. If it throws, that becomes one of the `problems`. */
  async withText<T>(file: string, parse: (text: string) => T): Promise<T | undefined> {
    try {
      if (this.#read.size >= limits.files) throw new Unreadable(`a suite is limited to ${limits.files} files`);
      // A file that is named `-` is not standard input.
      const bytes = await readBytes(resolve(file), limits.bytes - this.#bytes);
      this.#bytes += bytes.length;
      return parse(decodeText(bytes));
    } catch (error) {
      const isTooLarge = error instanceof TooLargeError;
      const message = isTooLarge ? "a suite's files together are limited to 4 MiB" : messageOf(error);
      this.problems.push({ file, line: error instanceof Unreadable ? error.line : undefined, message });
      if (isTooLarge || this.#isOverLimit()) throw invalidSuite(this.problems);
      return undefined;
    }
  }

  #isOverLimit(): boolean {
    const used = { ...this.size, files: this.#read.size + 1 };
    return Object.entries(used).some(([name, amount]) => amount > limits[name as keyof typeof used]);
  }
}
