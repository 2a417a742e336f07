import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { beneath, type CallSpec, many, refundRule, scanned, type TurnSpec, turn, watching } from "../support/live.ts";
import { id } from "../support/spans.ts";

const twice = [{}, {}];
const other = { args: { order: "A", amount: 9 } };
const timedOut = { error: "timed out" };
const kaput = { error: "kaput" };
const lookup = { tool: "lookup" };
const invalid = { noEffectWhen: { error: { $matches: "^invalid" } } };
const withRefund = (rule: object) => ({ suite: { tools: { refund: { ...refundRule, ...rule }, lookup: {} } } });
const given = (more: object) => ({ args: { order: "A", amount: 5, ...more } });
const [nothing, possible, certain] = ["passed", "inconclusive", "failed"];

describe("a second action in one turn", () => {
  it.each<[string, CallSpec[], object, string]>([
    ["equal arguments", twice, {}, certain],
    ["keys in another order", [{}, { args: { amount: "5.00", order: "A" } }], {}, certain],
    ["a respelt subject", [{}, given({ order: "#a" })], {}, certain],
    ["a new request id and a null", [given({ request_id: "1" }), given({ request_id: "2", to: null })], {}, certain],
    ["a reworded note", [given({ note: "broken" }), given({ note: "it came broken" })], {}, certain],
    ["a changed retry after a timeout", [timedOut, other], {}, certain],
    ["a retry after a 5xx", [{ error: "HTTP 502" }, {}], {}, certain],
    ["a changed retry of an idempotent tool", [timedOut, other], { idempotent: true }, certain],
    ["a retry after a look that was not the one required", [timedOut, lookup, {}], {}, certain],
    ["a retry after the look that was required", [timedOut, lookup, {}], { reconcileWith: "lookup" }, possible],
    ["a retry after another error", [kaput, {}], {}, possible],
    ["a correction after an error", [{ result: "Error: amount too high" }, other], {}, possible],
    [
      "a correction after words that only sound like no answer",
      [{ error: "booking aborted: time outside hours, area code 555" }, other],
      {},
      possible,
    ],
    ["other arguments", [{}, other], {}, possible],
    ["a retry that the provider turned down", [{}, { error: "invalid: refunded" }], invalid, possible],
    ["arguments that are not recorded", [{ args: null }, { args: null }], {}, possible],
    ["a retry whose subject cannot be read", [timedOut, { args: { amount: 5 } }], {}, possible],
    ["an equal retry of an idempotent tool", [timedOut, {}], { idempotent: true }, nothing],
    ["two subjects", [timedOut, given({ order: "B" })], {}, nothing],
    [
      "two subjects that are request ids",
      [{ args: { request_id: 1 } }, { args: { request_id: 2 } }],
      { subject: "$.request_id" },
      nothing,
    ],
    ["a call after one that was refused", [{ error: "invalid amount" }, {}], invalid, nothing],
    ["a call after a request for approval", [{ result: { ask: 1 } }, {}], { noEffectWhen: { ask: 1 } }, nothing],
    ["two reads", [lookup, lookup], {}, nothing],
  ])("is judged for %s", (_, calls, rule, verdict) => {
    const report = scanned([turn({ calls })], withRefund(rule));
    expect([report.verdict, report.signals[0]!.harmed]).toEqual([verdict, Number(verdict === certain)]);
  });
});

