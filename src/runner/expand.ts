import { FindingError, inconclusive } from "../api/finding.ts";
import type { Expectation } from "../api/suite/expect.ts";
import type { Scope } from "../suite/variables.ts";

/** The expectation with its variables filled in. JSON Schemas are left as they are. */
export function expandExpectation({ reply, tools, ledgers, ...rest }: Expectation, scope: Scope): Expectation {
  const phrase = (template: string): string => {
    const text = scope.text(template);
    if (text !== "") return text;
    throw new FindingError(inconclusive("evidence", `${template} is empty, and every reply contains the empty text`));
  };
  return {
    ...rest,
    ...(scope.value({ tools, ledgers }) as Expectation),
    reply: reply && {
      ...reply,
      contains: reply.contains?.map(phrase),
      notContains: reply.notContains?.map(phrase),
      matches: reply.matches?.map((pattern) => scope.pattern(pattern)),
    },
  };
}
