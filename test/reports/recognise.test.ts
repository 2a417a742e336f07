import { expect, it } from "vitest";
import { renderReport } from "../../src/reports/index.ts";
import { isReport } from "../../src/reports/recognise.ts";
import { caseResult, gateReport, reportOf } from "../support/reports.ts";

it.each(["json", "ndjson", "junit", "html", "markdown"] as const)(
  "knows a %s report, whatever its suite is called and its lines end with",
  async (format) => {
    const odd = reportOf([caseResult()], { suite: '`a` <b> "c"\n', verdict: "inconclusive" });
    for (const report of [odd, gateReport("passed"), gateReport("failed")]) {
      const text = await renderReport(report, format);
      expect([isReport(text), isReport(text.replaceAll("\n", "\r\n"))]).toEqual([true, true]);
    }
  },
);

it("knows an audit's result", () => {
  expect(isReport('{"version": 1, "suite": "s", "verdict": "passed", "hazards": [], "notChecked": []}')).toBe(true);
});

it.each([
  ["a suite", '{"version": 1, "name": "s", "vars": {"suite": "s", "verdict": "passed"}, "cases": []}'],
  ["a cassette", '{"version": 1, "suite": "s", "case": "c", "takes": []}'],
  ["traces after a report", '{"version": 1, "suite": "s", "verdict": "passed", "cases": []}\n{"resourceSpans": []}'],
  [
    "another tool's JUnit",
    '<?xml version="1.0"?>\n<testsuites name="jest">\n<testsuite name="a">\n<testcase name="b"/>',
  ],
  ["a page about us", "<!doctype html>\n<html><head><title>Notes · Smokegate</title>"],
  ["notes that quote a report", "# Release\n\n## ✅ `shop` passed\n"],
])("does not take %s for a report", (_, text) => {
  expect(isReport(text)).toBe(false);
});
