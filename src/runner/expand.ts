import { FindingError, inconclusive } from "../api/finding.ts";
import type { Expectation } from "../api/suite/expect.ts";
import { isObject } from "../base/json.ts";
import type { Scope } from "../suite/variables.ts";

/** The expectation with its variables filled in. JSON Schemas are left as they are. */
export function expandExpectation({ reply, tools, ledgers, ...rest }: Expectation, scope: Scope): Expectation {
  const phrase = (template: string): string => nonEmpty(scope.text(template), template);
  return {
    ...rest,
    ...(expandValue({ tools, ledgers }, scope) as Expectation),
    reply: reply && {
      ...reply,
      contains: reply.contains?.map(phrase),
      notContains: reply.notContains?.map(phrase),
      matches: reply.matches?.map((pattern) => scope.pattern(pattern)),
    },
  };
}

/** In a `$matches`, as in a reply's pattern, a variable's value matches only itself. */
function expandValue(template: unknown, scope: Scope): unknown {
  if (Array.isArray(template)) return template.map((item) => expandValue(item, scope));
  if (!isObject(template)) return scope.value(template);
  const expandField = (key: string, item: unknown): unknown => {
    if (key === "$matches" && typeof item === "string") return scope.pattern(item);
    return key === "$contains" ? nonEmpty(expandValue(item, scope), String(item)) : expandValue(item, scope);
  };
  return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, expandField(key, item)]));
}

function nonEmpty<T>(value: T, template: string): T {
  if (value !== "") return value;
  throw new FindingError(inconclusive("evidence", `${template} is empty, and every text contains the empty text`));
}
