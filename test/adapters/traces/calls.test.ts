import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { assess } from "../../../src/adapters/traces/completeness.ts";
import { readSpans } from "../../../src/adapters/traces/reading.ts";
import type { Span } from "../../../src/adapters/traces/span.ts";
import { id, span, toolSpan } from "../../support/spans.ts";

const callsIn = (spans: Span[], tools?: string[]) => readSpans(spans, id("caller"), { tools }).toolCalls;
const namesIn = (spans: Span[], tools?: string[]) => callsIn(spans, tools).map(({ name }) => name);
const mcp = (label: string, parent: string, more: Partial<Span> = {}) =>
  span(label, parent, { name: "tools/call refund", ...more });
const failed = { status: "error", statusMessage: "timed out" } as const;
const server = { resource: { "service.name": "server" } };

describe("nested spans", () => {
  it.each(["refund", "mcp__pay__refund", "pay.refund", "pay_refund"])(
    "of %s, a client and a server are one call",
    (outer) => {
      const spans = [
        toolSpan("outer", "caller", outer),
        mcp("client", "outer"),
        span("http", "client"),
        mcp("server", "http"),
      ];
      expect(callsIn(spans)).toMatchObject([
        { name: "refund", spanIds: ["server", "http", "client", "outer"].map(() => expect.any(String)) },
      ]);
    },
  );

  it("take the name that the suite declares", () => {
    const outer = toolSpan("outer", "caller", "mcp__pay__refund");
    expect(namesIn([outer], ["refund"])).toEqual(["refund"]);
    expect(namesIn([outer, mcp("inner", "outer")], ["mcp__pay__refund"])).toEqual(["mcp__pay__refund"]);
  });

  it("of different tools are different calls, even where one name ends with the other", () => {
    const outer = toolSpan("outer", "caller", "propose_refund");
    expect(callsIn([outer, toolSpan("inner", "outer")])).toHaveLength(2);
    expect(callsIn([outer, mcp("inner", "outer")], ["propose_refund", "refund"])).toHaveLength(2);
  });

  it("are different calls when an agent stands between them", () => {
    const agent = span("agent", "outer", { attributes: { "gen_ai.operation.name": "invoke_agent" } });
    expect(callsIn([toolSpan("outer", "caller"), agent, toolSpan("inner", "agent")])).toHaveLength(2);
  });

  it("have failed if any of them has", () => {
    expect(callsIn([toolSpan("outer", "caller", "refund", failed), mcp("inner", "outer")])).toMatchObject([
      { ok: false },
    ]);
    expect(callsIn([toolSpan("outer", "caller"), mcp("inner", "outer", failed)])).toMatchObject([{ ok: false }]);
  });

  it("are one call when the inner one outlives its caller's timeout", () => {
    const inner = toolSpan("inner", "outer", "refund", { startMs: 1001, endMs: 5000 });
    const events = [{ name: "exception", atMs: 2000, attributes: {} }];
    expect(callsIn([toolSpan("outer", "caller", "refund", { ...failed, events }), inner])).toHaveLength(1);
  });

  it("are one call when another process's clock puts the inner one afterwards", () => {
    const inner = toolSpan("inner", "outer", "refund", { startMs: 9000, endMs: 9500, ...server });
    expect(callsIn([toolSpan("outer", "caller", "refund", failed), inner])).toHaveLength(1);
  });
});

