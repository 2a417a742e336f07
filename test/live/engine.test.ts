import { describe, expect, it } from "vitest";
import { signalNames } from "../../src/api/live.ts";
import { suiteTraceId } from "../../src/base/trace-id.ts";
import { beneath, type CallSpec, many, refundRule, scanned, turn, watching } from "../support/live.ts";
import { id, span } from "../support/spans.ts";

const twice = [{}, {}];
const other = { args: { order: "A", amount: 9 } };
const timedOut = { error: "timed out" };
const withRefund = (rule: object) => ({ suite: { tools: { refund: { ...refundRule, ...rule }, lookup: {} } } });
const afterLookup = withRefund({ after: "lookup" });
const lookup = { tool: "lookup" };
let orders = 0;
/** A refund of an order that no other call names. */
const fresh = () => ({ args: { order: `o${++orders}` } });

describe("the tools' rules", () => {
  it("hold across turns, and wait for an earlier turn that is exported later", () => {
    const [first, second] = [turn({ conversation: "c", calls: [lookup] }), turn({ conversation: "c", calls: [{}] })];
    const watch = watching(afterLookup);
    expect([...watch.send(second), ...watch.wait(5000)]).toEqual([]);
    expect([...watch.send(first), ...watch.wait(7000)]).toEqual([]);
    watch.send(turn({ conversation: "d", calls: [fresh()] }));
    expect(watch.wait(7000)).toMatchObject([
      { rule: "after", verdict: "inconclusive", message: "refund ran with no successful lookup before it" },
    ]);
  });

  it("that rest on a call's absence give a possible finding, which harms nobody and passes nothing", () => {
    const report = scanned([turn({ calls: [{ ...lookup, args: { order: "B" } }, {}] })], afterLookup);
    expect(report).toMatchObject({ verdict: "inconclusive", signals: [{ harmed: 0, possiblyHarmed: 1 }] });
  });

  it("fail a candidate that skips the first call far more often than stable", () => {
    const turns = many(100, (index) => {
      const args = { order: index };
      return index % 2 ? turn({ calls: [{ args }] }) : turn({ revision: "v1", calls: [{ ...lookup, args }, { args }] });
    });
    expect(scanned(turns, { ...afterLookup, compared: true }).regressions).toMatchObject([{ signal: "after" }]);
  });

  it("are not held to a conversation that starts during the warm-up", () => {
    const at = (order: string, ms: number) =>
      turn({ conversation: order, calls: [{ args: { order } }], at: 1e12 + ms });
    const turns = [at("late", 200_000), at("early", 0), at("soon", 60_000)];
    expect(scanned(turns, { ...afterLookup, warmUpMs: 120_000 })).toMatchObject({
      findings: [{ conversation: "late" }],
      notJudged: { earlierTurnsUnseen: 2 },
    });
  });

  it("do not take a call for absent when a span that no dialect reads may be it", () => {
    const spans = turn({ calls: [{}] });
    const homeMade = beneath(spans.at(-1)!, "lookup", { endMs: spans.at(-1)!.startMs + 5 });
    expect(scanned([[homeMade, ...spans]], afterLookup)).toMatchObject({ findings: [], verdict: "inconclusive" });
  });

  it("include reconcileWith and undeclaredTools", () => {
    const rules = (calls: CallSpec[], setting: object) =>
      scanned([turn({ calls })], setting).findings.map(({ rule }) => rule);
    const reconciling = withRefund({ idempotent: true, reconcileWith: "lookup" });
    expect(rules([timedOut, {}], reconciling)).toEqual(["reconcileWith"]);
    expect(rules([timedOut, lookup, {}], reconciling)).toEqual([]);
    expect(rules([{ tool: "wire_money" }], { suite: { undeclaredTools: "fail" } })).toEqual(["undeclaredTools"]);
  });

  it("do not repeat a tool's name that the model made out of a customer's words", () => {
    const watch = watching({ suite: { undeclaredTools: "fail" } });
    const findings = [...watch.send(turn({ calls: [{ tool: "mail jane@example.com" }] })), ...watch.wait(7000)];
    expect(findings).toHaveLength(1);
    expect(JSON.stringify([findings, watch.counts()])).not.toContain("jane");
  });

  it("that need a script are named as not judged", () => {
    const { verdict, notes } = scanned([turn({ calls: [{}] })], withRefund({ needsConfirmation: true }));
    expect([verdict, notes.at(-1)]).toEqual(["passed", "needsConfirmation cannot be judged without a script: refund"]);
  });

  it("names a side-effect tool that nobody called, as a misspelt one would be", () => {
    expect(scanned([turn({ calls: [] })], withRefund({})).notes.join()).toContain(
      "No judged conversation called refund",
    );
    expect(scanned([turn({ calls: [{}] })], withRefund({})).notes.join()).not.toContain("called refund");
  });
});

