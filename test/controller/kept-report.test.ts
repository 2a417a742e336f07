import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { maxPackedBytes, packedReportIn, reportLine, unpackReport } from "../../src/controller/kept-report.ts";
import { caseResult, incident, reportOf, turn } from "../support/reports.ts";

const throughTheLog = (report) => unpackReport(packedReportIn(reportLine(report), report.run)!, report.run);
const bulky = {
  turns: [{ ...turn, reply: randomBytes(maxPackedBytes).toString("hex") }],
  toolCalls: [],
  wire: [],
  records: [],
};

it("a report comes out of a log as it went in", () => {
  const report = reportOf([incident(), caseResult()]);
  expect(throughTheLog(report)).toEqual(report);
});

it("a report that is too large keeps the timelines of what went wrong, and says what it lost", () => {
  const [failed, passed] = throughTheLog(reportOf([incident(), caseResult({ timeline: bulky })])).cases;
  expect(failed).toEqual(incident());
  expect(passed).toMatchObject({ timeline: { turns: [] }, warnings: [expect.stringContaining("left out")] });
});

it("a failed case that is too large by itself keeps its findings", () => {
  const [failed] = throughTheLog(reportOf([{ ...incident(), timeline: bulky }])).cases;
  expect(failed).toMatchObject({ findings: incident().findings, timeline: { turns: [] } });
});

it("another run's report, and any other line, is not taken for this run's", () => {
  const line = reportLine(reportOf([incident()]));
  for (const other of [line.replace("run-1", "run-2"), line.slice(0, 80), "hello"]) {
    expect(packedReportIn(other, "run-1")).toBeUndefined();
  }
});

it("refuses what unpacks to more than a report may be", () => {
  expect(() => unpackReport(gzipSync(Buffer.alloc(40 << 20)).toString("base64"), "run-1")).toThrow(/larger than/);
});
