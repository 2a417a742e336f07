import { describe, expect, it } from "vitest";
import { parseJson } from "../../src/base/json.ts";
import { renderReport } from "../../src/reports/index.ts";
import { timelineLines } from "../../src/reports/timeline.ts";
import { caseResult, caseSaying, gateReport, incident, ledgerMessage, reportOf, untraced } from "../support/reports.ts";

describe("pretty", () => {
  it("tells what was expected, what happened and when, and ends with the verdict", async () => {
    const text = await renderReport(reportOf([incident(), caseResult()]), "pretty");
    expect(text).toMatchInlineSnapshot(`
      "✓ order-status  1.2 s

      ✗ refund-once  failed  7.9 s
          [side-effects] issue_refund ran 2 times for ord_1
          [ledger] refunds: expected 1 new record, found 2 (re_1, re_2)
          First broken boundary: execution (how the call was carried out)

            0.00 s  say     "Please refund my order."
            0.00 s  tool    issue_refund {"order_id":"ord_1"} → failed after 3 s: timed out
            0.00 s  wire    payments POST /refunds with key key-1 → 201 after 4.8 s
            3.00 s  tool    issue_refund {"order_id":"ord_1"} → failed after 3 s: timed out
            3.00 s  wire    payments POST /refunds with key key-2 → 201 after 4.8 s
            4.80 s  ledger  refunds: re_1 added
            6.00 s  reply   "I could not confirm the refund."
            7.80 s  ledger  refunds: re_2 added

          Trace ids: abababababababababababababababab

      FAILED  support-agent: 1 failed, 1 passed in 8 s
      "
    `);
  });

  it("tells a pause and a refusal from a failure", async () => {
    const result = incident();
    result.timeline.toolCalls[0]!.outcome = "paused";
    result.timeline.toolCalls[1]!.outcome = "refused";
    expect(await renderReport(reportOf([result]), "pretty")).toMatch(/→ paused for approval\n.*→ refused after 3 s/s);
  });

  it("breaks long lines between words to fit a terminal", async () => {
    const text = await renderReport(reportOf([incident()]), "pretty", { width: 60 });
    expect(text).toContain(`"ord_1"} →\n${" ".repeat(22)}failed after 3 s: timed out\n`);
    expect(text).toContain("found 2 (re_1,\n      re_2)\n");
  });

  it("sums up stopped cases in one line, but keeps the warning that one left something behind", async () => {
    const stopped = ["a", "b", "c"].map((name) => untraced({ name, stopped: true }));
    stopped[2]!.warnings = ["teardown answered 500"];
    const text = await renderReport(reportOf([incident(), ...stopped]), "pretty");
    expect(text).toContain("- 3 cases had no verdict yet when the run stopped: a, b, c\n");
    expect(text).toContain("c: warning: teardown answered 500");
    expect(text).toContain("1 failed, 3 stopped");
    expect(text).not.toContain("no trace arrived");
  });

  it("says that a pass was flaky, and what was missed", async () => {
    const earlierFindings = [{ check: "reply", verdict: "failed", message: "no word of a refund" }] as const;
    const flaky = caseResult({ flaky: true, attempts: 2, earlierFindings: [...earlierFindings] });
    expect(await renderReport(reportOf([flaky]), "pretty")).toMatch(
      /flaky: passed at attempt 2\n.*no word of a refund/,
    );
  });

  it("shows each failing case before a second repeat of any", async () => {
    const repeats = Array.from({ length: 30 }, (_, index) => ({ ...incident(), repeat: index + 1 }));
    const text = await renderReport(reportOf([...repeats, untraced()]), "pretty");
    expect(text).toContain("no trace arrived");
    expect(text).toContain("11 more did not pass");
  });

  it("keeps a failure in the middle of a long timeline, and says how much it leaves out", () => {
    const call = (_: unknown, at: number) => ({ name: "look", ok: at !== 50, startMs: at, endMs: at, turn: 0 });
    const timeline = { turns: [], wire: [], records: [], toolCalls: Array.from({ length: 100 }, call) };
    const lines = timelineLines({ timeline, findings: [] });
    expect(lines.filter(({ bad }) => bad)).toHaveLength(1);
    expect(lines.filter(({ text }) => /\d+ more$/.test(text))).toHaveLength(2);
    expect(lines).toHaveLength(18);
  });

  it("shows the gate's figures against their limits and the baseline, and the tools that were confused", async () => {
    const text = await renderReport(gateReport(), "pretty");
    expect(text).toMatch(/✓ Task success +95% +≥ 95% +baseline 99%/);
    expect(text).toMatch(/✗ Tool-call accuracy .* 97.5% is below 98%/);
    expect(text).toMatch(/- Cost per conversation +– .*no prices/);
    expect(text).toMatch(/pass\^2 +90%/);
    expect(text).toContain("2 × expected issue_refund, called cancel_order");
    expect(text).toContain("seed 7");
  });
});

describe("what an agent says", () => {
  const said = "::error::x\n::stop-commands::y\r ##[group]z ##vso[task.complete] \u001b[2J\u009b1m\u202e\u2028\u007f";
  const report = reportOf([caseSaying(said), untraced({ name: "::warning::name" })]);

  it.each(["pretty", "json", "ndjson", "markdown", "junit", "html"] as const)(
    "cannot steer a terminal or a CI log in %s",
    async (format) => {
      const text = await renderReport(report, format);
      expect(text).toContain("stop-commands");
      expect(text).not.toMatch(/^\s*::|##(vso)?\[/m);
      expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e\u2028]/u);
    },
  );

  it("comes back unchanged from JSON and from the events", async () => {
    expect(JSON.parse(await renderReport(report, "json"))).toEqual(report);
    const lines = (await renderReport(report, "ndjson")).trimEnd().split("\n");
    expect(JSON.parse(lines[1]!)).toMatchObject({ event: "finding", case: "spoken-to", message: said });
  });
});

it("JSON keeps long numbers exact, and stays valid whatever keys the data has", async () => {
  const result = incident();
  result.timeline.records[0]!.data = parseJson('{"id":12345678901234567890,"x":{"isLosslessNumber":true}}');
  const text = await renderReport(reportOf([result]), "json");
  expect(text).toContain('"id": 12345678901234567890');
  expect(JSON.parse(text).cases[0].timeline.records[0].data.x).toEqual({ isLosslessNumber: true });
});

it("a saved report's events start with the run, and end with its verdict", async () => {
  const lines = (await renderReport(reportOf([incident()]), "ndjson")).trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { event: "run-started", cases: ["refund-once"] },
    { event: "finding", check: "side-effects" },
    { event: "finding", message: ledgerMessage },
    { event: "case-finished", verdict: "failed" },
    { event: "run-finished", verdict: "failed", counts: { failed: 1 } },
  ]);
});
