import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { linesOf, savedRun } from "../support/drafting.ts";
import { folder } from "../support/folder.ts";
import { type CallSpec, many, turn } from "../support/live.ts";
import { smoke } from "../support/smoke.ts";

const said = (content: string) => ({
  attributes: { "gen_ai.input.messages": JSON.stringify([{ role: "user", content }]) },
});
const visit = (words: string | undefined, ...calls: CallSpec[]) =>
  turn({ calls, root: words ? said(words) : undefined });
const read = (cwd: string, file = "cases/smoke.yaml") => readFileSync(join(cwd, file), "utf8");

async function init(turns: ReturnType<typeof turn>[], files = {}) {
  const cwd = folder({ "traces/a.jsonl": linesOf(turns), ...files });
  return { cwd, ...(await smoke(["init", "--from", "traces"], { cwd })) };
}

describe("smoke init --from", () => {
  it("tells a side effect by its writes, then its annotations, then its name", async () => {
    const hint = (readOnlyHint: boolean) => ({ "mcp.tool.annotations": JSON.stringify({ readOnlyHint }) });
    const names = ["get_quote", "getOrder", "mcp__shop__list_orders", "check_in", "get_or_create_cart", "frobnicate"];
    const spans = visit(
      "Hi",
      ...names.map((tool) => ({ tool })),
      { tool: "weather", attributes: hint(true) },
      { tool: "fetch_parcel", attributes: hint(false) },
    );
    const write = {
      spanId: "f".repeat(16),
      parentId: spans[0]!.spanId,
      name: "POST",
      attributes: { "http.request.method": "POST" },
    };
    const { tools } = parse(read((await init([[{ ...spans[0]!, ...write }, ...spans]])).cwd));
    expect(Object.keys(tools).filter((name) => !tools[name].sideEffect)).toEqual([
      "getOrder",
      "mcp__shop__list_orders",
      "weather",
    ]);
  });

  it("keeps what a trace holds as text, and lists the gaps, which stop a run but not a scan", async () => {
    const nasty = '${env.HOME} "x": #y\n- z \u001b[2J';
    const calls = [
      { tool: "../pay: ${x}\n#", args: { order_id: "ord_77", [nasty]: 1 }, error: `invalid ${nasty}` },
      { args: { order_id: "ord_77" } },
    ];
    const { cwd } = await init(many(3, () => visit(`Refund ord_77 ${nasty}`, ...calls)));
    expect(read(cwd)).not.toMatch(/ord_77|[^\P{Cc}\n]/u);
    expect(parse(read(cwd)).cases[0].turns[0].say).toBe(`Refund \${order} $${nasty}`);
    expect(readdirSync(cwd).sort()).toEqual(["cases", "traces"]);
    const commands = [["validate"], ["run", "--target", "http://127.0.0.1:1"], ["scan", "traces"]];
    const [validated, run, scan] = await Promise.all(commands.map((args) => smoke(args, { cwd })));
    const listed = validated!.stderr.trim().split("\n").slice(1);
    expect(listed.filter((line) => /^cases\/smoke.yaml:\d+:\d+: .*is a marked gap/.test(line))).toEqual(listed);
    expect(listed.join()).toMatch(/agent\.url.*testAccounts.*fixtures.*ledgers/);
    expect([validated!.code, run!.code, scan!.stderr]).toEqual([2, 2, ""]);

    const answers = ["${target}", "^test_", '{url: "${target}"}', "$.customer", "$.id"];
    const ledger = '{url: "${target}/${order}", records: $.data}';
    writeFileSync(
      join(cwd, "cases/smoke.yaml"),
      read(cwd).replace(/"\$\{TODO: .*/g, () => answers.shift() ?? ledger),
    );
    const { stdout, stderr } = await smoke(["validate", "--format", "json"], { cwd });
    expect(JSON.parse(stdout || stderr).cases).toMatchObject([{ name: "refund", tags: ["drafted"] }]);
  });

  it.each([
    ["no tool call", [visit("Hi")], 2, /no tool call. Turn on/],
    ["no arguments", [visit("Hi", { args: null })], 0, /tools' arguments.*Turn on/],
    ["no words", [visit(undefined, {})], 0, /what the customer said.*Turn on/],
  ])("says what to turn on for traces with %s", async (_, turns, code, message) => {
    expect(await init(turns)).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });

  it("names what it could not read, and writes nothing if a schema's file is there", async () => {
    const files = { "traces/b.jsonl": '{"resourceSpans": [', "cases/schemas/refund-arguments.json": "mine" };
    const { cwd, code, stderr } = await init([visit("Hi", {})], files);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/could not read traces\/b.jsonl.*already exists/s)]);
    expect([readdirSync(join(cwd, "cases")), read(cwd, "cases/schemas/refund-arguments.json")]).toEqual([
      ["schemas"],
      "mine",
    ]);
  });
});