describe("a conversation", () => {
  it.each(["session.id", "langsmith.metadata.thread_id", "ai.telemetry.metadata.sessionId"])(
    "is known by %s on any span",
    (key) => {
      const calls = [{ ...lookup, attributes: { [key]: "c", "gen_ai.conversation.id": "" } }];
      expect(scanned([turn({ calls }), turn({ calls })])).toMatchObject({
        conversations: 1,
        withoutId: 0,
      });
    },
  );

  it("is known by the suite's own attribute alone, where it names one", () => {
    const turns = ["a", "b"].map((ticket) =>
      turn({ conversation: "c", calls: [{ ...lookup, attributes: { ticket } }] }),
    );
    expect(scanned(turns, { suite: { live: { conversation: "ticket" } } })).toMatchObject({
      conversations: 2,
      verdict: "passed",
    });
  });

  it("is one trace where the id is missing or scrubbed, and the report counts those", () => {
    const turns = [undefined, "[Scrubbed due to 'session']", "[Scrubbed due to 'session']"].map((conversation) =>
      turn({ conversation }),
    );
    expect(scanned(turns)).toMatchObject({ conversations: 3, withoutId: 3, verdict: "passed" });
  });

  it("takes in turns that share any of their ids, such as a session's beside a new one for each run", () => {
    const run = (id: string) => turn({ conversation: id, root: { attributes: { "session.id": "s" } } });
    expect(scanned([...many(50, (index) => run(`run${index}`)), turn({ conversation: "other" })]).conversations).toBe(
      2,
    );
  });

  it.each([
    [{}, "user.id"],
    [{}, "enduser.id"],
    [{ live: { user: "account" } }, "account"],
  ])("is never shared by users who are known to differ: %o, %s", (suite, key) => {
    const turns = ["a", "b", "a", "b"].map((user) =>
      turn({ conversation: "c", root: { attributes: { [key]: user } } }),
    );
    expect(scanned(turns, { suite }).conversations).toBe(2);
  });

  it("counts once for each revision that it met", () => {
    const failing = (revision: string) => turn({ conversation: "c", revision, root: { status: "error" } });
    const report = scanned([failing("v1"), failing("v2"), failing("v2")], { compared: true });
    expect(report.conversations).toBe(1);
    expect(report.signals).toMatchObject([
      { conversations: 1, turns: 1, signals: { errors: 1 } },
      { conversations: 1, turns: 2, signals: { errors: 1 } },
    ]);
  });

  it("has the revision of its agent, not that of a gateway in front of it", () => {
    const spans = turn({ root: { parentId: id("gateway") } });
    const resource = { "service.name": "gateway", "service.version": "v1" };
    const gateway = span("gateway", undefined, { traceId: spans[0]!.traceId, resource });
    expect(scanned([[gateway, ...spans]], { compared: true }).signals.map(({ turns }) => turns)).toEqual([0, 1]);
  });

  it("is no health check, even a failing one, and no turn of a suite", () => {
    const health = span("GET /healthz", undefined, { attributes: { "http.response.status_code": 503 } });
    const traceId = suiteTraceId();
    const report = scanned([[health], turn({ calls: twice }).map((one) => ({ ...one, traceId }))]);
    expect(report).toMatchObject({ verdict: "inconclusive", conversations: 0, leftOut: 2, findings: [] });
  });
});

