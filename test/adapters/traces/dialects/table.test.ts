import { describe, expect, it } from "vitest";
import { type ReadOptions, readSpans } from "../../../../src/adapters/traces/reading.ts";
import type { Span } from "../../../../src/adapters/traces/span.ts";
import { stringifyJson } from "../../../../src/base/json.ts";
import { id, span, toolSpan } from "../../../support/spans.ts";

const args = { order: "o1", amount: 20 };
const result = { id: "re_1" };
const [argsText, resultText] = [JSON.stringify(args), JSON.stringify(result)];
const json = JSON.stringify;
const event = (name: string, attributes: Record<string, unknown>) => ({ name, atMs: 1500, attributes });
const read = (spans: Span[], options?: ReadOptions) => readSpans(spans, id("caller"), options);
const named = (name: string, attributes: Record<string, unknown>, more: Partial<Span> = {}) =>
  span("tool", "caller", { name, attributes, ...more });
const genAi = (attributes: Record<string, unknown>, more: Partial<Span> = {}) =>
  toolSpan("tool", "caller", "refund", { attributes, ...more });
const callIn = (one: Span) => read([one]).toolCalls[0];

const spring = {
  "spring.ai.kind": "tool_call",
  "spring.ai.tool.definition.name": "refund",
  "spring.ai.tool.call.arguments": argsText,
  "spring.ai.tool.call.result": resultText,
};

const dialects: Record<string, Span> = {
  GenAI: genAi({ "gen_ai.tool.call.arguments": argsText, "gen_ai.tool.call.result": resultText }),
  "GenAI with objects": genAi({ "gen_ai.tool.call.arguments": args, "gen_ai.tool.call.result": result }),
  "GenAI encoded twice": genAi({
    "gen_ai.tool.call.arguments": json(argsText),
    "gen_ai.tool.call.result": json(resultText),
  }),
  MCP: named("tools/call refund", {
    "gen_ai.tool.call.arguments": argsText,
    "gen_ai.tool.call.result": json({ content: [{ type: "text", text: "done" }], structuredContent: result }),
  }),
  OpenInference: named("Tool.run", {
    "openinference.span.kind": "TOOL",
    "tool.name": "refund",
    "input.value": "{'order': 'o1', 'amount': 20}",
    "output.value": json({ type: "tool", data: { content: resultText, tool_call_id: "c1", status: "success" } }),
  }),
  "OpenLLMetry's decorator": named("refund.tool", {
    "traceloop.span.kind": "tool",
    "traceloop.entity.input": json({ args: [], kwargs: args }),
    "traceloop.entity.output": resultText,
  }),
  "OpenLLMetry on LangChain": named("x", {
    "traceloop.span.kind": "tool",
    "traceloop.entity.name": "refund",
    "traceloop.entity.input": json({ input_str: "ignored", inputs: args, kwargs: { name: "refund" } }),
    "traceloop.entity.output": json({ output: { kwargs: { content: resultText, tool_call_id: "c1" } }, kwargs: {} }),
  }),
  "AI SDK 5": named("ai.toolCall", {
    "ai.toolCall.name": "refund",
    "ai.toolCall.args": argsText,
    "ai.toolCall.result": resultText,
  }),
  LangSmith: named("refund", {
    "langsmith.span.kind": "tool",
    "gen_ai.prompt": argsText,
    "gen_ai.completion": json({ output: result }),
  }),
  Langfuse: named("refund", {
    "langfuse.observation.type": "tool",
    "langfuse.observation.input": json({ args: [], kwargs: args }),
    "langfuse.observation.output": resultText,
  }),
  ADK: genAi({ "gcp.vertex.agent.tool_call_args": argsText, "gcp.vertex.agent.tool_response": json({ result }) }),
  Strands: genAi(
    {},
    {
      events: [
        event("gen_ai.tool.message", { content: argsText }),
        event("gen_ai.choice", { message: json([{ text: resultText }]) }),
      ],
    },
  ),
  "Strands with the latest conventions": genAi({
    "gen_ai.tool.status": "success",
    "gen_ai.tool.call.arguments": argsText,
    "gen_ai.tool.call.result": json([{ json: result }]),
  }),
  "older Pydantic AI": named("running tool", {
    "gen_ai.tool.name": "refund",
    tool_arguments: argsText,
    tool_response: resultText,
  }),
  "Spring AI 1": named("tool_call refund", { "gen_ai.operation.name": "framework", ...spring }),
  "Spring AI 2": named("execute_tool refund", { "gen_ai.operation.name": "execute_tool", ...spring }),
  "Mastra 0": named("tool.execute refund", { "gen_ai.tool.input": argsText, "gen_ai.tool.output": resultText }),
};