describe("smoke coverage", () => {
  const refund = (amount: number, more = {}) => ({
    args: { order: "ord_81", amount, method: "card", first_name: "Ada", ...more },
  });
  const customers = [
    ...many(8, () => visit("Refund 20.00 of ord_81", refund(2000))),
    ...many(5, (index) => visit(`Refund ${91 + index}.00 of ord_81`, refund(9100 + index * 100))),
    ...many(4, () => visit("Refund ord_81 as credit", refund(1000, { method: "credit" }))),
    ...many(2, () => visit("Refund ord_81 and close it", refund(1000), { tool: "<b>close" })),
    visit("Refund ord_81", { ...refund(1000), error: "already refunded" }),
    ...many(9, () => visit("Where is ord_81?", { tool: "lookup" })),
  ];
  const place = () =>
    folder({
      "traces.jsonl": linesOf(customers),
      "run.json": savedRun([{ name: "refund", arguments: refund(2000, { first_name: "Test" }).args }]),
      "tools.yaml":
        "version: 1\nname: shop\ntools: {refund: {sideEffect: true, subject: $.order}, lookup: {}, <b>close: {sideEffect: true}}",
    });
  const coverage = (cwd: string, ...flags: string[]) =>
    smoke(["coverage", "traces.jsonl", "--run", "run.json", ...flags], { cwd });

  it("lists each kind of gap, those with the most customers first, and exits 1 below --min", async () => {
    const cwd = place();
    const [{ code, stdout }, enough] = await Promise.all([
      coverage(cwd, "--format", "json", "--min", "0.5"),
      coverage(cwd, "--min", "0.4"),
    ]);
    expect([code, enough.code]).toEqual([1, 0]);
    expect(JSON.parse(stdout)).toMatchObject({
      ...{ version: 1, covered: 0.4, conversations: 20 },
      gaps: [
        { kind: "range", tool: "refund", path: "$.amount", share: 0.25, message: expect.stringMatching(/9500.*2000/) },
        { kind: "value", path: "$.method", share: 0.2, message: expect.stringContaining("credit") },
        { kind: "flow", share: 0.1, traceIds: customers.slice(17, 19).map(([span]) => span!.traceId) },
        { kind: "outcome", tool: "refund", share: 0.05 },
      ],
    });
  });

  it("drafts a case for each gap, replaces its own reports and no other file, and shows no customer's value", async () => {
    const cwd = place();
    const files = ["--json", "c.json", "--html", "c.html", "--junit", "c.xml", "--markdown", "c.md"];
    expect((await coverage(cwd, ...files, "--suite", "tools.yaml", "--draft", "d.yaml")).code).toBe(0);
    const names = ["refund-largest-amount", "refund-method-credit", "refund-b-close", "refund-declined"];
    expect(parse(read(cwd, "d.yaml")).cases.map(({ name }) => name)).toEqual(names);
    expect(["c.json", "c.html", "c.md", "d.yaml"].map((file) => read(cwd, file)).join()).not.toMatch(/ord_81|Ada/);
    expect(read(cwd, "c.html")).toContain("&lt;b&gt;close");
    const again = await Promise.all([
      coverage(cwd, ...files),
      coverage(cwd, "--suite", "tools.yaml", "--draft", "d.yaml"),
      coverage(cwd, "--json", "run.json"),
    ]);
    expect(again.map(({ code }) => code)).toEqual([0, 2, 2]);
  });

  it("does not meet --min with input that it could not read", async () => {
    const cwd = place();
    writeFileSync(join(cwd, "traces.jsonl"), `${linesOf(customers)}\n{"resourceSpans": [`);
    expect(await coverage(cwd, "--min", "0.1")).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("could not read"),
    });
  });
});
