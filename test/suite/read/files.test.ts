import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { schemaBreach } from "../../../src/base/json-schema.ts";
import { loadSuite } from "../../../src/suite/load.ts";
import { folder } from "../../support/folder.ts";
import { loadFiles } from "../../support/suite.ts";

const head = 'version: 1\nname: x\nagent: {url: "${target}"}\n';
const cases = (name, expect = "{status: 200}") => `cases:\n  - {name: ${name}, say: hi, expect: ${expect}}\n`;
const names = ({ suite }) => suite.cases.map(({ name }) => name);
const inputs = { env: {}, vars: {}, target: "http://127.0.0.1:1" };

test("included cases follow the suite's own, by file name, each file once", async () => {
  const loaded = await loadFiles({
    "smoke.yaml": `${head}include: ["**/*.yaml", flows/a.yaml, 'flows\\c.json', "!flows/draft*"]\n${cases("own")}`,
    "flows/b.yaml": cases("b"),
    "flows/a.yaml": `\ufeff${cases("a")}`,
    "flows/draft.yaml": "not: ready",
    "flows/c.json": '[{"name": "c", "say": "hi", "expect": {"status": 200}}]',
  });
  expect(names(loaded)).toEqual(["own", "a", "b", "c"]);
});

test("an error in an included file names that file and line", async () => {
  const { errors } = await loadFiles({
    "smoke.yaml": `${head}include: [flows/*.yaml, missing/*.yaml]\n${cases("own")}`,
    "flows/a.yaml": `\n${cases("a", "{statu: 200}")}`,
    "flows/b.yaml": `tools: {}\n${cases("own")}`,
    "flows/c.yaml": "cases: []",
  });
  expect(errors.toSorted()).toEqual([
    expect.stringMatching(/^flows\/a.yaml:3:\d+: case "a": expect.statu: unknown key/),
    expect.stringMatching(/^flows\/b.yaml:1:1: an included file holds only cases/),
    expect.stringMatching(/^flows\/b.yaml:3:\d+: case "own": name: an earlier case/),
    expect.stringMatching(/^flows\/c.yaml:1: .*must hold a list of cases/),
    expect.stringMatching(/^smoke.yaml:4:25: include: "missing\/\*.yaml" matches no file/),
  ]);
});

test("a mounted ConfigMap loads, and its hidden copies are not included again", async () => {
  const mount = folder({
    "..2026_01_02/smoke.yaml": `${head}include: "**/*.yaml"`,
    "..2026_01_02/more.yaml": cases("a", "{schema: {$ref: reply.json}}"),
    "..2026_01_02/reply.json": '{"type": "object"}',
    "..2026_01_02/flows/b.yaml": cases("b"),
  });
  symlinkSync("..2026_01_02", join(mount, "..data"));
  for (const name of ["smoke.yaml", "more.yaml", "reply.json", "flows"])
    symlinkSync(`..data/${name}`, join(mount, name));
  expect(names(await loadSuite(mount, inputs))).toEqual(["b", "a"]);
});

test("a folder must hold exactly one suite", async () => {
  await expect(loadSuite(folder(), inputs)).rejects.toThrow("there is no smoke.yaml in");
  await expect(loadSuite(folder({ "smoke.yaml": "", "smoke.json": "" }), inputs)).rejects.toThrow("name the one");
});

async function replySchema(written, files) {
  const { suite, errors } = await loadFiles({ "smoke.yaml": head + cases("a", `{schema: ${written}}`), ...files });
  expect(errors).toEqual([]);
  return (value) => schemaBreach(suite.cases[0].expect.schema, value) === undefined;
}

test("schema files may refer to each other, to themselves and into each other", async () => {
  const allows = await replySchema("{$ref: schemas/order.json}", {
    "schemas/order.json": JSON.stringify({
      $id: "https://example.org/order.json",
      properties: {
        id: { $ref: "#/$defs/id" },
        total: { $ref: "shared/money.yaml" },
        parent: { $ref: "#" },
        $ref: { const: { $ref: "only data" } },
      },
      $defs: { id: { type: "string" } },
    }),
    "schemas/shared/money.yaml":
      'properties: {cents: {$ref: "#/$defs/id"}, order: {$ref: ../order.json}}\n$defs: {id: {type: integer}}',
  });
  expect(
    allows({ id: "a", total: { cents: 1, order: { id: "b" } }, parent: { id: "c" }, $ref: { $ref: "only data" } }),
  ).toBe(true);
  expect(allows({ total: { cents: "1" } })).toBe(false);
  expect(allows({ total: { order: { id: 1 } } })).toBe(false);
  expect(allows({ parent: { id: 1 } })).toBe(false);
});

test("an inline schema may take a part from an OpenAPI file", async () => {
  const allows = await replySchema('{items: {$ref: "api.yaml#/components/schemas/Refund"}}', {
    "api.yaml": `openapi: 3.1.0
components:
  schemas:
    Refund: {required: [id], properties: {id: {$ref: "#/components/schemas/Id"}}}
    Id: {type: integer, maximum: 9223372036854775807}`,
  });
  expect([[{ id: 1 }], [{ id: "1" }], [{}]].map(allows)).toEqual([true, false, false]);
});

test("a file keeps its draft, and may name a part by its anchor", async () => {
  const allows = await replySchema("{$ref: pair.json}", {
    "pair.json": JSON.stringify({
      $schema: "http://json-schema.org/draft-07/schema#",
      items: [{ $ref: "#word" }, { type: "number" }],
      definitions: { word: { $id: "#word", type: "string" } },
    }),
  });
  expect(
    [
      ["a", 1],
      [1, 1],
    ].map(allows),
  ).toEqual([true, false]);
});

test("an included file's schema is looked for beside it, and then beside the suite", async () => {
  const { suite } = await loadFiles({
    "smoke.yaml": `${head}include: flows/*.yaml`,
    "flows/a.yaml": cases("a", "{schema: {$ref: near.json}, reply: {schema: {$ref: far.json}}}"),
    "flows/near.json": '{"title": "near"}',
    "near.json": '{"title": "wrong"}',
    "far.json": '{"title": "far"}',
  });
  expect(suite.cases[0].expect).toEqual({ schema: { title: "near" }, reply: { schema: { title: "far" } } });
});

test.each([
  ["missing.json", /^smoke.yaml:5:.*names no file/],
  ['"a.json#/nowhere"', /^smoke.yaml:5:.*leads to no JSON Schema/],
  ["https://example.org/a.json", /^smoke.yaml:5:.*never fetched/],
  ["a.json", /^a.json:2:.*"b.json" names no file/],
  ["broken.json", /^broken.json:1:/],
  ["loop.json", /^smoke.yaml:5:.*refers only to itself/],
])("a $ref to %s is one error", async (reference, message) => {
  const { errors } = await loadFiles({
    "smoke.yaml": head + cases("a", `{schema: {$ref: ${reference}}}`),
    "a.json": '{"items":\n {"$ref": "b.json"}}',
    "broken.json": '{"type": "object"',
    "loop.json": '{"$ref": "loop.json"}',
  });
  expect(errors).toEqual([expect.stringMatching(message)]);
});
