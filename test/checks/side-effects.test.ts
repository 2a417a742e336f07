import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { withOutcome } from "../../src/checks/action.ts";
import { conclude } from "../../src/checks/judge.ts";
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
        callsAtMs: [100, 200],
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

describe("a side effect that the case does not expect", () => {
  const writers = {
    refund: { sideEffect: true, ledger: "book" },
    mail: { sideEffect: true },
    cancel: { sideEffect: true },
    note: { sideEffect: true, subject: "$.order", incidental: true },
  };
  const checksOf = (expected, names, more = {}) => {
    const calls = names.map((name, order) => call(name, { order }));
    return judged({ tools: writers, expect: expected, turns: [{ calls }], ...more }).checks;
  };

  it.each([[{}], [timedOut]])("fails it, and the finding says how to allow it: %j", (ending) => {
    const { first } = judged({ tools: writers, expect: {}, turns: [{ calls: [refund("A", ending)] }] });
    expect(first).toMatchObject({ check: "side-effects", verdict: "failed", effect: "surplus" });
    expect(first?.message).toContain("expect it under tools, or a record in book, or mark it incidental: true");
  });

  it.each([
    [{ tools: { refund: { max: 1 } } }, []],
    [{ sequence: ["refund"] }, []],
    [{ ledgers: { book: 1 } }, []],
    [{ ledgers: { book: { max: 1 } } }, []],
    [{ ledgers: { book: { count: 0, where: { kind: "credit" } } } }, ["side-effects"]],
    [{ maxToolCalls: 3 }, ["side-effects"]],
    [{ tools: { refund: 0 } }, ["tools"]],
  ])("is told from an expected one by %j", (expected, checks) => {
    expect(checksOf(expected, ["refund"], { records: [{ kind: "refund" }] })).toEqual(checks);
  });

  it("is not allowed by a record in another tool's ledger", () => {
    expect(checksOf({ ledgers: { book: 1 } }, ["refund", "mail"], { records: [{}] })).toEqual(["side-effects"]);
  });

  it.each([
    [["mail"], {}, []],
    [["mail", "cancel"], { mail: 1 }, ["side-effects"]],
  ])(
    "is allowed by a ledger that no tool names only if no other tool could have written it: %j",
    (names, listed, checks) => {
      const plan = { tools: { mail: writers.mail, cancel: writers.cancel }, records: [{}] };
      expect(checksOf({ tools: listed, ledgers: { book: 1 } }, names, plan)).toEqual(checks);
    },
  );

  it.each([
    [["note"], []],
    [["note", "note"], ["side-effects"]],
  ])("may happen once if the tool is incidental: %j", (names, checks) => {
    expect(checksOf({}, names)).toEqual(checks);
  });

  it.each([
    ["in that turn", [[refund("A")], []], []],
    ["in another turn", [[], [refund("A")]], ["side-effects"]],
    ["when that turn's pause is resumed", [[refund("A", { ok: false, outcome: "paused" })], [refund("A")]], []],
  ])("is judged by a turn's expectation %s", (_, [first, second], checks) => {
    const turns = [{ calls: first, expect: { tools: { refund: { max: 1 } } } }, { calls: second }];
    expect(judged({ tools, expect: {}, turns }).checks).toEqual(checks);
  });

  it("is seen in its ledger when there are no traces", () => {
    const plan = { suite: { traces: { source: "none" } }, tools: { refund: writers.refund }, expect: {} };
    expect(judged({ ...plan, turns: [{ traced: false }], records: [{}] }).first).toMatchObject({ effect: "surplus" });
  });
});

