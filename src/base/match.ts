import { decimalOf } from "./decimal.ts";
import { isObject, own } from "./json.ts";
import { select } from "./json-path.ts";

export interface Mismatch {
  /** Such as `customer.id`; empty for the value itself. */
  path: string;
  expected: unknown;
  actual: unknown;
}

/** A field by its name, by names with dots between, or by a JSONPath. */
export function fieldOf(data: unknown, key: string): unknown {
  if (/^\$[.[]/.test(key)) return select(data, key);
  if (!isObject(data)) return undefined;
  return Object.hasOwn(data, key) || !key.includes(".")
    ? own(data, key)
    : key.split(".").reduce(fieldOf, data as unknown);
}

/** Amounts are equal as exact decimals, whether they are written as numbers or as text. */
export function sameScalar(expected: unknown, actual: unknown): boolean {
  if (expected === actual) return true;
  const [left, right] = [decimalOf(expected), decimalOf(actual)];
  if (left && right) return left.eq(right);
  return typeof expected === "string" && typeof actual === "string" && expected.normalize() === actual.normalize();
}

/** The first place where `actual` departs from `expected`. Objects may have more fields; arrays match item by item. */
export function mismatch(expected: unknown, actual: unknown, path = ""): Mismatch | undefined {
  const here = { path, expected, actual };
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual) || actual.length !== expected.length) return here;
    return expected.map((item, index) => mismatch(item, actual[index], `${path}[${index}]`)).find(Boolean);
  }
  if (!isObject(expected)) return sameScalar(expected, actual) ? undefined : here;
  if (!isObject(actual) && !Array.isArray(actual)) return here;
  return Object.entries(expected)
    .map(([key, item]) => mismatch(item, fieldOf(actual, key), path ? `${path}.${key}` : key))
    .find(Boolean);
}

export function matches(expected: unknown, actual: unknown): boolean {
  return mismatch(expected, actual) === undefined;
}

/** What of a record counts when asking whether it has changed. */
export function watchedPart(data: unknown, watch: readonly string[] = []): unknown {
  const values = watch.map((field) => fieldOf(data, field));
  // Misspelt fields would equal themselves for ever, so a record with none of them is watched whole.
  return values.some((value) => value !== undefined) ? values : data;
}