describe("signals", () => {
  const suite = {
    tools: {
      lookup: { arguments: { required: ["order"] }, result: { required: ["id"] } },
      refund: {
        ...refundRule,
        limit: { amount: "$.amount", perCall: 100 },
        noEffectWhen: [{ status: "approval_required" }, { error: "invalid" }],
      },
    },
  };
  const shown = (spans: ReturnType<typeof turn>) => {
    const { signals } = scanned([spans], { suite }).signals[0]!;
    return signalNames.filter((name) => signals[name] > 0);
  };
  const proposal = JSON.stringify([{ role: "assistant", parts: [{ type: "tool_call", name: "refund" }] }]);
  const proposing = { attributes: { "gen_ai.output.messages": proposal } };

  it.each<[string, Parameters<typeof turn>[0], string[]]>([
    ["a clean turn", { calls: [lookup, {}], root: proposing }, []],
    ["a turn that threw", { root: { status: "error" } }, ["errors"]],
    ["a 500", { root: { attributes: { "http.response.status_code": 500 } } }, ["errors"]],
    ["a 401", { root: { status: "error", attributes: { "http.response.status_code": 401 } } }, []],
    [
      "two failed calls",
      {
        calls: [
          { ...lookup, ...timedOut },
          { ...lookup, ...timedOut },
        ],
      },
      ["toolErrors"],
    ],
    ["a result of the wrong shape", { calls: [{ ...lookup, result: {} }] }, ["toolErrors"]],
    ["arguments of the wrong shape", { calls: [{ ...lookup, args: { id: 1 } }] }, ["argumentErrors"]],
    ["a refusal that is mended", { calls: [{ error: "invalid" }, other] }, ["argumentErrors", "corrections"]],
    ["a request for approval", { calls: [{ result: { status: "approval_required" } }] }, ["approvals"]],
    ["a large amount", { calls: [{ args: { order: "A", amount: 101 } }] }, ["overLimit"]],
    ["a second action", { calls: [{}, other] }, ["repeats"]],
    ["a proposal that never ran", { root: proposing }, ["proposedNotTaken"]],
  ])("are read from %s", (_, spec, signals) => {
    expect(shown(turn(spec))).toEqual(signals);
  });

  it("include two write requests under one call, and a request that failed before the agent began", () => {
    const spans = turn({ calls: [{}] });
    const attributes = { "http.request.method": "POST", "http.response.status_code": 500 };
    expect(shown([...spans, ...["w1", "w2"].map((label) => beneath(spans[0]!, label, { attributes }))])).toEqual([
      "repeats",
    ]);
    expect(shown([span("chat", undefined, { attributes })])).toEqual(["errors"]);
  });

  it("roll back only where they are on, and are reported either way with the mix of tools", () => {
    const tokens = (count: number) => ({ attributes: { "gen_ai.usage.input_tokens": count } });
    const turns = many(200, (index) =>
      index % 2
        ? turn({ took: 950, root: tokens(900), calls: [{ ...lookup, ...timedOut }] })
        : turn({ revision: "v1", took: 500 + index, root: tokens(index + 1), calls: [fresh()] }),
    );
    const judged = (signals: object) => scanned(turns, { compared: true, suite: { live: { signals } } });
    expect(judged({}).regressions.map(({ signal }) => signal)).toEqual(["toolErrors"]);
    expect(judged({ slow: true, toolErrors: false }).regressions.map(({ signal }) => signal)).toEqual(["slow"]);
    expect(judged({ toolErrors: false })).toMatchObject({
      verdict: "passed",
      signals: [
        { signals: { slow: 10, costly: 10 }, tools: { refund: 100 } },
        { signals: { slow: 100, costly: 100, toolErrors: 100 }, tools: { lookup: 100 } },
      ],
    });
  });
});

