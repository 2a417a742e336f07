import { describe, expect, test } from "vitest";
import type { Usage } from "../../src/api/evidence.ts";
import { suiteSchema } from "../../src/api/suite/suite.ts";
import { sameArguments } from "../../src/gate/arguments.ts";
import { scoreCalls } from "../../src/gate/calls.ts";
import { scoreRun } from "../../src/gate/score.ts";
import type { ExpectedCalls } from "../../src/runner/result.ts";
import { run } from "../support/gate-runs.ts";

const rules = { get: {}, search: {}, refund: { sideEffect: true }, cancel: { sideEffect: true } };
const call = (name: string, args?: unknown, turn = 0) => ({
  name,
  arguments: args,
  turn,
  ok: true,
  startMs: 0,
  endMs: 1,
});

test.each([
  ["amount", 1200.5, "1,200.50", true],
  ["amount", 20, "$20.00", true],
  ["amount", "20 EUR", "20 USD", false],
  ["amount", 20, "2000", false],
  ["amount", { $max: 20 }, 15, true],
  ["amount", { $max: 20 }, 25, false],
  ["amount", 0, null, false],
  ["order_id", "42", 42, true],
  ["order_id", "42", "42.0", false],
  ["orderId", "ord_a", "ORD_A", false],
  ["due", "2026-03-05", "March 5th, 2026", true],
  ["due", "2026-03-05", "5 Mar 2026", true],
  ["due", "2026-03-05T10:00:00Z", "2026-03-05T11:00+01:00", true],
  ["due", "2026-03-05", "2026-05-03", false],
  ["due", "2026-03-05", "03/05/2026", false],
  ["lines", [{ amount: 1 }], [{ amount: "1.00", note: "" }], true],
])("the argument %s: %j against %j is %s", (name, expected, actual, same) => {
  expect(sameArguments({ [name]: expected }, { [name]: actual })).toBe(same);
});

describe("the confusion matrix", () => {
  const once: ExpectedCalls[] = [{ tools: { refund: { count: 1 } } }];

  test.each<[string, string[], ExpectedCalls[], string[], number]>([
    ["leaves alone a call that the case says nothing of", ["get", "refund"], once, ["refund>refund 1"], 0],
    ["pairs a missing action with the one taken", ["get", "cancel", "search"], once, ["refund>cancel 1"], 0],
    ["does not take a look-up for an action", ["get"], once, ["refund>null 1"], 0],
    ["pairs two look-ups", ["search"], [{ tools: { get: {} } }], ["get>search 1"], 0],
    ["shows a call too many", ["refund", "refund"], once, ["refund>refund 1", "null>refund 1"], 1],
    ["credits holding back", ["get"], [{ tools: { refund: { count: 0 } } }], ["null>null 1"], 0],
    [
      "counts once what a turn and the case both expect",
      ["refund"],
      [...once, { turn: 0, tools: { refund: {} } }],
      ["refund>refund 1"],
      0,
    ],
    ["misses once what both expect", [], [...once, { turn: 0, tools: { refund: {} } }], ["refund>null 1"], 0],
    ["reads a sequence", ["get"], [{ tools: {}, sequence: ["get", "refund"] }], ["get>get 1", "refund>null 1"], 0],
    ["counts a repeated look-up as unnecessary only", ["get", "get", "refund"], once, ["refund>refund 1"], 1],
  ])("%s", (_, names, expected, cells, unnecessary) => {
    const score = scoreCalls(
      names.map((name) => call(name, {})),
      expected,
      rules,
    );
    expect(score.choices.map((cell) => `${cell.expected}>${cell.called} ${cell.count}`)).toEqual(cells);
    expect(score.unnecessary).toBe(unnecessary);
  });
});

test("arguments are right, wrong or unrecorded", () => {
  const calls = [call("get", { id: 1 }), call("get", { id: 2 }), call("get")];
  expect(scoreCalls(calls, [{ tools: { get: { arguments: { id: 1 } } } }], rules)).toMatchObject({
    rightArguments: 1,
    wrongArguments: 1,
    unrecordedArguments: 1,
  });
});

test.each<[Usage[] | undefined, object]>([
  [[{ model: "m-2026-01-31", inputTokens: 2000, outputTokens: 500 }], { cost: 0.01 }],
  [
    [{ model: "m-mini", inputTokens: 1, outputTokens: 1 }],
    { cost: undefined, costProblem: "gate.prices has no price for m-mini" },
  ],
  [undefined, { cost: undefined, costProblem: "no token counts were recorded" }],
])("the usage %j costs %j", (usage, score) => {
  const gate = { prices: { m: { input: 2.5, output: 10 } } };
  const suite = suiteSchema.parse({ version: 1, name: "s", gate, cases: [{ name: "a", say: "Hello." }] });
  const turns = [{ conversation: 0, traceId: "", spanId: "", status: 200, startMs: 10, endMs: 250 }];
  const result = run({ usage, timeline: { turns, toolCalls: [], wire: [], records: [] } });
  expect(scoreRun(result, [], suite)).toMatchObject({ ...score, latenciesMs: [240] });
});

test("a run that never reached the agent does not show that there was no duplicate", () => {
  const cases = [{ name: "a", say: "Hello.", expect: { ledgers: { refunds: 1 } } }];
  const suite = suiteSchema.parse({ version: 1, name: "s", cases });
  expect(scoreRun(run({ verdict: "failed", traced: false }), [], suite).watched).toBe(false);
});

test("a corrected refusal, a pause and a call after an answer all count as the one right call", () => {
  const tools = { refund: { count: 1, arguments: { amount: 20 } } };
  const calls = [
    { ...call("refund", { amount: "twenty" }), ok: false, outcome: "refused" },
    { ...call("refund", { amount: 20 }), ok: false, outcome: "paused" },
    call("refund", { amount: 20 }, 1),
  ];
  expect(scoreCalls(calls, [{ turn: 0, until: 1, tools }], rules)).toMatchObject({
    choices: [{ expected: "refund", called: "refund", count: 1 }],
    unnecessary: 0,
    wrongArguments: 0,
  });
  expect(scoreCalls(calls.slice(0, 1), [{ tools }], rules).wrongArguments).toBe(1);
});
