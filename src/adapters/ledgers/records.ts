import type { LedgerRecord } from "../../api/evidence.ts";
import { asText, isExactNumber, isObject } from "../../base/json.ts";
import { isSingular, select, selectAll } from "../../base/json-path.ts";
import { clip } from "../../base/text.ts";
import { PartialReading } from "./port.ts";

export const maxRecords = 10_000;
export const readTimeoutMs = 10_000;

/** Without an id, a new record cannot be told from an old one. */
export function recordOf(data: unknown, idPath: string): LedgerRecord {
  const id = select(data, idPath);
  if ((typeof id === "string" && id !== "") || typeof id === "number" || isExactNumber(id)) {
    return { id: asText(id), data };
  }
  throw new PartialReading(`a record has no id at ${idPath} (${shapeOf(data)}); set id to a field that is unique`);
}

/** Describes outside data without showing its values. */
export function shapeOf(data: unknown): string {
  if (isObject(data)) return `it has ${clip(Object.keys(data).join(", ")) || "no keys"}`;
  if (data === null || data === undefined) return data === null ? "it is null" : "it is absent";
  return `it is ${Array.isArray(data) ? "a list" : `a ${isExactNumber(data) ? "number" : typeof data}`}`;
}

export function tooMuch(limit: string): Error {
  return new PartialReading(`it holds more than the limit of ${limit}; narrow its query to one test account`);
}

/** The items that a path selects, if it leads to a list, and the value that holds them. */
export function listAt(body: unknown, path: string): { list: unknown; items?: unknown[] } {
  const singular = isSingular(path);
  const list = select(body, singular ? path : containerOf(path));
  const items = singular ? list : picked(body, path, list);
  return { list, items: Array.isArray(items) ? items : undefined };
}

/** The longest start of a path that names one value: `$.data` in `$.data[*].node`. */
function containerOf(path: string): string {
  return /^\$(\.[^.[*\s]+|\[\s*(-?\d+|'[^'\\]*'|"[^"\\]*")\s*\])*/.exec(path)?.[0] ?? "$";
}

/** A wildcard or a filter selects nothing from a wrong answer too, so nothing counts as empty only inside a list. */
function picked(body: unknown, path: string, list: unknown): unknown[] | undefined {
  const found = selectAll(body, path);
  if (found.length > 0) return found.flat();
  return Array.isArray(list) && (list.length === 0 || /\?|\*\]?$/.test(path)) ? [] : undefined;
}
