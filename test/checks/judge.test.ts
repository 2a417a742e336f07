import { describe, expect, it } from "vitest";
import { conclude } from "../../src/checks/judge.ts";
import { call, judged } from "./build.ts";

const tools = { refund: { sideEffect: true, subject: "$.order", ledger: "book" } };

describe("a pass needs whole evidence", () => {
  const sound = () =>
    judged({
      tools,
      expect: { ledgers: { book: 0 } },
      turns: [{ expect: { tools: { refund: 0 } } }],
      records: [],
    });

  it("and has it when all has come, also after a journey through JSON", () => {
    const { evidence, rules } = sound();
    expect(conclude(JSON.parse(JSON.stringify(evidence)), rules).verdict).toBe("passed");
  });

  it.each([
    ["no turn was sent", (evidence) => (evidence.turns = [])],
    ["the script did not finish", (evidence) => (evidence.finished = false)],
    ["a turn has no reply", (evidence) => delete evidence.turns[0].reply],
    ["a trace is not complete", (evidence) => (evidence.turns[0].traced = false)],
    ["a turn's expectation is still open", (evidence) => delete evidence.turns[0].expectUntil],
    ["the case's expectation was never expanded", (evidence) => delete evidence.expect],
    ["a ledger had no last reading", (evidence) => (evidence.ledgers[0].final = false)],
    ["the witnesses were not asked what went wrong", (evidence) => delete evidence.reports.witnesses],
    ["the proxy was not asked for repeated writes", (evidence) => delete evidence.reports.wire],
    ["its commands were not run", (evidence) => delete evidence.reports.commands],
    ["its rubrics were not judged", (evidence) => delete evidence.reports.rubrics],
    ["an expected ledger was never read", (evidence) => (evidence.ledgers = [])],
  ])("so it is inconclusive when %s, though nobody said so", (_, spoil) => {
    const { evidence, rules } = sound();
    spoil(evidence);
    expect(conclude(evidence, rules)).toMatchObject({ verdict: "inconclusive", findings: [{ check: "evidence" }] });
  });

  it.each([
    [undefined, ["evidence?"]],
    [[], []],
  ])("and with no traces, a ledger for each side effect: %j", (records, checks) => {
    const plan = { suite: { traces: { source: "none" } }, tools, turns: [{ traced: false }], records };
    expect(judged(plan).checks).toEqual(checks);
  });
});

it.each([
  ["Which order do you mean?", true],
  ["どの注文ですか？", true],
  ["See https://example.org/help?topic=refunds.", false],
])("points to answers when a case misses after the reply %s: %s", (reply, isQuestion) => {
  const { first } = judged({ tools, expect: { ledgers: { book: 1 } }, turns: [{ reply }], records: [] });
  expect(first?.message.includes("`answers`")).toBe(isQuestion);
});

it("finds the one duplicate among 9,000 calls", () => {
  const rules = { look: {}, refund: { ...tools.refund, ledger: undefined, after: "look", reconcileWith: "look" } };
  const calls = Array.from({ length: 9000 }, (_, index) => call(index % 2 ? "refund" : "look", { order: index >> 1 }));
  const { findings } = judged({ tools: rules, turns: [{ calls: [...calls, call("refund", { order: 7 })] }] });
  expect(findings).toMatchObject([{ effect: "duplicate", message: expect.stringContaining("2 times for 7 ") }]);
});