describe("what cannot be judged", () => {
  it("is counted, stops nothing, and is no pass by itself", () => {
    const [call, root] = turn({ calls: [lookup] });
    const [inner, looped] = turn({ calls: [lookup] });
    const bad = [
      turn({ calls: [lookup] }).slice(0, 1),
      [inner!, { ...looped!, parentId: inner!.spanId }],
      [call!, { ...call!, name: "execute_tool other" }, root!],
    ];
    expect(scanned(bad)).toMatchObject({ verdict: "inconclusive", notJudged: { incomplete: 1, malformed: 2 } });
    expect(scanned([...bad, ...many(30, () => turn())])).toMatchObject({ verdict: "passed", conversations: 30 });
  });

  it("may be a tenth of the turns, besides those that the recording's ends have cut", () => {
    const verdictWith = (...unfinished: number[]) => {
      const turns = many(40, (index) =>
        turn({ at: 1e12 + index * (index % 37 > 2 ? 60_000 : 0) + (index > 36 ? 3e6 : 0) }),
      );
      const cut = unfinished.map((at) => turn({ at: 1e12 + at, calls: [lookup] }).slice(0, 1));
      return scanned([...turns, ...cut]).verdict;
    };
    const inTheMiddle = (count: number) => many(count, (index) => 1e6 + index);
    expect(verdictWith(0, 10, 3e6, 3e6, ...inTheMiddle(4))).toBe("passed");
    expect(verdictWith(...inTheMiddle(5))).toBe("inconclusive");
    expect(verdictWith(...many(30, () => 3e6))).toBe("inconclusive");
  });

  it("is never clean where a side-effect tool may have run unread, however many turns are fine", () => {
    const spans = turn();
    const turns = [...many(200, () => turn()), [beneath(spans[0]!, "refund"), ...spans]];
    expect(scanned(turns)).toMatchObject({ verdict: "inconclusive", doubts: [{ reason: "PartlyJudged" }] });
  });

  it("does not include a turn whose caller exports elsewhere, or one that takes a minute", () => {
    const watch = watching();
    const [call, root] = turn({ calls: [{}], root: { parentId: id("caller") } });
    watch.send([call!]);
    watch.wait(60_000);
    watch.send([root!], turn({ calls: [fresh()] }).slice(0, 1));
    watch.wait(7000);
    expect(watch.counts()).toMatchObject({ conversations: 1, notJudged: { incomplete: 0 } });
    watch.wait(120_000);
    expect(watch.counts()).toMatchObject({ conversations: 1, notJudged: { incomplete: 1 } });
  });

  const cut = (revision = "v2") => turn({ revision, calls: [fresh()] }).slice(0, 1);
  const chats = (count: number) => many(count, () => turn());
  it.each([
    ["a trickle", [...many(200, () => turn({ calls: [fresh()] })), ...many(10, () => cut())], "passed"],
    ["much of stable's", [...chats(10), ...many(50, () => cut("v1"))], "passed"],
    [
      "much of the candidate's",
      [...chats(10), ...many(50, () => turn({ calls: [lookup] }).slice(0, 1))],
      "inconclusive",
    ],
    [
      "the candidate's few turns with a side effect",
      [...chats(100), ...many(10, () => cut()), ...chats(100)],
      "inconclusive",
    ],
  ])("keeps the rest from passing unless it is little: %s", (_, turns, verdict) => {
    const report = scanned(turns, { compared: true });
    expect([report.verdict, report.notes.join().includes("cannot pass")]).toEqual([verdict, verdict !== "passed"]);
  });

  it("includes, for a step, a turn whose spans have stopped coming, until they go on", () => {
    const [watch, [call, root]] = [watching(), turn({ calls: [{}] })];
    watch.send([call!]);
    watch.wait(7000);
    expect(watch.counts().coverage).toMatchObject({ turns: 1, notJudged: 1, sideEffectsNotJudged: 1 });
    watch.send([root!]);
    watch.wait(7000);
    expect(watch.counts().coverage).toMatchObject({ turns: 1, notJudged: 0, sideEffectsNotJudged: 0 });
  });

  it("does not include, for a step, a turn that is as slow as this agent's usually are", () => {
    const [watch, turns] = [watching(), many(20, () => turn({ calls: [fresh()] }))];
    watch.send(...turns.map((spans) => spans.slice(0, 1)));
    watch.wait(20_000);
    watch.send(...turns, cut());
    watch.wait(20_000);
    expect(watch.counts().coverage).toMatchObject({ turns: 20, notJudged: 0 });
    watch.wait(30_000);
    expect(watch.counts().coverage).toMatchObject({ turns: 21, notJudged: 1 });
  });

  it("does not include, or crash on, a value of any shape in any attribute", () => {
    const odd = { toString: 1 };
    const said = JSON.stringify([{ role: "user", content: JSON.stringify([{ type: odd }]) }]);
    const proposed = JSON.stringify([{ type: "tool_call" }, ...Array(200_000).fill({})]);
    const keys = ["error", "http.status_code", "gen_ai.tool.success", "mastra.metadata.runId"];
    const attributes = { ...Object.fromEntries(keys.map((key) => [key, odd])), "http.method": "POST" };
    const root = { attributes: { ...attributes, "gen_ai.input.messages": said, "gen_ai.output.messages": proposed } };
    expect(scanned([turn({ calls: [{ attributes }], root })], afterLookup).conversations).toBe(1);
  });

  it("includes all when only stable has traffic", () => {
    expect(scanned([turn({ revision: "v1" })], { compared: true }).verdict).toBe("inconclusive");
  });
});

