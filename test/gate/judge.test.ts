import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { failed, inconclusive } from "../../src/api/finding.ts";
import type { CaseResult } from "../../src/api/report.ts";
import { parseReport } from "../../src/api/report-schema.ts";
import { verdicts } from "../../src/api/verdict.ts";
import { judgeGate } from "../../src/gate/judge.ts";
import { interrupted, mergeShards } from "../../src/gate/merge.ts";
import { shareOf } from "../../src/gate/plan.ts";
import { passHatK, percentile, wilsonInterval } from "../../src/gate/statistics.ts";
import { gateOf, planFor, reportOf, rightCall, run } from "../support/gate-runs.ts";

const passing = (count: number) => Array.from({ length: count }, () => run());
const miss = run({ verdict: "failed", findings: [failed("reply", "no")] });
const unknown = run({ verdict: "inconclusive", findings: [inconclusive("evidence", "no trace")] });

describe("the figures", () => {
  test("pass^k is the mean over cases of C(passes, k) / C(runs, k)", () => {
    const chances = passHatK([4, 3, 1].map((passes) => ({ passes, runs: 4 })));
    expect(chances).toEqual([2 / 3, 1 / 2, 5 / 12, 1 / 3].map((chance) => expect.closeTo(chance, 12)));
  });

  test("the interval is Wilson's", () => {
    expect(wilsonInterval(8, 10)).toEqual({ low: expect.closeTo(0.4902, 4), high: expect.closeTo(0.9433, 4) });
    expect(wilsonInterval(10, 10)).toEqual({ low: expect.closeTo(0.7225, 4), high: 1 });
  });

  test("p95 is by nearest rank", () => {
    const upTo = (count: number) => Array.from({ length: count }, (_, index) => count - index);
    expect([0, 1, 20, 21, 100].map((count) => percentile(upTo(count), 95))).toEqual([null, 1, 19, 20, 95]);
  });
});

describe("the thresholds", () => {
  test("a figure exactly at its limit passes, and one beyond it fails", () => {
    expect(gateOf([...passing(19), miss]).verdict).toBe("passed");
    expect(gateOf([...passing(18), miss]).judged.taskSuccess).toBe("failed");
  });

  test.each([
    ["duplicateWrites", run({ verdict: "failed", findings: [failed("wire", "twice", { effect: "duplicate" })] })],
    ["policyViolations", run({ verdict: "failed", findings: [failed("policy", "unconfirmed")] })],
    [
      "toolCallAccuracy",
      run({}, { tools: { ...rightCall, choices: [{ expected: "refund", called: "cancel", count: 3 }] } }),
    ],
    ["p95Latency", run({}, { latenciesMs: Array(10).fill(6001) })],
    ["costPerConversation", run({}, { cost: 4 })],
  ])("%s fails the gate by itself", (name, bad) => {
    const { verdict, judged } = gateOf([...passing(99), bad]);
    expect(verdict).toBe("failed");
    expect(Object.keys(judged).filter((key) => judged[key] === "failed")).toEqual([name]);
  });

  test("one forbidden effect in a hundred runs is one policy violation, and fails the gate", () => {
    const findings = (["tools", "ledger"] as const).map((check) => failed(check, "refunded", { effect: "surplus" }));
    const { verdict, metrics, judged } = gateOf([...passing(99), run({ verdict: "failed", findings })]);
    expect([verdict, metrics.policyViolations, judged.taskSuccess]).toEqual(["failed", 1, "passed"]);
  });

  test("a wanted call that failed is no policy violation", () => {
    const findings = [failed("tools", "it failed", { effect: "surplus", boundary: "execution" })];
    expect(gateOf([...passing(99), run({ verdict: "failed", findings })]).verdict).toBe("passed");
  });

  test("a conversation with a duplicate counts once, however many witnesses saw it", () => {
    const findings = (["wire", "ledger"] as const).map((check) => failed(check, "twice", { effect: "duplicate" }));
    expect(gateOf([run({ verdict: "failed", findings })]).metrics.duplicateWrites).toBe(1);
  });

  test("an inconclusive run is no success, and is not blamed on the agent", () => {
    const { verdict, metrics } = gateOf([...passing(9), unknown]);
    expect([verdict, metrics.taskSuccess, metrics.passHatK]).toEqual(["inconclusive", 0.9, [0.9]]);
    expect(gateOf([...passing(8), unknown, miss]).verdict).toBe("failed");
  });

  test.each([
    ["costPerConversation", [run(), run({}, { cost: undefined, costProblem: "no price" })]],
    ["toolCallAccuracy", [run({}, { tools: undefined })]],
    ["toolCallAccuracy", [run({}, { tools: { ...rightCall, rightArguments: 0, unrecordedArguments: 1 } })]],
    ["policyViolations", [run({}, { tools: undefined })]],
    ["p95Latency", [run({}, { latenciesMs: [] })]],
    ["maxDrop", [run()]],
  ] as const)("%s with no figure is not judged, or inconclusive if the suite set it", (name, runs) => {
    const [unset, set] = [gateOf([...runs]), gateOf([...runs], { [name]: 1 })];
    expect([unset.metrics[name], unset.judged[name], unset.verdict]).toEqual([null, "not-judged", "passed"]);
    expect([set.judged[name], set.verdict]).toEqual(["inconclusive", "inconclusive"]);
  });

  test("a drop from the baseline fails even above the threshold for task success", () => {
    const baseline = { run: "old", metrics: gateOf([...passing(49), miss]).metrics };
    expect(gateOf([...passing(96), miss, miss, miss, miss], {}, { baseline }).verdict).toBe("passed");
    const fallen = gateOf([...passing(19), miss], {}, { baseline });
    expect([fallen.metrics.maxDrop, fallen.judged.taskSuccess, fallen.verdict]).toEqual([0.03, "passed", "failed"]);
  });

  test("a run that was cut short keeps the gate from passing", () => {
    const cut = run({ verdict: "inconclusive", findings: [inconclusive("budget", "out of time")] });
    expect(gateOf([...passing(99), cut])).toMatchObject({
      verdict: "inconclusive",
      gate: { problems: [expect.stringMatching(/1 of 100 runs/)] },
    });
  });

  test("a case that was never judged keeps the gate from passing, but one inconclusive repeat does not", () => {
    expect(gateOf([...passing(99), unknown]).verdict).toBe("inconclusive");
    const repeats = [...passing(19), unknown].map((one, at) => ({ ...one, repeat: at + 1 }));
    expect(judgeGate(reportOf(repeats), { plan: planFor(["a"], 20), problems: [] }).verdict).toBe("passed");
  });

  test("a replay that the agent went round does not pass", () => {
    const toolCalls = [{ name: "refund", ok: true, turn: 0, startMs: 0, endMs: 1 }];
    const plan = { ...planFor(["case-0"]), mode: "replay" as const };
    const report = gateOf([run({ timeline: { turns: [], toolCalls, wire: [], records: [] } })], {}, { plan });
    expect([report.verdict, report.gate.problems]).toEqual([
      "inconclusive",
      [expect.stringMatching(/proxy saw no request/)],
    ]);
  });
});

