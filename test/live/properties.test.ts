import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { assess } from "../../src/adapters/traces/completeness.ts";
import type { Span } from "../../src/adapters/traces/span.ts";
import type { Action } from "../../src/checks/action.ts";
import { resolve } from "../../src/checks/resolve.ts";
import { ActionIndex } from "../../src/live/action-index.ts";
import { judged } from "../checks/build.ts";
import { beneath, liveSuite, many, refundRule, type Setting, scanned, turn, watching } from "../support/live.ts";
import { id, span } from "../support/spans.ts";

const suite = {
  tools: {
    refund: { ...refundRule, noEffectWhen: { error: "declined" } },
    cancel: { ...refundRule, after: "lookup", reconcileWith: "lookup" },
    lookup: { subject: "$.order" },
  },
};
const wordings = ["timed out", "fetch failed", "HTTP 503", "invalid amount", "nothing was done", "kaput"];
const options = { seed: 19, numRuns: 250 };

const calls = fc.record({
  tool: fc.constantFrom("refund", "refund", "cancel", "lookup"),
  args: fc.option(fc.record({ order: fc.constantFrom("A", "#a", "B", "C", "D"), amount: fc.constantFrom(5, 9) }), {
    freq: 12,
  }),
  error: fc.option(fc.constantFrom("declined", ...wordings), { nil: undefined, freq: 2 }),
  servers: fc.constantFrom(0, 0, 0, 1, 1, 2),
  writes: fc.constantFrom([], [], [], [201], [201], [422], [201, 201], [504]),
});
const turns = fc.record({
  conversation: fc.constantFrom("c", "c", "d", undefined),
  user: fc.constantFrom(undefined, undefined, "ann", "bob"),
  calls: fc.array(calls, { maxLength: 2 }),
});
const stories = fc.array(turns, { minLength: 1, maxLength: 3 });
type Story = typeof stories extends fc.Arbitrary<infer T> ? T : never;

/** Each turn's spans: a model's, the calls with their servers' spans and writes, and the agent's. */
function spansOf(story: Story, prompt = "Hello"): Span[][] {
  return story.map((spec, index) => {
    const spans = turn({ ...spec, at: 1e12 + index * 10_000, root: { parentId: id("caller") } });
    const inner = spec.calls.flatMap(({ tool, servers, writes }, place) => {
      const [call, label] = [spans[place]!, `${index}${place}`];
      const resource = { "service.name": "payments" };
      const attributes = { "mcp.method.name": "tools/call", "gen_ai.tool.name": tool };
      const served = many(servers, (n) => beneath(call, `s${label}${n}`, { resource, attributes }));
      const sent = writes.map((status, n) => {
        const attributes = { "http.request.method": "POST", "http.response.status_code": status };
        return beneath(served[0] ?? call, `w${label}${n}`, { name: "POST", attributes });
      });
      return [...sent, ...served];
    });
    const input = JSON.stringify([{ role: "user", parts: [{ type: "text", content: prompt }] }]);
    const attributes = { "gen_ai.operation.name": "chat", "gen_ai.input.messages": input };
    return [beneath(spans.at(-1)!, `m${index}`, { attributes }), ...inner, ...spans];
  });
}

function watched(arrivals: { spans: Span[]; afterMs: number }[], setting: Setting) {
  const watch = watching(setting);
  for (const { spans, afterMs } of arrivals) {
    watch.wait(afterMs);
    watch.send(spans);
  }
  watch.wait(7000);
  watch.engine.finish(1e9);
  return watch.report();
}

const inTime = (batches: Span[][]) => batches.map((spans) => ({ spans, afterMs: 1000 }));

