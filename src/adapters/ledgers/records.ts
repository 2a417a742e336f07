import type { LedgerRecord } from "../../api/evidence.ts";
import { asText, isExactNumber, isObject } from "../../base/json.ts";
import { select } from "../../base/json-path.ts";
import { clip } from "../../base/text.ts";

export const maxRecords = 10_000;
export const readTimeoutMs = 10_000;

/** Without an id, a new record cannot be told from an old one. */
export function recordOf(data: unknown, idPath: string): LedgerRecord {
  const id = select(data, idPath);
  if ((typeof id === "string" && id !== "") || typeof id === "number" || isExactNumber(id)) {
    return { id: asText(id), data };
  }
  throw new Error(`a record has no id at ${idPath} (${shapeOf(data)}); set id to a field that is unique`);
}

/** Describes outside data without showing its values. */
export function shapeOf(data: unknown): string {
  if (isObject(data)) return `it has ${clip(Object.keys(data).join(", ")) || "no keys"}`;
  if (data === null || data === undefined) return data === null ? "it is null" : "it is absent";
  return `it is ${Array.isArray(data) ? "a list" : `a ${isExactNumber(data) ? "number" : typeof data}`}`;
}

export function tooMuch(limit: string): Error {
  return new Error(`it holds more than the limit of ${limit}; narrow its query to one test account`);
}
