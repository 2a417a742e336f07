import { expect, test } from "vitest";
import { canonical, matches } from "../../src/base/match.ts";

test.each([
  [{ $contains: "broken" }, "It arrived broken.", true],
  [{ $contains: "Broken" }, "It arrived broken.", false],
  [{ $contains: { sku: "a" } }, [{ sku: "b" }, { sku: "a", count: 2 }], true],
  [{ $contains: "a" }, ["ab"], false],
  [{ $contains: "null" }, null, false],
  [{ $matches: "(?i)^ORD_\\d+$" }, "ord_17", true],
  [{ $matches: "^4\\d\\d$" }, 422, true],
  [{ $matches: ".*" }, undefined, false],
  [{ $min: 1, $max: "20.00" }, "20", true],
  [{ $max: 20 }, "20.000000000000000001", false],
  [{ $max: 20 }, null, false],
  [{ $min: 0 }, "plenty", false],
  [{ $oneOf: ["pending", { $min: 5 }] }, 7, true],
  [{ $oneOf: ["pending", "done"] }, "failed", false],
  [{ $unordered: ["a", "b"] }, ["b", "a"], true],
  [{ $unordered: ["a", "b"] }, ["a"], false],
  [{ $unordered: ["a", "b"] }, ["b", "a", "a"], false],
  [{ $unordered: ["a", "a", "b"] }, ["a", "b", "b"], false],
  [{ $unordered: [{ $min: 1 }, { $min: 2 }, 3] }, [3, 2, 1], true],
  [{ $unordered: [{ $min: 1 }, 3, 3] }, [3, 2, 1], false],
  [{ $unordered: ["a"] }, "a", false],
  [{ items: [{ amount: { $min: 5 } }] }, { items: [{ amount: 5 }] }, true],
  [{ contains: "a" }, "abc", false],
  [{ $min: 1, unit: "EUR" }, { $min: 1, unit: "EUR" }, true],
])("%j against %j is %s", (expected, actual, isMatch) => {
  expect(matches(expected, actual)).toBe(isMatch);
});

test("data is alike whatever the order of its fields and the spelling of its amounts, and is never a test", () => {
  expect(canonical({ a: "20.00", b: [1] })).toBe(canonical({ b: [1], a: 20 }));
  expect(canonical({ id: "007" })).not.toBe(canonical({ id: 7 }));
  expect(canonical({ a: { $min: 1 } })).not.toBe(canonical({ a: 5 }));
});