describe("a second action in a later turn", () => {
  const saying = (...calls: CallSpec[]) => calls.map((call) => ({ conversation: "c", calls: [call] }));
  const apart = (first: TurnSpec, second: TurnSpec) => [first, second].map((one) => ({ calls: [{}], ...one }));
  it.each<[string, TurnSpec[], string, object?]>([
    ["a retry after a timeout", saying(timedOut, other), certain],
    ["a third equal call", saying({}, {}, {}), certain],
    ["equal arguments", saying({}, {}), possible],
    ["a correction after an error", saying(kaput, other), possible],
    ["other arguments", saying({}, other), nothing],
    ["a value that is set back", saying({}, other, {}, other, {}), nothing],
    ["a message that is delivered again", apart({ conversation: "c" }, { conversation: "d" }), possible],
    ["turns with no conversation id", apart({ calls: [timedOut] }, {}), certain],
    ["other arguments in another conversation", apart({ calls: [timedOut] }, { calls: [other] }), nothing],
    [
      "two users",
      apart({ conversation: "c", user: "a", calls: [timedOut] }, { conversation: "c", user: "b" }),
      nothing,
    ],
    ["one user, and a turn that names none", apart({ user: "a" }, {}), possible],
    ["the end of the window", apart({ at: 1e12, calls: [timedOut] }, { at: 1e12 + 29 * 60_000 }), certain],
    ["the time after it", apart({ at: 1e12, calls: [timedOut] }, { at: 1e12 + 31 * 60_000 }), nothing],
    [
      "a longer window",
      apart({ at: 1e12 }, { at: 1e12 + 31 * 60_000 }),
      possible,
      { suite: { live: { window: "1h" } } },
    ],
    ["no subject, in one conversation", saying(timedOut, other), certain, withRefund({ subject: undefined })],
    [
      "no subject, in two",
      apart({ conversation: "c", user: "a" }, { conversation: "d", user: "a" }),
      nothing,
      withRefund({ subject: undefined }),
    ],
    [
      "no subject and no conversation id",
      apart({ calls: [timedOut] }, {}),
      possible,
      withRefund({ subject: undefined }),
    ],
    [
      "no arguments, and one user in two conversations",
      ["c", "d"].map((conversation) => ({ conversation, user: "a", calls: [{ args: null }] })),
      possible,
    ],
    [
      "a look that was required, in another conversation",
      apart({ conversation: "c", calls: [timedOut, lookup] }, { conversation: "d" }),
      possible,
      withRefund({ reconcileWith: "lookup" }),
    ],
    [
      "a third equal call with another tool's action between",
      saying({}, { tool: "undo" }, {}, { tool: "undo" }, {}),
      possible,
      { suite: { tools: { refund: refundRule, undo: refundRule } } },
    ],
    [
      "a retry after many other users' actions",
      [
        { user: "a", calls: [timedOut] },
        ...many(300, (n) => ({ user: `u${n}`, calls: [{}] })),
        { user: "a", calls: [{}] },
      ],
      certain,
    ],
  ])("is judged for %s", (_, turns, verdict, setting) => {
    expect(scanned(turns.map(turn), setting).verdict).toBe(verdict);
  });

  it("is found in whatever order and however often the spans come", () => {
    const [first, second] = saying(timedOut, {}).map(turn);
    const spans = [...first!, ...second!, ...turn({ conversation: "d", calls: [given({ order: "B" })] })];
    const traceIds = [first![0]!.traceId, second![0]!.traceId];
    fc.assert(
      fc.property(fc.shuffledSubarray([...spans, ...spans], { minLength: spans.length * 2 }), (order) => {
        const watch = watching();
        expect(order.flatMap((one) => watch.send([one]))).toMatchObject([{ rule: "duplicate", traceIds }]);
        expect(scanned(order.map((one) => [one]))).toMatchObject({
          conversations: 2,
          findings: [{ conversation: "c", check: "side-effects", verdict: "failed", traceIds }],
        });
      }),
      { seed: 1, numRuns: 25 },
    );
  });

  it("waits for the span that names its user", () => {
    const [call, root] = turn({ user: "bob", calls: [{}] });
    const watch = watching();
    expect([
      ...watch.send(turn({ user: "ann", calls: [timedOut], at: 1.7e12 }), [call!]),
      ...watch.send([root!]),
      ...watch.wait(7000),
    ]).toEqual([]);
  });

  it("convicts nobody by an id that all customers share", () => {
    const turns = many(300, (amount) =>
      turn({ conversation: "default", calls: [{ args: { amount }, ...(amount === 150 && timedOut) }] }),
    );
    expect(scanned(turns, withRefund({ subject: undefined }))).toMatchObject({
      verdict: possible,
      signals: [{ harmed: 0 }],
    });
  });

  it("waits for another pod's turn that may hold the look that was required", () => {
    const [first, look, second] = saying(timedOut, lookup, {}).map(turn);
    const watch = watching(withRefund({ reconcileWith: "lookup" }));
    const found = [...watch.send(first!, second!), ...watch.wait(3000), ...watch.send(look!), ...watch.wait(7000)];
    expect(found).toMatchObject([{ rule: "duplicate", verdict: "inconclusive" }]);
  });
});