describe("a retry", () => {
  const withId = (callId: string) => ({ attributes: { "gen_ai.tool.call.id": callId } });

  it("beside its first try is a second call, even with the same call id and times", () => {
    expect(callsIn(["a", "b"].map((label) => toolSpan(label, "caller", "refund", withId("1"))))).toHaveLength(2);
  });

  it("inside a wrapper is one more write of that call, which ends as its last try did", () => {
    const attributes = { "gen_ai.tool.call.arguments": '{"order":1}', "gen_ai.tool.call.result": "done" };
    const wrapper = toolSpan("wrapper", "caller", "refund", { attributes });
    expect(
      callsIn([wrapper, mcp("second", "wrapper", { startMs: 1500 }), mcp("first", "wrapper", failed)]),
    ).toMatchObject([{ ok: true, arguments: { order: 1 }, result: "done", writes: 2 }]);
  });

  it("that the server refuses does not clear the try before it", () => {
    const refused = {
      status: "error",
      statusMessage: "MCP error -32602: Invalid arguments for tool refund: x",
    } as const;
    const tries = [mcp("first", "wrapper"), mcp("second", "wrapper", { ...refused, startMs: 1500 })];
    expect(callsIn([toolSpan("wrapper", "caller", "refund", refused), ...tries])).toMatchObject([
      { outcome: "failed", writes: undefined },
    ]);
  });

  it.each<[string, Partial<Span>, Partial<Span>]>([
    ["starts after the first try failed and ended", failed, { startMs: 2000, endMs: 2500 }],
    [
      "starts after the first try threw",
      { events: [{ name: "exception", atMs: 1400, attributes: {} }] },
      { startMs: 1500 },
    ],
    ["succeeds under a new call id where the first try failed", { ...failed, ...withId("1") }, withId("2")],
  ])("beneath its first try is a second call when it %s", (_, first, second) => {
    expect(
      callsIn([toolSpan("first", "caller", "refund", first), toolSpan("second", "first", "refund", second)]),
    ).toHaveLength(2);
  });
});

describe("a span that links to a call of its tool", () => {
  const links = [{ traceId: "ab".repeat(16), spanId: id("call") }];
  const elsewhere = { ...server, traceId: "cd".repeat(16), startMs: 90_000, endMs: 91_000 };

  it.each([
    ["itself", [span("post", undefined, elsewhere), mcp("served", "post", { ...elsewhere, links })]],
    ["by a span above it", [span("post", undefined, { ...elsewhere, links }), mcp("served", "post", elsewhere)]],
  ])("%s is that call, whatever its time", (_, gateway) => {
    const [call, ...others] = callsIn([toolSpan("call", "caller"), ...gateway]);
    expect([call?.spanIds, call?.writes, others]).toEqual([[id("call"), id("served")], undefined, []]);
    expect(callsIn(gateway)[0]?.outerSpans).toEqual(links);
  });

  it("is one call with it when each links to the other", () => {
    const back = [{ traceId: elsewhere.traceId, spanId: id("served") }];
    const served = span("served", undefined, { name: "tools/call refund", ...elsewhere, links });
    expect(callsIn([toolSpan("call", "caller", "refund", { links: back }), served])).toHaveLength(1);
  });

  it("keeps a case from failing early until that call has come", () => {
    const served = ["a", "b"].map((label) =>
      span(label, undefined, { name: "tools/call refund", ...elsewhere, links }),
    );
    const isWhole = (spans: Span[]) =>
      assess(spans, { traceId: "ab".repeat(16), spanId: id("caller") }, { require: [], missingParents: 0 }, new Map())
        .whole;
    expect(isWhole([span("root", "caller"), ...served])).toBe(false);
    expect(isWhole([span("root", "caller"), ...served, toolSpan("call", "root")])).toBe(true);
  });
});

describe("a twin with the same call id and result", () => {
  const attributes = { "gen_ai.tool.call.id": "c1", "gen_ai.tool.call.result": '{"id":"re_1"}' };
  const twins = ["first", "twin"].map((label) => toolSpan(label, "caller", "refund", { attributes }));
  const post = (parent: string) => span(`p${parent}`, parent, { attributes: { "http.request.method": "POST" } });

  it("is a possible second write where only the first has one beneath it", () => {
    expect(callsIn([...twins, post("first")])).toMatchObject([{ writes: 2 }]);
  });

  it("is a second call where both have one, or neither", () => {
    expect(callsIn([...twins, post("first"), post("twin")])).toHaveLength(2);
    expect(callsIn(twins)).toHaveLength(2);
  });
});

