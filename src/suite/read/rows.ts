import { extname } from "node:path";
import { asText, isObject, mapLeaves, stringifyJson } from "../../base/json.ts";
import { limits } from "../limits.ts";
import type { Place } from "../problem.ts";
import { builtIns, escapeTemplate, type Reference, referencesIn } from "../template.ts";
import { type Files, isFile } from "./files.ts";
import { beside } from "./includes.ts";
import { type Columns, columnKey, jsonRows, type Row, separatedRows } from "./table.ts";
import { Unreadable } from "./text.ts";

type Mapping = Record<string, unknown>;

const readers = new Map([
  [".csv", separatedRows],
  [".tsv", separatedRows],
  [".jsonl", jsonRows],
]);

/** `say: ${message}` is read before there is a message, so that one built-in name is free for a column. */
const isReserved = (name: string): boolean =>
  name.startsWith("env.") || (name !== "message" && builtIns.includes(name));

/**
 * The suite's cases, with an ordinary case for each row in place of one that has `rows`. `given` names the variables
 * that come from outside the suite.
 */
export async function casesWithRows(
  root: Mapping,
  cases: unknown[],
  files: Files,
  given: readonly string[],
): Promise<unknown[]> {
  const all: unknown[] = [];
  for (const [index, written] of cases.entries()) {
    const made = isObject(written) && "rows" in written ? await rowCases(written, root, files, given) : [written];
    for (const one of made) files.places.set(all, all.push(one) - 1, files.places.get(cases, index));
    if (all.length > limits.cases && made[0] !== written) break;
  }
  return all;
}

async function rowCases(written: Mapping, root: Mapping, files: Files, given: readonly string[]): Promise<Mapping[]> {
  const { rows: path, templates, ...template } = written;
  const place = files.places.get(written, "rows") ?? { file: "." };
  const file = beside(place.file, String(path));
  const refuse = (message: string): [] => {
    files.problems.push({ ...place, message: `rows: ${message}` });
    return [];
  };
  const read = readers.get(extname(file).toLowerCase());
  if (!read) return refuse(`"${path}" must be a .csv, .tsv or .jsonl file; save a spreadsheet as one of those`);
  if (!isFile(file)) return refuse(`there is no file at ${file}`);
  if (typeof template.name !== "string") return refuse("the case needs a name, for rows that have none");

  const shared = { ...root, cases: undefined };
  const own = referencesOf(template);
  const expanded = [templates ?? []].flat().map((name) => columnKey(String(name)));
  const names = [...new Set([...own, ...referencesOf(shared)].map(({ name }) => name))].filter(
    (name) => !isReserved(name),
  );
  const unused = expanded.find((column) => !names.some((name) => columnKey(name) === column));
  if (unused !== undefined) return refuse(`templates names "${unused}", which is no column that the case uses`);
  const defined = new Set([...given, ...namesDefinedIn(shared), ...namesDefinedIn(template)]);
  const isDefined = (name: string): boolean => defined.has(name) || defined.has(name.replace(/^.*\./, ""));
  const columns: Columns = {
    wanted: new Set(["name", ...names.map(columnKey)]),
    required: names.filter(
      (name) =>
        name !== "message" && !isDefined(name) && own.some((used) => used.name === name && used.fallback === undefined),
    ),
  };
  const rows = await files.withText(file, (text) => {
    const found = read(text, columns);
    if (found.length === 0) throw new Unreadable("it has no rows, and no case is never a pass", 1);
    if (found.length > limits.cases)
      throw new Unreadable(`it has ${found.length} rows, and the limit is ${limits.cases}`);
    files.size.characters += found.length * stringifyJson(template).length;
    if (files.size.characters > limits.characters)
      throw new Unreadable("a case for each row passes the limit of 32 MiB");
    return found;
  });
  for (const name of names.filter((one) => !expanded.includes(columnKey(one)))) {
    const row = rows?.find(({ cells }) => referencesOf(cells.get(columnKey(name))).length > 0);
    const message = `a cell of "${name}" holds \${…}, and is sent as it is; to expand it, give the case templates: [${name}]`;
    if (row) files.warnings.push({ file, line: row.line, message });
  }
  return (rows ?? []).map((row, index) => {
    const made = caseOf(template, row, index, names, expanded);
    const at: Place = { file, line: row.line };
    for (const key of Object.keys(template)) files.places.set(made, key, files.places.get(written, key));
    files.places.set(made, "name", at);
    files.places.setRow(made, written, at);
    return made;
  });
}

function caseOf(
  template: Mapping,
  { cells }: Row,
  index: number,
  names: readonly string[],
  expanded: readonly string[],
): Mapping {
  const asData = (cell: unknown): unknown =>
    mapLeaves(cell, (leaf) => (typeof leaf === "string" ? escapeTemplate(leaf) : leaf));
  const vars = names.flatMap((name) => {
    const [key, cell] = [columnKey(name), cells.get(columnKey(name))];
    return cells.has(key) ? [[name, expanded.includes(key) ? cell : asData(cell)]] : [];
  });
  return {
    ...template,
    name: asText(cells.get("name") ?? "") || `${template.name}-${index + 1}`,
    vars: { ...(isObject(template.vars) && template.vars), ...Object.fromEntries(vars) },
  };
}

/** In keys too. Text that cannot be parsed is reported by the suite's rules. */
function referencesOf(value: unknown): Reference[] {
  if (Array.isArray(value)) return value.flatMap(referencesOf);
  if (isObject(value)) return referencesOf(Object.entries(value));
  try {
    return referencesIn(value);
  } catch {
    return [];
  }
}

function namesDefinedIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(namesDefinedIn);
  return Object.entries(isObject(value) ? value : {}).flatMap(([key, item]) =>
    ["vars", "capture", "pools"].includes(key) && isObject(item) ? Object.keys(item) : namesDefinedIn(item),
  );
}
