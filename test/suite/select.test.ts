import { expect, test } from "vitest";
import { UsageError } from "../../src/base/errors.ts";
import { selectCases } from "../../src/suite/select.ts";

const cases = [
  { name: "refund", tags: ["money"] },
  { name: "cancel", tags: ["money", "slow"] },
  { name: "café", tags: [] },
];

test.each([
  [{}, ["refund", "cancel", "café"]],
  [{ cases: ["cafe\u0301", "refund"] }, ["refund", "café"]],
  [{ tags: ["money"], excludeTags: ["slow"] }, ["refund"]],
  [{ cases: ["refund", "cancel"], tags: ["slow"] }, ["cancel"]],
])("%j selects %j", (selection, names) => {
  expect(selectCases({ cases }, selection).map(({ name }) => name)).toEqual(names);
});

test.each([
  [{ cases: ["refund", "cancle"] }, '--case "cancle" matches no case; did you mean "cancel"?'],
  [{ tags: ["money", "fast"] }, '--tag "fast" matches no case'],
  [{ excludeTags: ["slwo"] }, '--exclude-tag "slwo" matches no case'],
  [{ tags: ["slow"], excludeTags: ["money"] }, "leaves no case"],
])("%j is wrong usage", (selection, message) => {
  expect(() => selectCases({ cases }, selection)).toThrow(UsageError);
  expect(() => selectCases({ cases }, selection)).toThrow(message);
});
