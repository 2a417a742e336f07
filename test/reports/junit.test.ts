import { XMLParser, XMLValidator } from "fast-xml-parser";
import { expect, it } from "vitest";
import type { Report } from "../../src/api/report.ts";
import { render } from "../../src/reports/junit.ts";
import { caseResult, caseSaying, gateReport, incident, ledgerMessage, reportOf, untraced } from "../support/reports.ts";

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: "",
  htmlEntities: true,
  isArray: (name) => name === "testsuite" || name === "testcase",
});

function parsed(report: Report) {
  const xml = render(report);
  expect(XMLValidator.validate(xml)).toBe(true);
  return parser.parse(xml).testsuites;
}

it("a failure carries its real reason and its timeline, and inconclusive is an error", () => {
  const all = parsed(reportOf([incident(), untraced(), caseResult()]));
  expect(all).toMatchObject({ tests: "3", failures: "1", errors: "1", skipped: "0", time: "8.012" });
  const [failed, inconclusive, passed] = all.testsuite[0].testcase;
  expect(failed.failure.message).toContain(ledgerMessage);
  expect(failed.failure["#text"]).toMatch(/7\.80 s +ledger +refunds: re_2 added/);
  expect(inconclusive.error).toMatchObject({ type: "evidence", message: "no trace arrived in 30 s" });
  expect(passed).toEqual({ name: "order-status", classname: "support-agent", time: "1.200" });
});

it("a stopped case is skipped after a failure, and an error after an interruption", () => {
  const stopped = untraced({ stopped: true });
  expect(parsed(reportOf([incident(), stopped]))).toMatchObject({ failures: "1", errors: "0", skipped: "1" });
  expect(parsed(reportOf([caseResult(), stopped]))).toMatchObject({ errors: "1", skipped: "0" });
});

it("a run that did not pass is never green, even with no case to blame", () => {
  expect(parsed(reportOf([]))).toMatchObject({ errors: "1" });
  expect(parsed(reportOf([caseResult()], { verdict: "failed" }))).toMatchObject({ failures: "1" });
});

it("a gate has a test for each threshold, and is green exactly when it passed", () => {
  const [gate] = parsed(gateReport("failed")).testsuite;
  expect(gate).toMatchObject({ tests: "4", failures: "1", skipped: "1" });
  expect(gate.testcase[1].failure.message).toBe("toolCallAccuracy: 97.5% is below 98%");
  expect(parsed(gateReport("passed"))).toMatchObject({ failures: "0", errors: "0", skipped: "2" });
});

it("what an agent says stays text, and what XML cannot hold becomes an escape", () => {
  const markup = `"/></failure></testcase><testcase name='x'>]]><!-- &amp;`;
  const report = reportOf([caseSaying(`${markup}\u0000\ud800\uffff😀[[ATTACHMENT|notes.txt]]`)]);
  const { testcase } = parsed(report).testsuite[0];
  expect(testcase).toHaveLength(1);
  expect(testcase[0].failure.message).toBe(`${markup}\\u0000\\ud800\\uffff😀\\u005b[ATTACHMENT|notes.txt]]`);
});