describe("merging shards", () => {
  function sharded(results: CaseResult[], repeats: number, count: number) {
    const plan = planFor([...new Set(results.map(({ name }) => name))], repeats);
    const parts = Array.from({ length: count }, (_, at) => {
      const shard = { index: at + 1, count };
      const cases = results.filter(({ name }) => shareOf(plan.cases, shard).includes(name));
      const saved = JSON.stringify(judgeGate(reportOf(cases), { plan, shard, problems: [] }));
      return { source: `${at + 1}.json`, report: parseReport(JSON.parse(saved), "shard") };
    });
    return { parts, whole: judgeGate(reportOf(results), { plan, problems: [] }) };
  }
  const three = () =>
    sharded(
      ["a", "b", "c"].map((name) => run({ name })),
      1,
      3,
    ).parts;

  test("gives the figures and the verdict of one run, in whatever order they come", () => {
    const outcome = fc.record({
      verdict: fc.constantFrom(...verdicts),
      ms: fc.nat(9000),
      cost: fc.double({ min: 0, max: 0.1, noNaN: true }),
    });
    const property = fc.property(
      fc.array(outcome, { minLength: 15, maxLength: 15 }),
      fc.integer({ min: 1, max: 5 }),
      (outcomes, count) => {
        const results = outcomes.map(({ verdict, ms, cost }, at) =>
          run({ name: `case-${at % 5}`, repeat: Math.floor(at / 5) + 1, verdict }, { latenciesMs: [ms], cost }),
        );
        const { parts, whole } = sharded(results, 3, count);
        const merged = mergeShards(parts.toReversed());
        expect([merged.metrics, merged.verdict, merged.gate]).toEqual([whole.metrics, whole.verdict, whole.gate]);
      },
    );
    fc.assert(property, { seed: 5, numRuns: 30 });
  });

  test.each([
    [[0, 1, 2], "passed", undefined],
    [[0, 2], "inconclusive", "shard 2 of 3 is missing"],
    [[0, 0, 2], "inconclusive", "shard 2 of 3 is missing"],
    [[0, 1, 1, 2], "inconclusive", "shard 2 of 3 is given more than once"],
  ])("of the parts %j is %s", (picks, verdict, problem) => {
    const merged = mergeShards(picks.map((at) => three()[at]!));
    expect([merged.verdict, merged.gate.problems[0]]).toEqual([verdict, problem]);
  });

  test("does not pass when a shard lost a run or was interrupted", () => {
    const [lost, stopped] = [three(), three()];
    lost[1]!.report.cases = [];
    stopped[1]!.report.gate!.problems = [interrupted];
    expect([mergeShards(lost).verdict, mergeShards(stopped).verdict]).toEqual(["inconclusive", "inconclusive"]);
  });

  test("refuses shards of another gate, and a report that is no shard", () => {
    const parts = three();
    parts[2]!.report.seed = 9;
    expect(() => mergeShards(parts)).toThrow("1.json and 3.json are not shards of one gate: the seed differs");
    expect(() => mergeShards([{ source: "x", report: gateOf([run()]) }])).toThrow(/x is not a shard/);
  });
});
