import { isSafeNumber, LosslessNumber, parse } from "lossless-json";

const longNumber = /[\d.]{16}/;

/** As JSON.parse, but a number that a double would change is kept as its digits. */
export function parseJson(text: string): unknown {
  const plain: unknown = JSON.parse(text);
  if (!longNumber.test(text) || text.includes("__proto__")) return plain;
  return parse(text, null, {
    parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits)),
    onDuplicateKey: ({ newValue }) => newValue,
  });
}

/** The value that the text holds if it is JSON, and otherwise the text. */
export function jsonOrText(text: string): unknown {
  try {
    return parseJson(text.replace(/^\ufeff/, ""));
  } catch {
    return text;
  }
}

export function stringifyJson(value: unknown, indent?: number): string {
  // The library's own stringify trusts a marker property, which outside data can carry too.
  let marker: string | undefined;
  const text = JSON.stringify(
    value,
    (_key, item: unknown) => {
      if (!(item instanceof LosslessNumber) && typeof item !== "bigint") return item;
      marker ??= `exact-${crypto.randomUUID()}`;
      return `${marker}${item.toString()}`;
    },
    indent,
  );
  return (marker ? text.replace(new RegExp(`"${marker}([^"]*)"`, "g"), "$1") : text) ?? "null";
}

export function isExactNumber(value: unknown): value is LosslessNumber {
  return value instanceof LosslessNumber;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !isExactNumber(value);
}

/** A copy with `change` applied to all that is neither an array nor an object. */
export function mapLeaves(value: unknown, change: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!isObject(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, change)]));
}

/** Text stays as it is; anything else becomes JSON. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : stringifyJson(value);
}

/** A key's own value, so that a name such as `constructor` finds nothing. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}
