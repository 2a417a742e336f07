import { expect, test } from "vitest";
import { suiteSchema } from "../../src/api/suite/suite.ts";
import { matches } from "../../src/base/match.ts";
import { expandExpectation } from "../../src/runner/expand.ts";
import { Scope } from "../../src/suite/variables.ts";

const scope = Scope.of(suiteSchema.parse({ version: 1, name: "s" }), { env: {}, vars: { order: "a.1", note: "" } });
const expand = (result) => expandExpectation({ tools: { look: { result } } }, scope).tools?.look?.result;

test("a variable in $matches matches only itself", () => {
  const expected = expand({ $matches: "^${order}$" });
  expect([matches(expected, "a.1"), matches(expected, "ax1")]).toEqual([true, false]);
});

test("a $contains whose variable is empty is refused, since it could not fail", () => {
  expect(() => expand({ $contains: "${note}" })).toThrow("${note} is empty");
});