describe("a tool span", () => {
  it.each(Object.entries(dialects))("from %s gives what the tool took and returned", (_, one) => {
    const { toolCalls, flaw } = read([one]);
    expect(toolCalls.map((call) => [call.name, call.arguments, call.result, call.ok])).toEqual([
      ["refund", args, result, true],
    ]);
    expect(flaw).toBeUndefined();
  });

  it("from a home-made tracer is read as toolSpans describes it", () => {
    const toolSpans = { match: { kind: "tool", v: 2 }, name: "tool", arguments: "in", result: "out" };
    const attributes = { kind: "tool", v: "2", tool: "refund", in: argsText, out: resultText };
    const spans = [named("step", attributes), span("other", "caller", { attributes: { ...attributes, v: 1 } })];
    expect(read(spans, { toolSpans }).toolCalls).toMatchObject([{ name: "refund", arguments: args, result }]);
    expect(read(spans).toolCalls).toEqual([]);
  });

  it.each<[string, Span]>([
    ["its status", genAi({}, { status: "error" })],
    ["error.type", genAi({ "error.type": "tool_error" })],
    ["an exception and no result", genAi({}, { events: [event("exception", {})] })],
    ["MCP's isError", genAi({ "gen_ai.tool.call.result": json({ content: [], isError: true }) })],
    [
      "a ToolMessage's status",
      genAi({ "gen_ai.tool.call.result": json({ content: "no", tool_call_id: "1", status: "error" }) }),
    ],
    ["Strands' status", genAi({ "gen_ai.tool.status": "error" })],
    [
      "Langfuse's level",
      named("refund", { "langfuse.observation.type": "tool", "langfuse.observation.level": "ERROR" }),
    ],
    ["Mastra's success", named("tool.execute refund", { "gen_ai.tool.success": false })],
    [
      "ADK's response",
      genAi({ "gcp.vertex.agent.tool_call_args": "{}", "gcp.vertex.agent.tool_response": '{"error":"no"}' }),
    ],
  ])("has failed when it says so by %s", (_, one) => {
    expect(callIn(one)).toMatchObject({ ok: false, error: expect.stringMatching(/./) });
  });

  it("has succeeded when it recovered from an exception", () => {
    expect(callIn(genAi({ "gen_ai.tool.call.result": "fine" }, { events: [event("exception", {})] }))?.ok).toBe(true);
  });

  it("gives its error without the stack", () => {
    const statusMessage = "timed out\n\nError: timed out\n    at run (agent.js:1)";
    expect(callIn(genAi({}, { status: "error", statusMessage }))?.error).toBe("timed out");
  });

  it.each([
    "",
    "__REDACTED__",
    '"[REDACTED]"',
    "<not serializable>",
    "[Scrubbed due to 'secret']",
    "[object Object]",
    "[MaxDepth]",
    "****",
    '{"order": "o1", "amo',
    "{'order': 'o1",
    '[{"a": 1}, {',
    "a long text... [truncated]",
    `${"[".repeat(100)}${"]".repeat(100)}`,
  ])("takes %s as not recorded", (text) => {
    const call = callIn(genAi({ "gen_ai.tool.call.arguments": text, "gen_ai.tool.call.result": text }));
    expect([call?.name, call?.arguments, call?.result]).toEqual(["refund", undefined, undefined]);
  });

  it.each<[string, unknown]>([
    ["[INFO] done", "[INFO] done"],
    ['"42"', "42"],
    ["null", null],
    [`{'ok': True, 'note': 'it\\'s "None"', "x": None}`, { ok: true, note: `it's "None"`, x: null }],
    ['{"content":[1],"title":"a page"}', { content: [1], title: "a page" }],
    ['{"result":1}', { result: 1 }],
  ])("keeps the result %s", (text, expected) => {
    expect(callIn(genAi({ "gen_ai.tool.call.result": text }))?.result).toEqual(expected);
  });

  it("from OpenInference gets the name of a lone argument from the model's request", () => {
    const output = json({
      generations: [{ tool_calls: ["o1", "o2"].map((order) => ({ name: "refund", args: { order } })) }],
    });
    const model = span("model", "caller", { attributes: { "openinference.span.kind": "LLM", "output.value": output } });
    const tool = named("refund", { "openinference.span.kind": "TOOL", "input.value": "o1" });
    expect(read([model, tool]).toolCalls[0]?.arguments).toEqual({ order: "o1" });
  });

  it("keeps an id beyond 2^53 exact", () => {
    const text = '{"order":9007199254740993}';
    expect(stringifyJson(callIn(genAi({ "gen_ai.tool.call.arguments": text }))?.arguments)).toBe(text);
  });

  it("from ADK has no arguments when capture is off, and empty ones when the tool takes none", () => {
    const adk = (response: string) =>
      genAi({ "gcp.vertex.agent.tool_call_args": "{}", "gcp.vertex.agent.tool_response": response });
    expect(callIn(adk("{}"))).toMatchObject({ arguments: undefined, result: undefined });
    expect(callIn(adk(resultText))).toMatchObject({ arguments: {}, result });
  });

  it.each<[string, Span]>([
    ["ADK's merged span", named("execute_tool (merged)", { "gen_ai.operation.name": "execute_tool" })],
    ["a call that failed validation", genAi({ "pydantic_ai.tool.failure_stage": "validation" })],
    ["Logfire's notice that a span has begun", genAi({ "logfire.span_type": "pending_span" })],
    ["a deferred call", genAi({ "pydantic_ai.tool.deferral.name": "ApprovalRequired" })],
    ["a handoff", named("handoff to billing", { "openinference.span.kind": "TOOL" })],
    ["Pydantic AI's batch", named("running tools", {})],
  ])("is no call when it is %s", (_, one) => {
    expect(read([one]).toolCalls).toEqual([]);
  });

  it("is a call when the tool itself is named handoff", () => {
    expect(callIn(named("handoff", { "openinference.span.kind": "TOOL", "tool.name": "handoff" }))?.name).toBe(
      "handoff",
    );
  });

  it.each(["execute_tool DynamicStructuredTool", "ai.toolCall", "running tool"])(
    "named only %s spoils the trace",
    (name) => {
      expect(read([named(name, {})]).flaw).toContain("does not name its tool");
    },
  );
});

