import { decimalOf } from "./decimal.ts";
import { asText, isObject, own, stringifyJson } from "./json.ts";
import { select } from "./json-path.ts";
import { compilePattern } from "./pattern.ts";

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

const tests: Readonly<Record<string, (operand: unknown, actual: unknown) => boolean>> = {
  $contains: (part, actual) => {
    if (Array.isArray(actual)) return actual.some((item) => matches(part, item));
    return isObject(part) ? matches(part, actual) : textOf(actual)?.includes(asText(part).normalize()) === true;
  },
  $matches: (pattern, actual) => {
    const text = textOf(actual);
    return text !== undefined && compilePattern(asText(pattern).normalize()).test(text);
  },
  $min: (least, actual) => compare(actual, least) >= 0,
  $max: (most, actual) => compare(actual, most) <= 0,
  $oneOf: (choices, actual) => Array.isArray(choices) && choices.some((choice) => matches(choice, actual)),
  $unordered: (items, actual) => Array.isArray(items) && Array.isArray(actual) && canPair(items, actual),
};

/** Whether each expected item can have an actual one of its own, with none left over. */
function canPair(expected: readonly unknown[], actual: readonly unknown[]): boolean {
  if (expected.length !== actual.length) return false;
  const fitting = expected.map((item) => [...actual.keys()].filter((index) => matches(item, actual[index])));
  const owners = new Map<number, number[]>();
  // An item that fits several gives its place up to one that fits no other.
  const place = (choices: number[], tried: Set<number>): boolean => {
    const index =
      choices.find((one) => !owners.has(one)) ??
      choices.find((one) => !tried.has(one) && place(owners.get(one) ?? [], tried.add(one)));
    if (index !== undefined) owners.set(index, choices);
    return index !== undefined;
  };
  return fitting.every((choices) => place(choices, new Set()));
}

export const matcherKeys = Object.keys(tests);

function textOf(value: unknown): string | undefined {
  return value === undefined || value === null ? undefined : asText(value).normalize();
}

/** NaN, which passes no bound, unless both are amounts. */
function compare(left: unknown, right: unknown): number {
  const [a, b] = [decimalOf(left), decimalOf(right)];
  return a && b ? a.cmp(b) : Number.NaN;
}

/** Such as `{$min: 1, $max: 5}`, which tests a value and does not spell it out. */
export function isMatcher(value: unknown): boolean {
  const keys = isObject(value) ? Object.keys(value) : [];
  return keys.length > 0 && keys.every((key) => matcherKeys.includes(key));
}

/** Each place where `actual` departs from `expected`. Objects may have more fields; arrays match item by item. */
export function mismatches(expected: unknown, actual: unknown, path = ""): Mismatch[] {
  const here = [{ path, expected, actual }];
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual) || actual.length !== expected.length) return here;
    return expected.flatMap((item, index) => mismatches(item, actual[index], `${path}[${index}]`));
  }
  if (!isObject(expected)) return sameScalar(expected, actual) ? [] : here;
  const entries = Object.entries(expected);
  if (isMatcher(expected)) return entries.every(([key, operand]) => tests[key]?.(operand, actual)) ? [] : here;
  if (!isObject(actual) && !Array.isArray(actual)) return here;
  return entries.flatMap(([key, item]) => mismatches(item, fieldOf(actual, key), path ? `${path}.${key}` : key));
}

export function matches(expected: unknown, actual: unknown): boolean {
  return mismatches(expected, actual).length === 0;
}

/** Equal for two pieces of data that differ only in the order of their fields or the spelling of their amounts. */
export function canonical(data: unknown): string {
  if (Array.isArray(data)) return `[${data.map(canonical).join()}]`;
  if (!isObject(data)) return decimalOf(data)?.toFixed() ?? stringifyJson(data).normalize();
  const keys = Object.keys(data).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(data[key])}`).join()}}`;
}

/** All in the data that is neither an array nor an object. */
export function leavesOf(data: unknown): unknown[] {
  return Array.isArray(data) || isObject(data) ? Object.values(data).flatMap(leavesOf) : [data];
}

/** What of a record counts when asking whether it has changed. */
export function watchedPart(data: unknown, watch: readonly string[] = []): unknown {
  const values = watch.map((field) => fieldOf(data, field));
  // Misspelt fields would equal themselves for ever, so a record with none of them is watched whole.
  return values.some((value) => value !== undefined) ? values : data;
}
