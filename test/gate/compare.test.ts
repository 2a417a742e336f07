import { expect, test } from "vitest";
import { compareReports } from "../../src/gate/compare.ts";
import { reportOf, run } from "../support/gate-runs.ts";

function holding(id: string, data: object) {
  const records = [{ ledger: "holds", change: "added" as const, id, data, seenMs: 1 }];
  return reportOf([run({ timeline: { turns: [], toolCalls: [], wire: [], records } })]);
}

test.each([
  ["ref", ["H/71", "H/72"], []],
  ["email", ["ann@example.com", "bob@example.com"], ["effects"]],
])("records that differ only in their id, the field %s (%j), differ in %j", (field, [a = "", b = ""], differences) => {
  const { cases } = compareReports(holding(a, { [field]: a }), holding(b, { [field]: b }));
  expect(cases[0]?.differences).toEqual(differences);
});

const differences = (a, b) => compareReports(reportOf(a), reportOf(b)).cases[0]?.differences;
const taking = (...latencies: number[]) => latencies.map((ms) => run({}, { latenciesMs: [ms] }));
const calling = (names: string[], inputTokens = 100) => {
  const toolCalls = names.map((name) => ({ name, ok: true, turn: 0, startMs: 0, endMs: 0 }));
  return run({ timeline: { turns: [], toolCalls, wire: [], records: [] }, usage: [{ inputTokens, outputTokens: 0 }] });
};

test("latency differs only when several samples of each version lie well apart", () => {
  expect(differences(taking(100), taking(5000))).toEqual([]);
  expect(differences(taking(100, 120, 900), taking(130, 1000, 1100))).toEqual([]);
  expect(differences(taking(100, 120, 300), taking(900, 1000, 1100))).toEqual(["latency"]);
});

test("a call that both versions make in some runs is no difference, and one that only one makes is", () => {
  const [plain, detour] = [calling(["refund"]), calling(["look", "refund"], 200)];
  expect(differences([detour, plain], [plain, plain])).toEqual([]);
  expect(differences([plain, plain, plain], [detour, detour, detour])).toEqual(["toolCalls", "cost"]);
});

test("one run shows a dearer version, if both took the same steps", () => {
  expect(differences([calling(["refund"])], [calling(["refund"], 200)])).toEqual(["cost"]);
});
