import { jsonSchema } from "../api/suite/values.ts";
import { isObject } from "../base/json.ts";
import { limits } from "./limits.ts";
import { InvalidParts, invalidSuite, type Path, type PlacedProblem, type Problem } from "./problem.ts";
import { Files, findSuite } from "./read/files.ts";
import { allCases, isExtension } from "./read/includes.ts";
import { SchemaFiles } from "./read/schema-files.ts";
import { isFor, mapInside, suiteSlot } from "./shape/slot.ts";

type Mapping = Record<string, unknown>;

/** A suite as it was written, in one piece: includes and schema files are inlined, and nothing is expanded. */
export interface Assembled {
  file: string;
  data: Mapping;
  problems: PlacedProblem[];
  warnings: PlacedProblem[];
  damage: InvalidParts;
  place(problem: Problem): PlacedProblem;
}

/** `given` names the variables that come from outside the suite. An included file holds only cases. */
export async function assemble(
  path: string,
  given: readonly string[] = [],
  { includes = true } = {},
): Promise<Assembled> {
  const file = findSuite(path);
  const files = new Files();
  const damage = new InvalidParts();
  const root = await files.read(file);
  if (root === undefined) throw invalidSuite(files.problems);
  if (!isObject(root) || root.apiVersion !== undefined) {
    const found = isObject(root) ? "; this is a Kubernetes manifest" : "";
    throw invalidSuite([{ file, line: 1, message: `a suite is a mapping with version, name and cases${found}` }]);
  }

  if (!includes) delete root.include;
  const before = files.problems.length;
  if (root.include !== undefined && Array.isArray(root.cases ?? [])) root.cases = await allCases(root, file, files);
  if (Array.isArray(root.cases) && root.cases.some((one) => isObject(one) && "rows" in one)) {
    const { casesWithRows } = await import("./read/rows.ts");
    root.cases = await casesWithRows(root, root.cases, files, given);
  }
  // The cases that could not be read stand at the end.
  if (files.problems.length > before && Array.isArray(root.cases)) damage.add(["cases", root.cases.length]);
  if (Array.isArray(root.cases) && root.cases.length > limits.cases) {
    throw invalidSuite([{ file, message: `it has ${root.cases.length} cases, and the limit is ${limits.cases}` }]);
  }

  const sections = Object.fromEntries(Object.entries(root).filter(([key]) => !isExtension(key)));
  const found: [Mapping, Path][] = [];
  mapSchemas(sections, (schema, at) => found.push([schema, at]));
  const schemas = new SchemaFiles(files, file);
  const inlined = new Map<Mapping, Mapping | undefined>();
  for (const [schema, at] of found) {
    if (!inlined.has(schema)) inlined.set(schema, await schemas.inline(schema));
    if (!inlined.get(schema)) damage.add(at);
  }
  return {
    file,
    data: mapSchemas(sections, (schema) => inlined.get(schema) ?? {}) as Mapping,
    problems: files.problems,
    warnings: files.warnings,
    damage,
    place: (problem) => files.places.describe(root, file, problem),
  };
}

/** A copy of a suite with `change` applied to each JSON Schema in it. */
function mapSchemas(
  value: unknown,
  change: (schema: Mapping, at: Path) => unknown,
  slot = suiteSlot(),
  at: Path = [],
): unknown {
  if (isFor(slot, jsonSchema) && isObject(value)) return change(value, at);
  return mapInside(value, slot, (item, inner, key) => mapSchemas(item, change, inner, [...at, key]));
}