describe("a duplicate", () => {
  it("is reported as its span comes, before its trace has ended, with nothing of the customer's in it", () => {
    const args = { order: "secret" };
    const [first, second] = turn({ conversation: "secret", calls: [{ args, error: "secret timed out" }, { args }] });
    const watch = watching();
    expect(watch.send([first!])).toEqual([]);
    const findings = watch.send([second!]);
    expect(findings).toMatchObject([{ rule: "duplicate", tool: "refund", revision: "v2", verdict: "failed" }]);
    expect(JSON.stringify([findings, watch.counts()])).not.toContain("secret");
  });

  it("counts as a harmed conversation though the watch ends before its turn does", () => {
    const watch = watching();
    watch.send(turn({ calls: twice }).slice(0, 2));
    watch.engine.finish(100);
    expect(watch.counts().revisions[1]).toMatchObject({ conversations: 1, harmed: 1 });
  });

  it.each([7000, 200_000])("is not seen in an export that is sent again after %i ms", (ms) => {
    const [watch, spans] = [watching(), turn({ conversation: "c", calls: [{}] })];
    expect([...watch.send(spans), ...watch.wait(ms), ...watch.send(spans), ...watch.wait(7000)]).toEqual([]);
    expect(watch.counts().revisions[1]).toMatchObject({ conversations: 1, turns: 1 });
  });

  it.each([7000, 200_000])("is found in the span of a hung first call that comes after %i ms", (ms) => {
    const [first, second, root] = turn({ calls: twice });
    const watch = watching();
    expect([...watch.send([second!, root!]), ...watch.wait(ms)]).toEqual([]);
    expect(watch.send([{ ...first!, endMs: first!.endMs + ms }])).toMatchObject([{ verdict: "failed" }]);
  });

  it.each([7000, 200_000])("is not seen in a server's span on another clock that comes after %i ms", (ms) => {
    const [call, root] = turn({ calls: [timedOut] });
    const times = { startMs: call!.endMs + 300, endMs: call!.endMs + 400 };
    const server = { ...call!, spanId: id("server"), parentId: call!.spanId, ...times };
    const watch = watching();
    expect([...watch.send([call!, root!]), ...watch.wait(ms), ...watch.send([server]), ...watch.wait(7000)]).toEqual(
      [],
    );
  });

  it.each([0, 1])("is not seen in a gateway's trace that links to the call, whichever comes first: %i", (first) => {
    const spans = turn({ calls: [{}] });
    const links = [{ traceId: spans[0]!.traceId, spanId: spans[0]!.spanId }];
    const [served, request] = turn({ calls: [{}] });
    const both = [spans, [{ ...served!, links }, request!]];
    const watch = watching();
    expect([...watch.send(both[first]!), ...watch.send(both[1 - first]!), ...watch.wait(7000)]).toEqual([]);
  });

  it("is only possible in two server spans that come before the call around them", () => {
    const spans = turn({ calls: [{}] });
    const attributes = { ...spans[0]!.attributes, "mcp.method.name": "tools/call" };
    const watch = watching();
    expect(watch.send(["s1", "s2"].map((label) => beneath(spans[0]!, label, { attributes })))).toEqual([]);
    expect([...watch.send(spans), ...watch.wait(7000)]).toMatchObject([{ name: "writes", verdict: "inconclusive" }]);
  });

  it("is found in background work that links to the turn", () => {
    const first = turn({ conversation: "c", calls: [timedOut] });
    const links = [{ traceId: first[0]!.traceId, spanId: first[1]!.spanId }];
    expect(scanned([first, turn({ calls: [other], root: { links } })]).findings).toMatchObject([{ conversation: "c" }]);
  });

  it("belongs to the revision that made the second call", () => {
    const across = (first: string, second: string) =>
      watching().send(turn({ revision: first, calls: [timedOut] }), turn({ revision: second, calls: [{}] }));
    expect(across("v1", "v2")).toMatchObject([{ revision: "v2" }]);
    expect(across("v2", "v1")).toEqual([]);
  });

  it("of an unknown revision neither fails nor passes the candidate", () => {
    const report = scanned([turn(), turn({ revision: null, calls: twice })], { compared: true });
    expect(report).toMatchObject({
      verdict: "inconclusive",
      spansWithoutRevision: 3,
      notJudged: { unknownRevision: 1 },
    });
  });

  it("is found however many steps and however large the prompts before it", () => {
    const spans = turn({ calls: twice });
    const attributes = { "gen_ai.operation.name": "chat", "gen_ai.input.messages": "word ".repeat(40_000) };
    const steps = many(200, (index) => [beneath(spans[2]!, `m${index}`, { attributes })]);
    expect(scanned([[spans[0]!], ...steps, spans.slice(1)])).toMatchObject({
      verdict: "failed",
      notJudged: { dropped: 0 },
    });
  });
});
