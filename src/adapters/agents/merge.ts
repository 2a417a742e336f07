import type { Variables } from "../../api/suite/variables.ts";
import { asText, isObject, own } from "../../base/json.ts";
import type { Fields } from "./fields.ts";

/** Merges a suite's `body` into a protocol's request, key by key. `null` removes one of the protocol's keys. */
export function merge(request: Fields, template: unknown, variables: Variables): Fields {
  if (!isObject(template)) return request;
  const entries = Object.entries(template).map(([key, written]): [string, unknown] => {
    const current = own(request, key);
    if (written === null && current !== undefined) return [key, undefined];
    if (isObject(current) && isObject(written)) return [key, merge(current, written, variables)];
    const value = variables.value(written);
    // A list that holds the message itself stands alone, or the agent would be asked twice in one request.
    const precedes = Array.isArray(current) && Array.isArray(value) && !/\$\{\s*message\s*\}/.test(asText(written));
    return [key, precedes ? [...value, ...current] : value];
  });
  return { ...request, ...Object.fromEntries(entries) };
}
