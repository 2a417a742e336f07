import { expect, test } from "vitest";
import { parse } from "yaml";
import { Scope } from "../../../src/suite/variables.ts";
import { loadFiles } from "../../support/suite.ts";

const clean = `version: 1
name: 返金 🙂
budget: 1m30s
concurrency: 4
agent: {url: "\${target}/chat", timeout: 1500ms}
cases:
  - name: استرداد
    say: |
      Grüße
      नमस्ते
    expect: {reply: {contains: "20.00"}, status: 200}
`;
const utf16 = (text) => Buffer.from(text, "utf16le");
const head = 'version: 1\nname: x\nagent: {url: "${target}"}\n';
const oneCase = "cases: [{name: a, say: b, expect: {status: 200}}]\n";

test.each([
  ["a byte-order mark", `\ufeff${clean}`],
  ["CRLF", clean.replaceAll("\n", "\r\n")],
  ["CR", clean.replaceAll("\n", "\r")],
  ["UTF-16 LE", utf16(`\ufeff${clean.replaceAll("\n", "\r\n")}`)],
  ["UTF-16 BE", utf16(`\ufeff${clean}`).swap16()],
  ["UTF-16 with no mark", utf16(clean)],
  ["document markers", `%YAML 1.1\n---\n${clean}...\n`],
  ["a trailing ---", `---\n${clean}---\n`],
  ["JSON indented with tabs", JSON.stringify(parse(clean), null, "\t")],
  ["JSON on one line", JSON.stringify(parse(clean))],
  ['version: "1"', clean.replace("version: 1", 'version: "1"')],
  ["version: 1.0", clean.replace("version: 1", "version: 1.0")],
  ["other spellings of its durations", clean.replace("1m30s", "90s").replace("1500ms", "1.5 s")],
  ["quoted numbers", clean.replace(": 4", ': "4"').replace("200", '"200"')],
  ["an unquoted amount", clean.replace('"20.00"', "20.00")],
  [
    "anchors and merge keys",
    `x-a: &a {timeout: 1500ms, url: other}\nx-b: &b {timeout: 9s}\n${clean.replace("timeout: 1500ms", "<<: [*a, *b]")}`,
  ],
])("a suite with %s loads as the clean one does", async (_, content) => {
  const { suite } = await loadFiles(clean);
  expect(suite).toMatchObject({ budget: 90_000, cases: [{ say: "Grüße\nनमस्ते\n" }] });
  expect(await loadFiles({ "smoke.yaml": content })).toEqual({ suite, errors: [], warnings: [] });
});

test("an amount in vars keeps its digits in text, and words such as no stay text", async () => {
  const { suite } = await loadFiles(`${head}vars: {amount: 20.50, country: no, day: 2026-01-02}\n${oneCase}`);
  expect(Scope.of(suite, { env: {}, vars: {} }).text("${amount} ${country} ${day}")).toBe("20.50 no 2026-01-02");
});

test.each([
  ["budget: 30", "30 has no unit"],
  ['budget: "30"', "expected a duration with a unit"],
  ["name: y", 'the key "name" is given twice, first on line 2'],
  ["vars: {url: ${target}/chat}", "${target} is not in quotes"],
  ["vars: {list: [${a}, b]}", "${a} is not in quotes"],
  ["vars: {path: $.items[0].id}", "$.items[0] is not in quotes"],
  ...["007", "0x1F", "0o17", "12e3", "12e999", "+4912345", "9007199254740993", ".inf"].map((id) => [
    `vars: {id: ${id}}`,
    `write "${id}", in quotes`,
  ]),
  ["description: Refund order #1042", "takes #1042 for a comment"],
  ["description:\u00a0text", "no-break"],
  ["```", "Markdown code fence"],
  ["description: Note: this", 'holds ": " must be in quotes'],
  ["vars: {greeting: Hello, world}", '"world" has no value'],
  ["vars: {a: {{order}}}", "a key must be text"],
  ["description: !include other.yaml", "tags are not supported"],
  ["description: *missing", "has no anchor"],
  ["vars: &self {a: *self}", "inside its own anchor"],
  ["vars: {__proto__: {a: 1}}", "cannot be a key"],
  ["--- {a: 1}\n---", "a second YAML document"],
])("%s is refused with its line and cause", async (line, cause) => {
  const { errors } = await loadFiles(`${head}${line}\n${oneCase}`);
  expect(errors[0]).toMatch(/^smoke\.yaml:4:/);
  expect(errors).toEqual([expect.stringContaining(cause)]);
});

