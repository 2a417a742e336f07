import { existsSync } from "node:fs";
import { access, constants, mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, UsageError } from "../../../base/errors.ts";
import { writeAtomically } from "../../../base/files.ts";
import { isObject, parseJson, stringifyJson } from "../../../base/json.ts";
import { readText } from "../../../base/read.ts";
import { digest } from "../message.ts";
import { type Cassette, cassetteSchema, cassetteVersion, type Take } from "./format.ts";

const maxCassetteBytes = 128 * 1024 * 1024;
const ending = ".cassette.json";

async function readCassette(path: string): Promise<Cassette> {
  try {
    const data = parseJson(await readText(path, maxCassetteBytes));
    if (isObject(data) && typeof data.version === "number" && data.version > cassetteVersion) {
      throw new Error(`it has version ${data.version}, which needs a newer Smokegate`);
    }
    const { data: cassette, error } = cassetteSchema.safeParse(data);
    if (cassette) return cassette;
    throw new Error(`${error.issues[0]?.path.join(".")}: ${error.issues[0]?.message}`);
  } catch (error) {
    throw new UsageError(`the cassette ${path} cannot be read: ${messageOf(error)}`);
  }
}

/** The suite's cassettes in a folder, by case. */
export async function readCassettes(folder: string, suite: string): Promise<Map<string, Cassette>> {
  const names = await readdir(folder).catch((error: unknown) => {
    throw new UsageError(`cannot read cassettes from ${folder}: ${messageOf(error)}`);
  });
  const cassettes = new Map<string, Cassette>();
  for (const name of names.filter((file) => file.endsWith(ending)).sort()) {
    const cassette = await readCassette(join(folder, name));
    if (cassette.suite === suite) cassettes.set(cassette.case, cassette);
  }
  if (cassettes.size > 0) return cassettes;
  throw new UsageError(`${folder} has no cassette of the suite ${suite}; make some with smoke gate --record ${folder}`);
}

export type SaveTake = (testCase: string, take: Take) => Promise<void>;

/** The digest keeps apart names that differ only in letter case, or in what a file's name cannot hold. */
function fileName(suite: string, testCase: string): string {
  const id = digest(JSON.stringify([suite, testCase])).slice(0, 8);
  return `${testCase.replace(/[^\w-]+/g, "_").slice(0, 80)}-${id}${ending}`;
}

/** A damaged cassette may be recorded again, so its keys are enough to tell it from another file. */
async function requireReplaceable(path: string): Promise<void> {
  const text = existsSync(path) ? await readText(path, maxCassetteBytes) : "";
  if (text.trim() === "" || ['"suite":', '"case":', '"takes":'].every((key) => text.includes(key))) return;
  throw new Error(`${path} exists and is not a cassette`);
}

/** Gives the function that saves a take. A case's first take replaces its old cassette. */
export async function cassetteWriter(folder: string, suite: string, cases: readonly string[]): Promise<SaveTake> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
    for (const testCase of cases) await requireReplaceable(join(folder, fileName(suite, testCase)));
  } catch (error) {
    throw new UsageError(`cannot write cassettes to ${folder}: ${messageOf(error)}`);
  }
  const saved = new Map<string, Take[]>();
  return async (testCase, take) => {
    const others = (saved.get(testCase) ?? []).filter(({ repeat }) => repeat !== take.repeat);
    const takes = [...others, take].sort((a, b) => a.repeat - b.repeat);
    saved.set(testCase, takes);
    const cassette: Cassette = { version: cassetteVersion, suite, case: testCase, takes };
    await writeAtomically(join(folder, fileName(suite, testCase)), `${stringifyJson(cassette, 2)}\n`);
  };
}