describe("the runner, a scan and a watch", () => {
  const essence = ({ tool, subjects, digest, outcome, hasSeveralWrites }: Action) => ({
    tool,
    subjects,
    digest,
    outcome,
    hasSeveralWrites,
  });

  /** The actions of each trace's last reading. */
  function actionsDuring(judging: () => unknown, batches: Span[][]) {
    const spy = vi.spyOn(ActionIndex.prototype, "addTurn");
    judging();
    const last = new Map(spy.mock.calls.map(([one]) => [one.traceId, one.calls]));
    spy.mockRestore();
    return batches.flatMap(([first]) =>
      last.get(first!.traceId)!.flatMap(({ action }) => (action ? essence(action) : [])),
    );
  }

  it("get the same actions from the same spans, in whatever order they come", () => {
    const { tools } = liveSuite(suite);
    const shuffled = stories
      .map((story) => spansOf(story))
      .chain((batches) =>
        fc.tuple(fc.constant(batches), fc.shuffledSubarray(batches.flat(), { minLength: batches.flat().length })),
      );
    const property = fc.property(shuffled, ([batches, order]) => {
      const ofRunner = batches.flatMap((spans) => {
        const rules = { require: [], missingParents: 0, tools: Object.keys(tools) };
        const { view } = assess(spans, { traceId: spans[0]!.traceId, spanId: id("caller") }, rules, new Map());
        const { evidence, rules: ofCase } = judged({ tools: suite.tools, turns: [{}] });
        evidence.turns[0]!.calls = view.toolCalls.map((call) => ({ ...call, turn: 0 }));
        const made = resolve(evidence, ofCase).turns[0]!.calls;
        return made.filter(({ name }) => name !== "lookup").map(({ action }) => essence(action));
      });
      const singly = order.map((one) => [one]);
      expect(actionsDuring(() => scanned(singly, { suite }), batches)).toEqual(ofRunner);
      expect(actionsDuring(() => watched(inTime(singly), { suite }), batches)).toEqual(ofRunner);
    });
    fc.assert(property, options);
  });
});

describe.each([false, true])("with compared: %s, what does not pass", (compared) => {
  const setting = { suite, compared };

  /** Holds a scan and a watch of the changed story to the scan of the story itself. */
  function staysSo<T>(
    changes: fc.Arbitrary<T>,
    changed: (story: Story, change: T) => ReturnType<typeof inTime>,
    limits?: Setting["limits"],
  ) {
    let tried = 0;
    const property = fc.property(stories, changes, (story, change) => {
      if (scanned(spansOf(story), setting).verdict === "passed") return;
      tried++;
      const arrivals = changed(story, change);
      expect(
        scanned(
          arrivals.map(({ spans }) => spans),
          { ...setting, limits },
        ).verdict,
      ).not.toBe("passed");
      expect(watched(arrivals, { ...setting, limits }).verdict).not.toBe("passed");
    });
    fc.assert(property, options);
    expect(tried).toBeGreaterThan(options.numRuns / 5);
  }

  it("does not pass with an undeclared error in other words", () => {
    staysSo(fc.constantFrom(...wordings), (story, error) => {
      const reworded = (call: Story[0]["calls"][0]) => (wordings.includes(call.error!) ? { ...call, error } : call);
      return inTime(spansOf(story.map((one) => ({ ...one, calls: one.calls.map(reworded) }))));
    });
  });

  it("does not pass with a span that comes late", () => {
    staysSo(fc.tuple(fc.nat(), fc.constantFrom(100, 8000, 100_000)), (story, [which, afterMs]) => {
      const batches = spansOf(story);
      const late = batches.flat()[which % batches.flat().length]!;
      return [...inTime(batches.map((spans) => spans.filter((one) => one !== late))), { spans: [late], afterMs }];
    });
  });

  it("does not pass with its spans in another order", () => {
    staysSo(fc.array(fc.nat(), { minLength: 40, maxLength: 40 }), (story, ranks) => {
      const ranked = spansOf(story)
        .flat()
        .map((one, index) => ({ one, rank: ranks[index % 40]! }));
      return inTime(ranked.sort((a, b) => a.rank - b.rank).map(({ one }) => [one]));
    });
  });

  it("does not pass with larger prompts", () => {
    staysSo(fc.constantFrom(1000, 40_000), (story, words) => inTime(spansOf(story, "word ".repeat(words))), {
      spanBytes: 30_000,
    });
  });

  it("does not pass with unrelated spans among its own", () => {
    staysSo(
      fc.constantFrom("GET /healthz", "cache", "SELECT orders"),
      (story, name) =>
        inTime(
          spansOf(story).flatMap((spans, index) => [
            [beneath(spans.at(-1)!, `u${index}`, { name }), ...spans],
            many(40, (n) => span("other", undefined, { name, traceId: `${index}${n}`.padStart(32, "b") })),
          ]),
        ),
      { spanBytes: 15_000 },
    );
  });
});
