import { isObject, own } from "../../base/json.ts";
import { clip } from "../../base/text.ts";
import { type Path, type Place, type PlacedProblem, type Problem, showPath } from "../problem.ts";

/** Where each key of a mapping, and each item of a list, was written. */
export class Places {
  readonly #places = new WeakMap<object, Map<PropertyKey, Place>>();
  readonly #rows = new WeakMap<object, { place: Place; seen: Map<string, PlacedProblem> }>();
  readonly #seenInRows = new WeakMap<object, Map<string, PlacedProblem>>();

  get(holder: object, key: PropertyKey): Place | undefined {
    return this.#places.get(holder)?.get(key);
  }

  set(holder: object, key: PropertyKey, place: Place | undefined): void {
    if (place) this.#places.set(holder, (this.#places.get(holder) ?? new Map()).set(key, place));
  }

  /** Notes the row, and the case as it was written, that a case was made from. */
  setRow(made: object, written: object, place: Place): void {
    const seen = this.#seenInRows.get(written) ?? new Map();
    this.#seenInRows.set(written, seen);
    this.#rows.set(made, { place, seen });
  }

  /** The place of the deepest part of the path that was written, and the path as it was written. */
  find(root: unknown, path: Path): { place?: Place; written: Path } {
    const written: PropertyKey[] = [];
    let place: Place | undefined;
    let value = root;
    for (const key of path) {
      // A single item stands for a list of one.
      if (typeof key === "number" && !Array.isArray(value)) continue;
      written.push(key);
      const holder = isObject(value) || Array.isArray(value) ? (value as Record<string, unknown>) : undefined;
      place = (holder && this.get(holder, key)) ?? place;
      value = own(holder, String(key));
    }
    return { place, written };
  }

  /** A case goes by its name, since its number means nothing once files are included. */
  describe(root: Record<string, unknown>, file: string, { path, message }: Problem): PlacedProblem {
    const { place = { file, line: 1 }, written } = this.find(root, path);
    const [section, index, ...rest] = written;
    const testCase: unknown = section === "cases" && Array.isArray(root.cases) ? root.cases[Number(index)] : undefined;
    const name = isObject(testCase) && typeof testCase.name === "string" ? testCase.name : undefined;
    const row = isObject(testCase) ? this.#rows.get(testCase) : undefined;
    const from = row && row.place !== place ? ` (${row.place.file}:${row.place.line})` : "";
    const label = name === undefined ? [showPath(written)] : [`case "${clip(name, 80)}"${from}`, showPath(rest)];
    // What is wrong in the same way for every row is said once.
    const key = JSON.stringify([place, rest, message]);
    const problem = row?.seen.get(key) ?? { ...place, message: [...label, message].filter(Boolean).join(": ") };
    row?.seen.set(key, problem);
    return problem;
  }
}
