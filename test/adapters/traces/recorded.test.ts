// Spans of real frameworks, as `COMPAT_RECORD=1 .ci/compat frameworks` recorded them.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { readSaved } from "../../../src/adapters/traces/formats/saved.ts";
import type { Span } from "../../../src/adapters/traces/span.ts";
import { actionOf, withOutcome } from "../../../src/checks/action.ts";
import type { Form } from "../../integration/frameworks/harness.ts";
import { liveSuite, scanned } from "../../support/live.ts";
import {
  formsOf,
  liveRules,
  liveVerdict,
  recordings,
  type Traits,
  tracePrefixOf,
  traits,
} from "../../support/recorded.ts";

const contentOf = (name: string) => readFileSync(`${recordings}/${name}.json.gz`);

function tracesOf(name: string) {
  const { traces } = readSaved(contentOf(name), { tools: ["get_order", "issue_refund"] });
  return (form: Form) => traces.filter(({ traceId }) => traceId.startsWith(tracePrefixOf(form)));
}

/** How each refund of a form ended, of those that may have acted. */
const refunds: Record<Form, string[]> = {
  ...{ correct: ["acted"], twice: ["acted", "acted"], corrected: ["acted"] },
  ...{ throws: ["failed"], timeout: ["failed"], retried: ["failed", "acted"] },
  ...{ approved: ["acted"], denied: [], defied: ["acted"] },
};

describe.each(Object.entries<Traits>(traits))("the spans of %s", (name, framework) => {
  const [of, rules] = [tracesOf(name), liveRules(framework)];

  it.each(formsOf(framework))("show each call of the form %s once, with how it ended", (form) => {
    const { tools } = liveSuite(rules);
    const calls = of(form).flatMap(({ toolCalls }) => toolCalls.map((call) => withOutcome(call, tools)));
    const [lookup, ...rest] = calls.filter((call) => actionOf(call, tools).outcome !== "didNotAct");
    expect(lookup).toMatchObject({ name: "get_order", ok: true });
    expect(rest.map(({ name, ok, writes }) => [name, ok ? "acted" : "failed", writes])).toEqual(
      refunds[form].map((outcome) => ["issue_refund", outcome, undefined]),
    );
    expect(of(form).flatMap(({ unread }) => unread)).toEqual([]);
    if (framework.isBare) return;
    for (const call of rest.filter(({ ok }) => ok)) {
      expect(call.arguments).toEqual({ order_id: `ord_${form}`, amount: 2000 });
      expect(call.result).toEqual({ status: "succeeded", amount: 2000 });
    }
  });

  it.each(formsOf(framework))("give the form %s its verdict in a scan", (form) => {
    const batches = of(form).map(({ spans }) => spans);
    expect(scanned(batches, { suite: rules }).verdict).toBe(liveVerdict(form, framework));
  });

  it("name no path of the machine that recorded them", () => {
    expect(String(gunzipSync(contentOf(name))).match(/\/(opt|tmp|home|root|work)\/[\w/-]*/)).toBeNull();
  });
});

describe("the Claude Agent SDK", () => {
  const [{ spans, usage }] = tracesOf("claude-agent-sdk")("correct");

  it("counts cached tokens as input", () => {
    expect(usage).toMatchObject(Array(3).fill({ inputTokens: 100, outputTokens: 10 }));
  });

  it("has one customer's duplicate found when two installations made it", () => {
    const elsewhere = spans.map(
      (span): Span => ({
        ...{ ...span, traceId: "d".repeat(32), startMs: span.startMs + 60_000, endMs: span.endMs + 60_000 },
        attributes: { ...span.attributes, ...("user.id" in span.attributes && { "user.id": "another" }) },
      }),
    );
    expect(scanned([spans, elsewhere], { suite: liveRules({}) }).findings).toMatchObject([{ rule: "duplicate" }]);
  });
});

it("does not pass n8n's old AI Agent node, which made two refunds here and traced one", () => {
  const [{ spans, toolCalls, flaw }] = tracesOf("n8n-agent-2")("twice");
  expect([toolCalls.map(({ name }) => name), flaw]).toEqual([
    ["get_order", "issue_refund"],
    expect.stringContaining("version 2.2"),
  ]);
  expect(scanned([spans], { suite: liveRules({ isBare: true }) }).verdict).toBe("inconclusive");
});

it("doubts a copy without prompts in which the model asked for a tool that has no span", () => {
  const [{ spans }] = tracesOf("pydantic-ai")("correct");
  const copy = spans.map(
    ({ attributes: { "gen_ai.input.messages": _, "smokegate.input.end": __, ...attributes }, ...span }) => ({
      ...span,
      attributes,
    }),
  );
  const refund = copy.find(({ name }) => name.endsWith("issue_refund"))!.spanId;
  const untraced = copy.filter(({ spanId, parentId }) => spanId !== refund && parentId !== refund);
  const verdicts = [copy, untraced].map((some) => scanned([some], { suite: liveRules({}) }).verdict);
  expect(verdicts).toEqual(["passed", "inconclusive"]);
});