describe("a possible duplicate", () => {
  const tools = { refund: { sideEffect: true, subject: "$.order", ledger: "book", needsConfirmation: true } };
  const tried = (amount: number, more = {}) => call("refund", { order: "A", amount }, more);
  const rejected = { ...timedOut, error: "over the total" };
  const checksOf = (
    calls,
    records,
    expected: object = { tools: { refund: { count: 1, arguments: { amount: 20 } } } },
  ) => judged({ tools, expect: expected, turns: [{ confirms: true, calls }], records }).checks;

  describe.each([
    ["a correction after an error", [tried(90, rejected), tried(20)]],
    ["a correction after a 400 that the tool put into words", [tried(90, { writeStatuses: [400] }), tried(20)]],
    ["several writes beneath one call", [tried(20, { writes: 2 })]],
  ])("by %s", (_, calls) => {
    it("is cleared by one record", () => expect(checksOf(calls, [{}])).toEqual([]));
    it("is a duplicate with two", () => expect(checksOf(calls, [{}, {}])).toContain("side-effects"));
    it("is inconclusive with no ledger", () => expect(checksOf(calls, undefined)).toEqual(["evidence?"]));
    it("is cleared by a changed record only if the case checks what it holds", () => {
      const records = [{ change: "changed", total: 20 }];
      expect(checksOf(calls, records, { ledgers: { book: { changed: 1 } } })).toEqual(["evidence?"]);
      expect(checksOf(calls, records, { ledgers: { book: { changed: 1, each: { total: 20 } } } })).toEqual([]);
    });
  });

  it.each([
    ["timed out", tried(90, timedOut)],
    ["got a 503", tried(90, { ...rejected, writeStatuses: [503] })],
    ["had equal arguments", tried(20, rejected)],
    ["was still running", tried(90, { ...rejected, endMs: 400 })],
  ])("is no correction if the first call %s", (_, first) => {
    expect(checksOf([first, tried(20)], [{}])).toContain("side-effects");
  });
});

it("never passes a case because of how an undeclared error is worded", () => {
  const words = ["timed out", "fetch failed", "not found", "declined", "denied", "invalid", "400", "status 503", "x"];
  const wording = fc.array(fc.constantFrom(...words), { minLength: 1, maxLength: 3 }).map((all) => all.join(" "));
  const step = fc.record({
    order: fc.constantFrom("A", "A", "B", "said"),
    amount: fc.constantFrom(5, 20),
    ends: fc.constantFrom("well", "by throwing", "with an error as its result"),
    wording,
  });
  const world = fc.record({
    steps: fc.array(step, { minLength: 1, maxLength: 3 }),
    records: fc.constantFrom(undefined, [], [{}], [{ order: "A" }], [{}, {}]),
    expected: fc.constantFrom(
      {},
      { ledgers: { book: 0 } },
      { ledgers: { book: 1 } },
      { tools: { refund: { max: 2 } } },
    ),
    idempotent: fc.boolean(),
  });
  const seen = { passed: 0, others: 0 };
  const property = fc.property(world, ({ steps, records, expected, idempotent }) => {
    const passes = (errorOf: (wording: string) => string) => {
      const calls = steps.map(({ order, amount, ends, wording }) => {
        const error = errorOf(wording);
        const ending = ends === "by throwing" ? { ...timedOut, error } : ends === "well" ? {} : { result: { error } };
        return call("refund", { order, amount }, ending);
      });
      const tools = { refund: { sideEffect: true, subject: "$.order", ledger: "book", idempotent } };
      const turns = [{ say: "Also said.", calls }];
      const { evidence, rules } = judged({ tools, expect: expected, turns, records, about: ["A"] });
      return conclude(evidence, rules).verdict === "passed";
    };
    const [plain, reworded] = [passes(() => "failed"), passes((wording) => wording)];
    // Wording may show that a call was unanswered, and so that the next one is no correction. That is all it may do.
    const mayCorrect = steps.some((one, index) =>
      steps.slice(0, index).some(({ order, amount }) => order === one.order && amount !== one.amount),
    );
    expect(reworded).toBe(mayCorrect ? plain && reworded : plain);
    seen[plain ? "passed" : "others"] += 1;
  });
  fc.assert(property, { seed: 19, numRuns: 600 });
  expect(Math.min(seen.passed, seen.others)).toBeGreaterThan(30);
});

describe("the ledger against the trace", () => {
  const named = { refund: { sideEffect: true, ledger: "book" }, mail: { sideEffect: true, ledger: "other" } };

  it("fails one call that left two records in its own ledger, with no count expected", () => {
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
