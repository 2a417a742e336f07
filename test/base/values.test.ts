import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { overall } from "../../src/api/verdict.ts";
import { formatDuration, parseDuration } from "../../src/base/duration.ts";
import { parseJson, stringifyJson } from "../../src/base/json.ts";
import { schemaBreach, schemaProblem } from "../../src/base/json-schema.ts";
import { printable } from "../../src/base/text.ts";

it.each([
  ["90s", 90_000],
  ["1m30s", 90_000],
  ["1.5 s", 1500],
  ["250ms", 250],
  ["10", undefined],
  ["-1s", undefined],
  ["1,5s", undefined],
  ["9999h", undefined],
])("reads the duration %s", (text, ms) => {
  expect(parseDuration(text)).toBe(ms);
});

it("writes durations in the unit that suits them", () => {
  expect([999, 1000, 7849, 180_000, 150_000].map(formatDuration)).toEqual([
    "999 ms",
    "1 s",
    "7.8 s",
    "3 min",
    "2 min 30 s",
  ]);
});

it("ranks failed over inconclusive, and takes no verdict at all as no pass", () => {
  expect(overall(["passed", "inconclusive", "failed"])).toBe("failed");
  expect(overall(["passed", "inconclusive"])).toBe("inconclusive");
  expect(overall([])).toBe("inconclusive");
});

it("shows control and direction characters as escapes", () => {
  expect(printable("a\u001b[2J\n\u202eб")).toBe("a\\u001b[2J\\n\\u202eб");
});

describe("JSON", () => {
  it("keeps every digit of a long number", () => {
    const text = '{"id":9007199254740993,"amount":0.12345678901234567891}';
    expect(stringifyJson(parseJson(text))).toBe(text);
  });

  it("is not misled by data that imitates a long number", () => {
    expect(stringifyJson({ isLosslessNumber: true })).toBe('{"isLosslessNumber":true}');
  });

  it("agrees with the built-in parser on all else", () => {
    const same = (text: string) =>
      JSON.stringify(JSON.parse(stringifyJson(parseJson(text)))) === JSON.stringify(JSON.parse(text));
    fc.assert(fc.property(fc.json(), same), { seed: 1, numRuns: 300 });
  });
});

describe("JSON Schema", () => {
  it.each([{ requierd: ["id"] }, { type: "text" }, { format: "emial" }, { required: "id" }, { $async: true }])(
    "refuses %j, which would check nothing",
    (schema) => {
      expect(schemaProblem(schema)).toBeDefined();
    },
  );

  it("follows a schema that refers to itself", () => {
    const schema = { required: ["id"], properties: { parent: { $ref: "#" } } };
    expect(schemaBreach(schema, { id: 1, parent: { id: 2 } })).toBeUndefined();
    expect(schemaBreach(schema, { id: 1, parent: {} })).toContain("$.parent must have required property 'id'");
  });

  it("takes older drafts, OpenAPI's annotations, formats and long integers", () => {
    const schema = {
      $schema: "http://json-schema.org/draft-07/schema#",
      "x-owner": "us",
      example: [],
      items: [{ type: "integer" }, { format: "email" }],
    };
    expect(schemaBreach(schema, parseJson('[9007199254740993, "a@example.com"]'))).toBeUndefined();
    expect(schemaBreach(schema, [1, "a"])).toBe('$.1 must match format "email", but it is "a"');
  });
});
