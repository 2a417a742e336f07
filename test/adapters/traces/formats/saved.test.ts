import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { readSaved } from "../../../../src/adapters/traces/formats/saved.ts";
import { limits } from "../../../../src/adapters/traces/limits.ts";
import { userMessages } from "../../../../src/adapters/traces/messages.ts";
import type { Span } from "../../../../src/adapters/traces/span.ts";
import { id, otlpJson, span, toolSpan } from "../../../support/spans.ts";

const json = JSON.stringify;
const spans = [span("root", "caller", { startMs: 1 }), toolSpan("tool", "root", "退款", { status: "error" })];
const clean = json(otlpJson(spans), null, 2);
const tags = (values: object) => Object.entries(values).map(([key, value]) => ({ key, value }));
const jaeger = {
  processes: { p1: { serviceName: "agent" } },
  spans: spans.map((one) => ({
    ...{ traceID: one.traceId, spanID: one.spanId, operationName: one.name, processID: "p1" },
    ...{ startTime: one.startMs * 1000, duration: (one.endMs - one.startMs) * 1000 },
    references: [{ refType: "CHILD_OF", traceID: one.traceId, spanID: one.parentId }],
    tags: tags({ ...one.attributes, error: one.status === "error" }),
  })),
};

const iso = (ms: number) => new Date(ms).toISOString();
const observations = spans.map((one, index) => ({
  ...{ id: one.spanId, traceId: one.traceId, parentObservationId: one.parentId, startTime: iso(one.startMs) },
  ...{ endTime: iso(one.endMs), ...(index ? { type: "TOOL", name: "退款", level: "ERROR" } : { type: "AGENT" }) },
}));
const printed = spans.map((one) => ({
  ...{ name: one.name, context: { trace_id: `0x${one.traceId}`, span_id: `0x${one.spanId}` } },
  ...{ parent_id: `0x${one.parentId}`, start_time: iso(one.startMs), end_time: iso(one.endMs) },
  ...{ status: { status_code: one.status.toUpperCase() }, attributes: one.attributes },
}));

describe("Langfuse's export", () => {
  it("gives arguments, results, tokens and the session, whatever its ids look like", () => {
    const common = { trace_id: "my-trace", start_time: "2026-01-01 10:00:00.000250" };
    const rows = [
      { ...common, id: "llm", type: "GENERATION", usage_details: { input: 7, output: 2 } },
      { ...common, id: "call", type: "TOOL", name: "refund", input: { order: 1 }, output: '{"id":"re_1"}' },
    ];
    const [trace] = readSaved(Buffer.from(json({ trace: { sessionId: "s1" }, observations: rows }))).traces;
    expect(trace).toMatchObject({
      toolCalls: [{ arguments: { order: 1 }, result: { id: "re_1" }, startMs: Date.UTC(2026, 0, 1, 10) + 0.25 }],
      usage: [{ inputTokens: 7, outputTokens: 2 }],
    });
    expect(trace.spans[0].attributes["session.id"]).toBe("s1");
  });

  it("is partial when its API has another page", () => {
    expect(readSaved(Buffer.from(json({ data: observations, meta: { cursor: "x" } }))).partial).toBe(true);
  });
});

describe("a saved trace", () => {
  it.each<[string, string | Buffer]>([
    ["OTLP/JSON", clean],
    ["JSON with a byte-order mark and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    ["JSON after a blank line", `\n${clean}`],
    ["UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le")],
    ["gzip", gzipSync(clean)],
    [
      "a collector's lines, one of them twice",
      `${[...spans, ...spans].map((one) => json(otlpJson([one]))).join("\n")}\n`,
    ],
    ["a list of exports", json(spans.map((one) => otlpJson([one])))],
    ["Tempo's answer", json({ trace: otlpJson(spans) })],
    ["Jaeger's download", json({ data: [jaeger], errors: null })],
    ["one trace of Jaeger's", json(jaeger)],
    ["Langfuse's download", json({ trace: { id: spans[0].traceId }, observations })],
    ["a page of Langfuse's API", json({ data: observations, meta: {} })],
    ["Langfuse's rows", observations.map((row) => json(row)).join("\n")],
    ["the console exporter's output", printed.map((one) => json(one, null, 4)).join("\n")],
    ["a list of the console exporter's spans", json(printed)],
  ])("is read from %s", (_, content) => {
    expect(readSaved(Buffer.from(content)).traces).toMatchObject([
      { orphans: [], toolCalls: [{ name: "退款", ok: false, startMs: 1000, endMs: 2000, spanIds: [id("tool")] }] },
    ]);
  });

  it.each<[string, () => string | Buffer]>([
    ["it is empty", () => ""],
    ["it holds no spans", () => "{}"],
    ["not valid JSON", () => clean.slice(0, -3)],
    ["neither JSON nor OTLP protobuf", () => "<html>"],
    ["has none of resourceSpans", () => '{"name": "smokegate"}'],
    ["trace not found", () => json({ data: null, errors: [{ msg: "trace not found" }] })],
    ["larger than 32 MiB after decompression", () => gzipSync(Buffer.alloc(limits.bodyBytes + 1), { level: 1 })],
  ])("is refused with: %s", (message, content) => {
    expect(() => readSaved(Buffer.from(content()))).toThrow(message);
  });
});

