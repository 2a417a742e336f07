import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { assemble } from "../../../src/suite/assemble.ts";
import { loadSuite } from "../../../src/suite/load.ts";
import { packSuite } from "../../../src/suite/pack.ts";
import { Scope } from "../../../src/suite/variables.ts";
import { folder } from "../../support/folder.ts";
import { loadFiles } from "../../support/suite.ts";

const inputs = { env: { SECRET: "hidden" }, vars: {}, target: "http://127.0.0.1:1" };
const suiteWith = (rows: string, changes = {}) =>
  stringify({
    version: 1,
    name: "routing",
    agent: { url: "${target}", body: { message: "${message}" } },
    tools: { lookup: {}, search: {} },
    cases: [{ name: "route", rows, say: "${question}", expect: { sequence: ["${tool}"] }, ...changes }],
  });
const load = (table: string | Buffer, file = "rows.csv", changes = {}) =>
  loadFiles({ "smoke.yaml": suiteWith(file, changes), [file]: table });
const shown = (suite) =>
  suite.cases.map(({ name, say, vars, expect }) => [
    name,
    Scope.of(suite, inputs).withVars(vars).text(say),
    ...expect.sequence,
  ]);

const clean = 'question,tool\n007,lookup\n"Où est-il, ""vite""?",search\n';
const cases = [
  ["route-1", "007", "lookup"],
  ["route-2", 'Où est-il, "vite"?', "search"],
];

test.each([
  ["commas", clean],
  ["semicolons", 'question;tool\n007;lookup\n"Où est-il, ""vite""?";search'],
  ["tabs and bare quotes", 'question\ttool\n007\tlookup\nOù est-il, "vite"?\tsearch\n', "rows.tsv"],
  ["a byte-order mark and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le")],
  ["empty rows", `\n,\n${clean.replace("lookup\n", "lookup\n,\n\n")} , \n`],
  ["a title above the header", `sep=,\nThe "question; and tool list,\nQuestion\n\n${clean}`],
  ["another letter case and spaces", clean.replace("question,tool", " QUESTION , Tool"), "ROWS.CSV"],
  ["other columns in another order", 'notes,tool,question,\nx,lookup,007,\n,search,"Où est-il, ""vite""?",\n'],
  [
    "JSON lines",
    '{"Question":"007","tool":"lookup"}\n\n{"question":"Où est-il, \\"vite\\"?","tool":"search"}',
    "r.jsonl",
  ],
])("a table saved with %s gives the same cases", async (_, table, file?) => {
  const { suite, errors } = await load(table, file);
  expect(errors).toEqual([]);
  expect(shown(suite)).toEqual(cases);
});

test("a name column names a row's case, and a cell may span lines", async () => {
  const { suite } = await load('Name,question,tool\nfirst,"a\nb",lookup\n,c,search\n');
  expect(shown(suite)).toEqual([
    ["first", "a\nb", "lookup"],
    ["route-2", "c", "search"],
  ]);
});

test("a table of one column needs no quotes around commas", async () => {
  const { suite } = await load("message\nHello, you; there\n", "rows.csv", {
    say: "${message}",
    expect: { sequence: ["lookup"] },
  });
  expect(shown(suite)).toEqual([["route-1", "Hello, you; there", "lookup"]]);
});

test("a column can give a tag, a tool's name and a count", async () => {
  const changes = { tags: ["${topic}"], expect: { tools: { "${tool}": "${call_count}" } } };
  const { suite } = await load("question,tool,Call Count,topic\nHi,search,2,faq\n", "rows.csv", changes);
  expect(suite.cases[0]).toMatchObject({ tags: ["faq"], expect: { tools: { search: { count: 2 } } } });
});

test("a cell is never expanded, also once the suite is packed", async () => {
  const cell = "${env.SECRET} $${x} ${ $&";
  const path = folder({ "smoke.yaml": suiteWith("rows.csv"), "rows.csv": `question,tool,target\n${cell},lookup,x\n` });
  const packed = folder(parse(packSuite((await assemble(path)).data, "suite").manifest).data);
  for (const from of [path, packed]) {
    const { suite } = await loadSuite(from, inputs);
    expect(shown(suite)).toEqual([["route-1", cell, "lookup"]]);
    expect(Object.keys(suite.cases[0].vars)).not.toContain("target");
  }
});

test.each([
  [
    "Title\nquestion,tools\na,lookup",
    "rows.csv:2: there is no column tool, which the case needs; it has question, tools",
  ],
  ['question,tool\n"a\nb",lookup\n\nHi, you,lookup', "rows.csv:5: this row has 3 cells, and the header 2; put a cell"],
  ["question,tool\na", "rows.csv:2: this row has 1 cell, and the header 2"],
  ['question,tool\na,lookup\n"b,lookup\nc,lookup', "rows.csv:3: a cell in quotes does not end"],
  ["question,tool,Tool\na,lookup,search", 'rows.csv:1: two columns are named "tool"'],
  ["question,tool\na,lookup\nTotal,", "rows.csv:3: this row's tool is empty"],
  ["a,lookup\n", "has no header with a column question, tool"],
  ["question,tool\n,\n", "rows.csv:1: it has no rows"],
  ["name,question,tool\nx,a,lookup\nx,b,lookup", 'rows.csv:3: case "x": name: an earlier case has this name'],
  ["question,tool\na,lookup\nb,lokup", '(rows.csv:3): expect.sequence[0]: unknown tool "lokup"'],
  [`question,tool\n${"a,lookup\n".repeat(5001)}`, "rows.csv: it has 5001 rows, and the limit is 5000"],
  [`question,tool\n${"a".repeat(4 * 2 ** 20)},lookup`, "rows.csv: a suite's files together are limited to 4 MiB"],
])("a bad table gets one message with its file, row and cause (%#)", async (table, message) => {
  expect((await load(table)).errors).toEqual([expect.stringContaining(message)]);
});

test("a file that is no table, or is not there, is refused", async () => {
  expect((await load("", "rows.xlsx")).errors).toEqual([expect.stringContaining("must be a .csv, .tsv or .jsonl")]);
  expect((await loadFiles(suiteWith("gone.csv"))).errors).toEqual([expect.stringContaining("no file at gone.csv")]);
  expect((await load('{"question":"a","tool":"lookup"}\n{', "r.jsonl")).errors[0]).toContain(
    "r.jsonl:2: this row is not",
  );
});

test("a slip in the case itself is said once, and not for each row", async () => {
  expect((await load(clean, "rows.csv", { fixture: "none" })).errors).toHaveLength(1);
});

test("a cell that holds a variable is sent as it is with a warning, unless its column is a template", async () => {
  const table = "Question,tool\nHello,lookup\nWhere is ${order}?,lookup\n";
  const vars = { order: "ord_1" };
  const [asText, asTemplate] = [
    await load(table, "rows.csv", { vars }),
    await load(table, "rows.csv", { vars, templates: "Question" }),
  ];
  expect([shown(asText.suite)[1][1], asText.warnings]).toEqual([
    "Where is ${order}?",
    [expect.stringMatching(/rows.csv:3: .*templates: \[question\]/)],
  ]);
  expect([shown(asTemplate.suite)[1][1], asTemplate.warnings]).toEqual(["Where is ord_1?", []]);
});

test.each([
  ["a column that the case does not use", { templates: "qestion" }, '"qestion"'],
  ["a variable with no value", { templates: "question" }, "unknown variable ${order}"],
])("templates with %s is an error", async (_, changes, message) => {
  expect((await load("question,tool\nWhere is ${order}?,lookup", "rows.csv", changes)).errors.join()).toContain(
    message,
  );
});
