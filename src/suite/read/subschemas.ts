import { isObject } from "../../base/json.ts";

const holdsOne =
  /^(items|additionalItems|unevaluatedItems|contains|additionalProperties|unevaluatedProperties|propertyNames|not|if|then|else|contentSchema|prefixItems|allOf|anyOf|oneOf)$/;
const holdsNamed = /^(properties|patternProperties|dependentSchemas|dependencies|\$defs|definitions)$/;

/** A copy of a JSON Schema with `change` applied to each schema directly in it. Data, as in `const`, is left alone. */
export function mapSubschemas(
  schema: Record<string, unknown>,
  change: (subschema: unknown, at: string) => unknown,
): Record<string, unknown> {
  const under = (keyword: string, value: unknown): unknown => {
    if (holdsOne.test(keyword)) {
      return Array.isArray(value) ? value.map((item) => change(item, keyword)) : change(value, keyword);
    }
    if (!holdsNamed.test(keyword) || !isObject(value)) return value;
    const isNames = (item: unknown): boolean => keyword === "dependencies" && Array.isArray(item);
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, isNames(item) ? item : change(item, `${keyword}.${name}`)]),
    );
  };
  return Object.fromEntries(Object.entries(schema).map(([keyword, value]) => [keyword, under(keyword, value)]));
}