test("every unquoted variable in a flow mapping is named, and no other line", async () => {
  const { errors } = await loadFiles(`${head}vars: {a: \${b}/c}\ndescription: \${fine}\npools: {p: [\${d}]}\n`);
  expect(errors).toEqual([expect.stringMatching(/:4:.*\{b\} is not/), expect.stringMatching(/:6:.*\{d\} is not/)]);
});

test("a legacy code page is refused, not guessed", async () => {
  const { errors } = await loadFiles({ "smoke.yaml": Buffer.from(`${head}description: Grüße\n${oneCase}`, "latin1") });
  expect(errors).toEqual([expect.stringMatching(/^smoke\.yaml:4: .*save it as UTF-8/)]);
});

test("errors of every kind are shown at once, each once, in the file's order", async () => {
  const { errors } = await loadFiles(`version: 1
name: x
concurency: 4
agent: {ulr: "\${target}", protocol: openai-chatt}
testAccounts: {customer: ^test_}
vars: {customer: test_1, id: 007}
tools: {refund: {}}
ledgers: {refunds: {type: sql}}
cases:
  - {name: a, say: "\${customr}", expect: {tools: {refund: once}, ledgers: {refunds: 1}}}
  - {name: b, say: hi, expect: {tools: {refnd: {cont: 1}}}}
  - {name: c, say: hi, attempts: 0, fixture: [{as: b}], expect: {status: 200}}
`);
  expect(errors).toEqual([
    'smoke.yaml:3:1: concurency: unknown key; did you mean "concurrency"?',
    'smoke.yaml:4:9: agent.ulr: unknown key; did you mean "url"?',
    'smoke.yaml:4:27: agent.protocol: unknown value "openai-chatt"; did you mean "openai-chat"?',
    'smoke.yaml:6:30: 007 would be read as the number 7; write "007", in quotes, to keep it as it is',
    'smoke.yaml:8:21: ledgers.refunds.type: unknown value "sql"; known: http, stripe, postgres, command',
    'smoke.yaml:10:15: case "a": say: unknown variable ${customr}; did you mean ${customer}?',
    'smoke.yaml:10:51: case "a": expect.tools.refund: expected a number or a mapping, found "once"',
    'smoke.yaml:11:41: case "b": expect.tools.refnd: unknown tool "refnd"; did you mean "refund"?',
    'smoke.yaml:11:49: case "b": expect.tools.refnd.cont: unknown key; did you mean "count"?',
    'smoke.yaml:12:24: case "c": attempts: must be at least 1',
    'smoke.yaml:12:47: case "c": fixture[0].use: is missing; expected text',
  ]);
});

const bomb = Array.from({ length: 30 }, (_, n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n");

test.each([
  ["an alias bomb", `x-0: &a0 [a]\n${bomb}`, "with its aliases written out"],
  [
    "many aliases of a long text",
    `x-0: &a ${"a".repeat(100_000)}\nx-1: [${"*a, ".repeat(400)}]`,
    "with its aliases written out",
  ],
  ["deep nesting", `x-0: ${"[".repeat(100)}${"]".repeat(100)}`, "limit of 64 levels"],
  ["nesting that would overflow the stack", `x-0: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, "nested"],
  ["too many bytes", `# ${"a".repeat(4 * 1024 * 1024)}`, "limited to 4 MiB"],
  ["too many cases", `cases: [${"1,".repeat(5001)}]`, "the limit is 5000"],
])("%s is refused", async (_, text, cause) => {
  expect((await loadFiles(`${head}${text}\n`)).errors).toEqual([expect.stringContaining(cause)]);
});

test("one anchor may be used in hundreds of cases", async () => {
  const cases = Array.from({ length: 300 }, (_, n) => `- {<<: *case, name: c${n}}`).join("\n");
  const { suite } = await loadFiles(`${head}x-case: &case {say: hi, expect: {status: 200}}\ncases:\n${cases}`);
  expect(suite.cases).toHaveLength(300);
});

test.each(["", "# nothing\n", "[1]", "words", "apiVersion: v1\nkind: ConfigMap"])("%j is no suite", async (text) => {
  expect((await loadFiles(text)).errors).toEqual([
    expect.stringMatching(/^smoke\.yaml:1: (it is empty|a suite is a mapping)/),
  ]);
});
