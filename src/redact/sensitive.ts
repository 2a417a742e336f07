import { isExactNumber, isObject, jsonOrText } from "../base/json.ts";
import { namedByNeighbour, namedValues, type Wanted } from "./notations.ts";
import { fieldName, isCredentialField } from "./secrets.ts";

export const redacted = "[redacted]";
export const masked = "[masked]";
export const maxDepth = 64;
const maxIds = 10_000;

/** What stands in place of a field's value; undefined if that may be shown. */
export type LabelOf = (field: string) => string | undefined;

export function labelsFor(mask: readonly string[]): LabelOf {
  // Of a path such as customer.email only the last name counts: masking too much is the safe mistake.
  const fields = new Set(mask.map((name) => fieldName(name.slice(name.lastIndexOf(".") + 1))));
  return (field) => (fields.has(fieldName(field)) ? masked : isCredentialField(field) ? redacted : undefined);
}

/** Finds the values of masked and credential-like fields anywhere in the data, in any notation. `ids` gets those of ids. */
export function findSensitive(
  root: unknown,
  labelOf: LabelOf,
  found: (field: string, value: string) => void,
  ids?: Set<unknown>,
): void {
  const wanted = (field: string): Wanted =>
    labelOf(field) === masked ? "contents" : labelOf(field) ? "value" : undefined;
  /** `field` is the sensitive one that the data is in, if any. */
  const walk = (data: unknown, field: string | undefined, depth: number): void => {
    if (depth > maxDepth) return;
    for (const [name, value] of Array.isArray(data) || isObject(data) ? namedByNeighbour(data) : []) {
      if (labelOf(name)) walk(value, name, depth + 1);
    }
    if (Array.isArray(data)) for (const item of data) walk(item, field, depth + 1);
    else if (isObject(data)) {
      // All that is inside a masked field is personal, but an object named `token` also holds its type and expiry.
      const isInMasked = field !== undefined && labelOf(field) === masked;
      for (const [key, item] of Object.entries(data)) {
        if (ids && typeof item === "string" && /(^|_)id$|[a-z]Id$/.test(key) && ids.size < maxIds) ids.add(item);
        walk(item, isInMasked ? field : labelOf(key) && key, depth + 1);
      }
    } else if (typeof data === "string") {
      if (field) found(field, data);
      const inner = /^\s*[{[]/.test(data) ? jsonOrText(data) : data;
      if (inner !== data) walk(inner, field, depth + 1);
      else for (const [name, value] of namedValues(data, wanted)) found(name, value);
    } else if (field && (typeof data === "number" || isExactNumber(data))) found(field, String(data));
  };
  walk(root, undefined, 0);
}