describe("dropped attributes", () => {
  it("spoil the trace where they may have marked a call or its failure", () => {
    expect(read([named("refund", {}, { dropped: 3 })]).flaw).toContain("dropped 3 attributes");
    expect(read([genAi({}, { dropped: 1 })]).flaw).toContain("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT");
  });

  it("do no harm on a model's span, or on a call whose outcome is known", () => {
    expect(
      read([named("chat", { "llm.input_messages.0.message.role": "user" }, { dropped: 40 })]).flaw,
    ).toBeUndefined();
    expect(read([genAi({ "gen_ai.tool.call.result": resultText }, { dropped: 1 })]).flaw).toBeUndefined();
  });
});

describe("token usage", () => {
  const tokens = (input: number) => ({
    attributes: { "gen_ai.usage.input_tokens": input, "gen_ai.usage.output_tokens": 1 },
  });

  it("is taken from the innermost spans, and a model inside a tool comes on top", () => {
    const { usage } = read([
      span("agent", "caller", tokens(30)),
      span("outer", "agent", { attributes: { ...tokens(10).attributes, "gen_ai.request.model": "m" } }),
      span("inner", "outer", { ...tokens(10), startMs: 1 }),
      toolSpan("tool", "inner"),
      span("sub", "tool", { attributes: { "llm.token_count.prompt": "7" }, startMs: 2 }),
      span("second", "agent", { ...tokens(20), startMs: 3 }),
    ]);
    expect(usage).toEqual([
      { model: "m", inputTokens: 10, outputTokens: 1 },
      { inputTokens: 7, outputTokens: 0 },
      { inputTokens: 20, outputTokens: 1 },
    ]);
  });
});
