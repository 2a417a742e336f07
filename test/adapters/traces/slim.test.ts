import fc from "fast-check";
import { expect, it } from "vitest";
import { readSpans } from "../../../src/adapters/traces/reading.ts";
import { slimSpan } from "../../../src/adapters/traces/slim.ts";
import type { Attributes, Span } from "../../../src/adapters/traces/span.ts";
import { id, span, toolSpan } from "../../support/spans.ts";

const long = "word ".repeat(20_000);
const json = JSON.stringify;
const chat = { "gen_ai.operation.name": "chat" };

it("gives back a small span itself, and a tool span whole", () => {
  const small = span("a", "root", { attributes: chat });
  const tool = toolSpan("b", "root", "refund", { attributes: { "gen_ai.tool.call.result": long } });
  expect(slimSpan(small, [])).toBe(small);
  expect(slimSpan(tool, [])).toBe(tool);
});

it.each<[string, Partial<Span>]>([
  ["one attribute", { attributes: { "gen_ai.input.messages": json([{ role: "user", content: long }]) } }],
  ["a structured attribute", { attributes: { "gen_ai.input.messages": [{ role: "user", content: long }] } }],
  [
    "many small attributes",
    {
      attributes: Object.fromEntries(
        Array.from({ length: 200 }, (_, n) => [`llm.input_messages.${n}.message.content`, long.slice(0, 500)]),
      ),
    },
  ],
  [
    "events",
    { events: Array(200).fill({ name: "gen_ai.user.message", atMs: 0, attributes: { content: long.slice(0, 500) } }) },
  ],
])(
  "drops a prompt that is kept in %s, but no small attribute and none that is asked for",
  (_, { attributes, events = [] }) => {
    const own = { ...chat, "session.id": "s1", mine: long.slice(0, 2000) };
    const slim = slimSpan(span("a", "root", { attributes: { ...own, ...attributes }, events }), ["mine"]);
    expect(slim.attributes).toMatchObject(own);
    expect(json(slim).length).toBeLessThan(5000);
  },
);

/** Parts of a trace that are read from large values, each made with some padding. */
const parts: Record<string, (pad: string) => Span[]> = {
  handed: (pad) => models("c1", pad, "done"),
  refusedWithNoSpan: (pad) => models("c2", pad, "Invalid input for tool refund: amount"),
  loneArgument: (pad) => [
    step("l1", {
      "openinference.span.kind": "LLM",
      "output.value": json({ pad, tool_calls: [{ name: "lookup", args: { order: "A" } }] }),
    }),
    step("l2", { "openinference.span.kind": "TOOL", "tool.name": "lookup", "input.value": "A" }),
  ],
  unnamed: (pad) => [
    step("u1", {
      "traceloop.entity.output": json({
        lc: 1,
        kwargs: { pad, tool_calls: [{ id: "1", name: "refund", args: { n: 1 } }] },
      }),
    }),
    step("u2", { "traceloop.span.kind": "tool", "traceloop.entity.name": "Tool", "traceloop.entity.input": '{"n":1}' }),
  ],
  suspended: (pad) => [
    step("s1", {
      "gen_ai.operation.name": "invoke_agent",
      "mastra.agent_run.output": json({ pad, status: "suspended", toolCallId: "s" }),
    }),
    toolSpan("s2", "s1", "refund", { attributes: { "gen_ai.tool.call.id": "s" } }),
  ],
  adkThrew: (pad) => {
    const part = (key: string, more: object) => ({ parts: [{ [key]: { name: "refund", ...more } }] });
    const contents = [
      { parts: [{ text: pad }] },
      part("functionCall", { args: { n: 2 } }),
      part("functionResponse", { response: { error: "no" } }),
    ];
    return [
      span("k1", "root", { name: "call_llm" }),
      span("k2", "k1", { name: "execute_tool refund" }),
      span("k3", "root", {
        name: "call_llm",
        startMs: 1500,
        attributes: { "gcp.vertex.agent.llm_request": json({ contents }) },
      }),
    ];
  },
  graphNode: (pad) => [span("refund", "root", { attributes: { metadata: json({ pad, langgraph_node: "refund" }) } })],
  statements: (pad) => [
    toolSpan("d1", "root"),
    ...["d2", "d3"].map((label) =>
      span(label, "d1", { name: "sql", attributes: { "db.query.text": `INSERT INTO r ${pad}` } }),
    ),
  ],
};

function step(label: string, attributes: Attributes, startMs = 1000): Span {
  return span(label, "root", { attributes, startMs });
}

function models(callId: string, pad: string, response: string): Span[] {
  const asked = { role: "assistant", parts: [{ type: "tool_call", id: callId, name: "refund" }] };
  const given = [
    { role: "user", content: pad },
    asked,
    { parts: [{ type: "tool_call_response", id: callId, response }] },
  ];
  return [
    step(`${callId}a`, { ...chat, "gen_ai.output.messages": json([asked]), "gen_ai.system_instructions": pad }),
    step(`${callId}b`, { ...chat, "gen_ai.input.messages": json(given) }, 1500),
  ];
}

it("changes nothing that is read from a trace, whatever the size of its values", () => {
  const read = (spans: Span[]) => readSpans([span("root", "caller"), ...spans], id("caller"), { tools: ["refund"] });
  const property = fc.property(fc.subarray(Object.values(parts), { minLength: 1 }), fc.nat(12_000), (makers, size) => {
    const spans = makers.flatMap((make) => make(long.slice(0, size)));
    expect(read(spans.map((one) => slimSpan(one, [])))).toEqual(read(spans));
  });
  fc.assert(property, { seed: 19, numRuns: 150 });
});
