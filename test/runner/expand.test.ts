import { expect, test } from "vitest";
import type { Expectation } from "../../src/api/suite/expect.ts";
import { suiteSchema } from "../../src/api/suite/suite.ts";
import { matches } from "../../src/base/match.ts";
import { expandExpectation } from "../../src/runner/expand.ts";
import { Scope } from "../../src/suite/variables.ts";

const scope = Scope.of(suiteSchema.parse({ version: 1, name: "s" }), {
  env: {},
  vars: { order: "a.1", note: "", space: " \n", test: { $matches: "" } },
});
const expand = (result) => expandExpectation({ tools: { look: { result } } }, scope).tools?.look?.result;

test("a variable in $matches matches only itself", () => {
  const expected = expand({ $matches: "^${order}$" });
  expect([matches(expected, "a.1"), matches(expected, "ax1")]).toEqual([true, false]);
});

test.each<Expectation>([
  { reply: { contains: ["${space}"] } },
  { reply: { notContains: ["${note} ${note}"] } },
  ...[
    "${note}",
    "${space}",
    "(?i)${note}",
    ".+${note}",
    "\\b${note}\\b",
    "done|${space}",
    "${note}+",
    "done|",
    ".*",
  ].map((pattern) => ({ reply: { matches: [pattern] } })),
  ...[{ $contains: "${note}" }, { $oneOf: [1, { $matches: "^${note}" }] }, "${test}"].map((result) => ({
    tools: { look: { result } },
  })),
  { ledgers: { refunds: [{ count: 0, where: { order: "${note}" } }] } },
])("%j cannot fail, and is inconclusive", (expectation) => {
  const finding = expect.objectContaining({
    verdict: "inconclusive",
    message: expect.stringContaining("checks nothing"),
  });
  expect(() => expandExpectation(expectation, scope)).toThrow(expect.objectContaining({ finding }));
});

test.each<Expectation>([
  { reply: { contains: ["order ${note}", "${note:-done}"], notContains: ["\n"] } },
  { reply: { matches: ["^${note}$", "done${note}", "\\S", "^(?!.*sorry)", "^[^<]*$"] } },
  { ledgers: { refunds: [{ count: 1, where: { note: "${note}" }, each: { note: "${note}" } }] } },
])("%j can still fail, and is kept", (expectation) => {
  expect(() => expandExpectation(expectation, scope)).not.toThrow();
});