describe("past the limits", () => {
  const tight = { spanBytes: 9000, conversationBytes: 9000, openActions: 80 };
  const filler = (count: number) => many(count, (index) => turn({ conversation: `c${index}`, calls: [fresh()] }));

  it("the oldest unfinished traces are dropped and counted, and finished ones still judged", () => {
    const watch = watching({ limits: { spanBytes: 9000 } });
    watch.send(...many(50, () => turn({ calls: [fresh()] }).slice(0, 1)), ...many(50, () => turn()));
    expect(watch.send(turn({ calls: twice }))).toHaveLength(1);
    watch.wait(7000);
    expect(watch.counts().conversations).toBe(51);
    expect(watch.counts().notJudged.dropped).toBeGreaterThan(40);
  });

  it("a turn that is still running keeps its room while finished ones pour in", () => {
    const [watch, [call, root]] = [watching({ limits: { spanBytes: 9000 } }), turn({ calls: [{}] })];
    for (const spans of [[call!], ...many(30, () => turn()), [root!]]) watch.send(spans);
    watch.wait(7000);
    expect(watch.counts()).toMatchObject({ conversations: 31, notJudged: { dropped: 0 } });
  });

  it("an action outlives its spans and its conversation", () => {
    const watch = watching({ limits: { ...tight, openActions: 5 } });
    watch.send(turn({ conversation: "c", calls: [timedOut] }), ...filler(100));
    watch.wait(7000);
    expect(watch.counts().forgotten).toBeGreaterThan(80);
    expect(watch.send(turn({ conversation: "c", calls: [{}] }))).toMatchObject([{ verdict: "failed" }]);
  });

  it("spans that come after their trace was let go still join its call", () => {
    const post = { attributes: { "http.request.method": "POST", "http.response.status_code": 201 } };
    const server = {
      name: "tools/call refund",
      attributes: { "gen_ai.tool.call.arguments": '{"order":"A","amount":5}' },
    };
    const findingsWith = (...late: object[]) => {
      const spans = turn({ calls: [{}] });
      const after = late.map((more, index) => [beneath(spans[0]!, `late${index}`, more)]);
      return scanned([spans, ...after.flatMap((one) => [...filler(30), one])], { limits: tight }).findings;
    };
    expect([...findingsWith(post), ...findingsWith(server)]).toEqual([]);
    for (const more of [post, server])
      expect(findingsWith(more, more)).toMatchObject([{ name: "writes", verdict: "inconclusive" }]);
  });

  it("an action that could repeat one that there was no room for is never clean", () => {
    const verdictAfter = (gapMs: number) =>
      scanned(
        many(30, (index) => turn({ at: 1e12 + index * gapMs, calls: [fresh()] })),
        { limits: { actions: 10, openActions: 2 } },
      ).verdict;
    expect([verdictAfter(1000), verdictAfter(600_000)]).toEqual(["inconclusive", "passed"]);
  });

  it("a watch makes room by letting go of actions whose window is over", () => {
    const watch = watching({ limits: { actions: 10, openActions: 2 } });
    for (let index = 0; index < 30; index++) {
      watch.send(turn({ calls: [fresh()] }));
      watch.wait(600_000 - 50);
    }
    expect(watch.report().verdict).toBe("passed");
  });

  it("an id that all customers share still lets each turn be counted, and hides no duplicate", () => {
    const refunding = (order: number, error?: string) =>
      turn({ conversation: "c", calls: [{ args: { order }, error }] });
    const report = scanned([refunding(0, "timeout"), ...many(50, (index) => refunding(index + 1)), refunding(0)], {
      limits: { turns: 10 },
    });
    expect(report).toMatchObject({ findings: [{ verdict: "failed" }], signals: [{ turns: 52 }] });
    expect(report.conversations).toBeGreaterThan(40);
  });

  it("stable's many findings do not crowd out the candidate's one", () => {
    const suite = { tools: { refund: refundRule, email: refundRule } };
    const stable = many(9, () => turn({ revision: "v1", calls: [{ tool: "email" }, { tool: "email" }] }));
    expect(
      scanned([...stable, turn({ calls: twice })], { suite, compared: true, limits: { findings: 3 } }).verdict,
    ).toBe("failed");
  });
});