describe("a broken tree", () => {
  it("makes a server's span beneath a hole a possible second write, and not a second call", () => {
    const reading = readSpans(
      [toolSpan("outer", "caller"), mcp("server", "gone", { ...server, startMs: 7000 })],
      id("caller"),
    );
    expect(reading.toolCalls).toMatchObject([{ writes: 2 }]);
    expect(reading.orphans).toHaveLength(1);
  });

  it("still shows two calls that one process made one after the other", () => {
    const later = { startMs: 2000, endMs: 3000 };
    expect(callsIn([toolSpan("a", "step1"), toolSpan("b", "step2", "refund", later)])).toHaveLength(2);
  });

  it.each([
    ["loop", [span("root", "caller"), toolSpan("a", "b"), span("b", "a")]],
    ["loop", [span("root", "caller"), toolSpan("self", "self")]],
    ["more than 500 deep", Array.from({ length: 9000 }, (_, n) => span(`s${n}`, n ? `s${n - 1}` : "caller"))],
  ])("is flawed by: %s", (flaw, spans) => {
    expect(readSpans(spans, id("caller")).flaw).toContain(flaw);
  });
});

describe("for any calls, each traced as a chain with other spans between its links", () => {
  const call = fc.record({
    tool: fc.constantFrom("refund", "lookup"),
    links: fc.array(fc.boolean(), { minLength: 1, maxLength: 3 }),
    fails: fc.boolean(),
  });
  const traces = fc.array(call, { maxLength: 6 }).chain((calls) => {
    const spans = [span("root", "caller", { startMs: 0, endMs: 9000 })];
    for (const [n, { tool, links, fails }] of calls.entries()) {
      let parent = "root";
      for (const [depth, hasHop] of links.entries()) {
        const times = { startMs: n * 100 + depth, endMs: n * 100 + 90 - depth };
        if (hasHop) spans.push(span(`h${n}.${depth}`, parent, times));
        const more = { ...times, ...(fails && failed) };
        spans.push(toolSpan(`t${n}.${depth}`, hasHop ? `h${n}.${depth}` : parent, tool, more));
        parent = `t${n}.${depth}`;
      }
    }
    const shuffled = fc.shuffledSubarray(spans, { minLength: spans.length });
    return fc.record({ calls: fc.constant(calls), shuffled });
  });

  it("exactly those calls are found, in order, however the spans arrive", () => {
    const property = fc.property(traces, ({ calls, shuffled }) => {
      expect(callsIn(shuffled).map(({ name, ok }) => [name, ok])).toEqual(
        calls.map(({ tool, fails }) => [tool, !fails]),
      );
    });
    fc.assert(property, { seed: 4, numRuns: 200 });
  });
});

it("keeps calls that start in the same millisecond in the order that they were sent", () => {
  const spans = ["b", "a"].map((name) => ({ ...toolSpan(name, "caller", name), startMs: 5, endMs: 5.2 }));
  expect(namesIn(spans)).toEqual(["b", "a"]);
  expect(namesIn(spans.toReversed())).toEqual(["a", "b"]);
});

it("notices a span that has a declared tool's name but is no call, unless it is in or around one", () => {
  const lookalikeIn = (...spans: Span[]) => readSpans(spans, id("caller"), { tools: ["refund"] }).lookalike?.name;
  expect(lookalikeIn(span("a", "caller", { name: "refund" }))).toBe("refund");
  expect(lookalikeIn(span("a", "caller", { name: "work", attributes: { "tool.name": "refund" } }))).toBe("work");
  expect(lookalikeIn(span("a", "caller", { name: "refund" }), toolSpan("b", "a"))).toBeUndefined();
  expect(lookalikeIn(toolSpan("a", "caller"), span("b", "a", { name: "refund" }))).toBeUndefined();
});
