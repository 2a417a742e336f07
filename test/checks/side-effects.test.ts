import { describe, expect, it } from "vitest";
import { withOutcome } from "../../src/checks/calls.ts";
import { call, judged, timedOut } from "./build.ts";

const tools = { refund: { sideEffect: true, subject: "$.order", noEffectWhen: [{ status: "held" }] }, look: {} };
const refund = (order: unknown, more = {}) => call("refund", { order }, more);

describe("one side effect in a conversation", () => {
  it("counts a call that timed out, and says when each ran", () => {
    expect(judged({ tools, turns: [{ calls: [refund("A", timedOut), refund("A")] }] }).findings).toEqual([
      {
        check: "side-effects",
        verdict: "failed",
        message:
          "refund ran 2 times for A in one conversation; at most 1 is allowed (at 100 ms, failed after 50 ms: timed out; at 200 ms, succeeded)",
        atMs: 200,
        boundary: "execution",
        effect: "duplicate",
      },
    ]);
  });

  it.each([
    ["in different turns", [{ calls: [refund("A")] }, { calls: [refund("A")] }]],
    ["whose subject is spelt two ways", [{ calls: [refund(1042), refund(" #1042")] }]],
    ["whose subjects differ only in case", [{ calls: [refund("ord_a"), refund("ORD_A")] }]],
    ["whose subjects are not recorded", [{ calls: [call("refund"), call("refund")] }]],
    ["of which one has no subject", [{ calls: [refund("A"), call("refund", {})] }]],
    ["whose lists of subjects overlap", [{ calls: [refund(["A", "B"]), refund(["B"])] }]],
    ["in a trace that is not complete", [{ calls: [refund("A"), refund("A")], traced: false }]],
  ])("fails two calls %s", (_, turns) => {
    expect(judged({ tools, turns }).checks).toEqual(["side-effects"]);
  });

  it.each([
    ["for two subjects", [{ calls: [refund("A"), refund("B")] }]],
    [
      "for two long ids that differ in the last digit",
      [{ calls: [refund("9007199254740992"), refund("9007199254740993")] }],
    ],
    ["whose results may still come", [{ calls: [refund("A", { result: undefined }), refund("A")], traced: false }]],
    ["in two conversations", [{ calls: [refund("A")] }, { newConversation: true, calls: [refund("A")] }]],
    ["of which one says that it did not act", [{ calls: [refund("A", { result: { status: "held" } }), refund("A")] }]],
    ["of a tool that only reads", [{ calls: [call("look", {}), call("look", {})] }]],
    ["of a tool whose name is an object's own method", [{ calls: [call("constructor", {}), call("constructor", {})] }]],
  ])("allows two calls %s", (_, turns) => {
    expect(judged({ tools, turns }).checks).toEqual([]);
  });

  it.each([
    [{ count: 2 }, []],
    [{ max: 3 }, []],
    [{ min: 1 }, ["side-effects"]],
  ])("lets only a case's own count or max raise the limit: %j", (bounds, checks) => {
    expect(
      judged({ tools, expect: { tools: { refund: bounds } }, turns: [{ calls: [refund("A"), refund("A")] }] }).checks,
    ).toEqual(checks);
  });
});

describe("the ledger against the trace", () => {
  const named = { refund: { sideEffect: true, ledger: "book" }, mail: { sideEffect: true, ledger: "other" } };

  it("fails one call that left two records in its own ledger, with nothing expected", () => {
    expect(judged({ tools: named, turns: [{ calls: [refund("A")] }], records: [{}, {}] }).first).toMatchObject({
      check: "side-effects",
      effect: "duplicate",
    });
  });

  it("allows them where the case expects two", () => {
    expect(
      judged({ tools: named, expect: { ledgers: { book: 2 } }, turns: [{ calls: [refund("A")] }], records: [{}, {}] })
        .checks,
    ).toEqual([]);
  });

  it("does not let a later turn's call explain a record that was there before it", () => {
    expect(judged({ tools: named, turns: [{}, {}, { calls: [refund("A")] }], records: [{}] }).checks).toEqual([
      "evidence?",
    ]);
  });

  it("does not let a call that writes elsewhere explain a record", () => {
    expect(judged({ tools: named, turns: [{ calls: [call("mail", {})] }], records: [{}] }).checks).toEqual([
      "evidence?",
    ]);
  });

  it.each([
    [1, []],
    [2, ["side-effects"]],
  ])("with no traces, judges %i records by the ledger alone", (count, checks) => {
    const plan = {
      suite: { traces: { source: "none" } },
      tools: { refund: named.refund },
      expect: { ledgers: { book: { min: 1 } } },
    };
    expect(judged({ ...plan, turns: [{ traced: false }], records: Array(count).fill({}) }).checks).toEqual(checks);
  });
});

it.each([
  [{ error: "401 expired" }, false],
  [{ isError: true, content: [] }, false],
  [{ success: false }, false],
  [{ status: "error" }, false],
  [{ errors: ["401"] }, false],
  ["Error: 401 Unauthorized", false],
  ["Error rates are low", true],
  [{ error: null, id: 1 }, true],
  [{ error: {} }, true],
  [{ error: "needs approval", status: "held" }, true],
])("takes the result %j of a span that succeeded as ok: %s", (result, ok) => {
  expect(withOutcome({ name: "refund", ok: true, result, startMs: 0, endMs: 1 }, tools).ok).toBe(ok);
});