describe("what the user said", () => {
  const [one, two] = ["Refund it.", "Yes."];
  const chat = [
    { role: "system", content: "Be kind." },
    { role: "user", content: one },
    { role: "assistant", content: "Sure?" },
    { role: "user", content: two },
  ];
  const parts = (text: string) => ({ role: "user", parts: [{ type: "text", content: text }] });
  const flat = (prefix: (n: number) => string) =>
    Object.fromEntries(
      chat.flatMap((message, n) => Object.entries(message).map(([key, value]) => [`${prefix(n)}.${key}`, value])),
    );
  const human = (content: string) => ({ id: ["langchain_core", "HumanMessage"], kwargs: { content } });
  const adk = [
    { role: "user", parts: [{ text: one }] },
    { role: "user", parts: [{ function_response: { name: "x" } }] },
    { role: "user", parts: [{ text: two }] },
  ];
  const told = (text: string) => ({ name: "gen_ai.user.message", atMs: 1, attributes: { content: json([{ text }]) } });

  it.each<[string, Partial<Span>]>([
    ["GenAI", { attributes: { "gen_ai.input.messages": json([one, two].map(parts)) } }],
    ["the AI SDK", { attributes: { "ai.prompt": json({ messages: chat }) } }],
    ["OpenInference", { attributes: flat((n) => `llm.input_messages.${n}.message`) }],
    ["OpenLLMetry", { attributes: flat((n) => `gen_ai.prompt.${n}`) }],
    ["LangChain", { attributes: { "input.value": json({ messages: [[one, two].map(human)] }) } }],
    ["ADK", { attributes: { "gcp.vertex.agent.llm_request": json({ contents: adk }) } }],
    ["Strands", { events: [one, two].map(told) }],
  ])("is found in %s, with the earlier turns", (_, more) => {
    expect(userMessages([span("root", undefined, more)], new Set())).toEqual([one, two]);
  });

  it("is not what an agent said to another", () => {
    const saying = (...texts: string[]) => ({ attributes: { "gen_ai.input.messages": json(texts.map(parts)) } });
    const trace = [
      span("root", undefined, saying(two)),
      span("model", "root", saying(one, two)),
      span("sub", "root", saying("a", "b", "c")),
    ];
    expect(userMessages(trace, new Set())).toEqual([one, two]);
  });
});

describe("Phoenix's export", () => {
  const times = { start_time: "2026-01-31T10:00:00+00:00", end_time: "2026-01-31T10:00:01+00:00" };
  const one = (span_id: string, more: object) => ({
    context: { trace_id: "ab".repeat(16), span_id },
    ...times,
    ...more,
  });
  const call = { name: "work", span_kind: "TOOL", parent_id: "1", status_code: "ERROR", status_message: "timed out" };
  const spans = (attributes: object) => [
    one("1", { span_kind: "AGENT", parent_id: null }),
    one("2", { ...call, attributes }),
  ];
  const flat = spans({ "tool.name": "refund", "input.value": '{"order":1}' });

  it.each([
    ["a list", JSON.stringify(flat, null, 2)],
    ["one span a line", flat.map((span) => JSON.stringify(span)).join("\n")],
    ["a page of its API", JSON.stringify({ data: flat, next_cursor: null })],
    ["nested attributes", JSON.stringify(spans({ tool: { name: "refund" }, input: { value: '{"order":1}' } }))],
  ])("is read as %s", (_, text) => {
    expect(readSaved(Buffer.from(text)).traces[0]?.toolCalls).toMatchObject([
      { name: "refund", arguments: { order: 1 }, ok: false, error: "timed out" },
    ]);
  });
});
