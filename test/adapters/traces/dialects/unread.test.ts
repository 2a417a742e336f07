import { describe, expect, it } from "vitest";
import { readSpans } from "../../../../src/adapters/traces/reading.ts";
import type { Span } from "../../../../src/adapters/traces/span.ts";
import { id, span, toolSpan } from "../../../support/spans.ts";

const unreadIn = (...spans: Span[]) =>
  readSpans([span("root", "caller"), ...spans], id("caller"), { tools: ["issue_refund", "lookup"] }).unread;
const named = (name: string, attributes: Span["attributes"] = {}, more: Partial<Span> = {}) =>
  span("one", "root", { name, attributes, ...more });
const event = { name: "tool_call", atMs: 1500, attributes: { "tool.name": "issue_refund" } };

describe("a span that no dialect reads as a tool's call", () => {
  it.each<[string, Span]>([
    ...[
      "Tool: issue_refund",
      "issue_refund.run",
      "tool_issue_refund",
      "issue_refund_tool",
      "execute_issue_refund",
      "run tool=issue_refund",
      "Payments#issue_refund",
      "mcp__pay__issue_refund",
      "Payments-issue_refund",
      "POST /tools/issue_refund",
    ].map((name): [string, Span] => [`its name, ${name}`, named(name)]),
    ...["tool_name", "au.tool.name", "genkit:name", "code.function", "function.name", "app.tool"].map(
      (key): [string, Span] => [key, named("step", { [key]: "issue_refund" })],
    ),
    ["an attribute that is JSON text", named("step", { "mlflow.spanFunctionName": '"issue_refund"' })],
    ["an event of an agent", named("run", { "gen_ai.operation.name": "invoke_agent" }, { events: [event] })],
    ["the name of a graph's node", named("issue_refund", { "openinference.span.kind": "CHAIN" })],
    ["the end of an undeclared tool's name", toolSpan("one", "root", "payments_issue_refund")],
  ])("is listed when it has the tool in %s", (_, one) => {
    expect(unreadIn(one)).toEqual([{ name: one.name, tools: ["issue_refund"], startMs: 1000 }]);
  });

  it.each<[string, Span]>([
    [
      "a definition",
      named("call", { "llm.request.functions.0.name": "issue_refund", "tool.names": '["issue_refund"]' }),
    ],
    ["a registration", named("register_tool issue_refund", { "tool.name": "issue_refund" })],
    ["a proposal", named("call", { "gen_ai.completion.0.tool_calls.0.name": "issue_refund" })],
    [
      "a model's chunk",
      named("chunk", { "gen_ai.operation.name": "model_chunk", "mastra.metadata.toolName": "issue_refund" }),
    ],
    ["an agent of that name", named("invoke_agent issue_refund", { "gen_ai.operation.name": "invoke_agent" })],
    ["a router's choice", named("should_issue_refund", { "output.value": "issue_refund" })],
    ["a read", named("GET /issue_refund")],
    ["the turn's own request", span("entry", "caller", { name: "POST /issue_refund" })],
    ["a node that paused", named("issue_refund", {}, { status: "error", statusMessage: "GraphInterrupt: []" })],
    ["another tool that ends in a one-word name", toolSpan("one", "root", "order_lookup")],
  ])("is not listed when it is %s", (_, one) => {
    expect(unreadIn(one)).toEqual([]);
  });

  it.each([
    { metadata: '{"langgraph_node":"issue_refund"}' },
    { "langsmith.metadata.langgraph_node": "issue_refund" },
    { "langfuse.observation.metadata": '{"langgraph_node":"issue_refund"}' },
  ])("is known for a graph's node by %j, unless it wrote", (attributes) => {
    const post = span("post", "one", { attributes: { "http.request.method": "POST" } });
    expect(unreadIn(named("issue_refund", attributes))[0]?.isGraphNode).toBe(true);
    expect(unreadIn(named("issue_refund", attributes), post)[0]).not.toHaveProperty("isGraphNode", true);
  });

  it("is explained by a call of that tool in or around it, but not by another tool's or one beside it", () => {
    const inside = span("inside", "call", { name: "issue_refund" });
    expect(unreadIn(named("issue_refund"), toolSpan("call", "one", "issue_refund"), inside)).toEqual([]);
    expect(unreadIn(named("issue_refund"), toolSpan("call", "one", "lookup"), inside)).toHaveLength(2);
    expect(unreadIn(named("issue_refund"), toolSpan("call", "root", "issue_refund"))).toHaveLength(1);
  });
});

describe("a call under another spelling of a declared tool", () => {
  const read = (name: string, tool: string) =>
    readSpans([toolSpan("one", "caller", name)], id("caller"), { tools: [tool] });

  it.each(["IssueRefund", "Issue refund", "issue-refund", "pay.issueRefund"])(
    "is that tool's when it is %s",
    (name) => {
      expect(read(name, "issue_refund")).toMatchObject({ toolCalls: [{ name: "issue_refund" }], unread: [] });
    },
  );

  it.each([
    ["Payments-IssueRefund", "issue_refund"],
    ["Payments-refund", "refund"],
    ["issue_refund1", "issue_refund"],
    ["issue_refund", "payments_issue_refund"],
  ])("is listed when %s may be %s", (name, tool) => {
    expect(read(name, tool).unread).toMatchObject([{ tools: [tool] }]);
  });
});

describe("a result that was handed to the model", () => {
  const asked = { role: "assistant", parts: [{ type: "tool_call", id: "c1", name: "issue_refund" }] };
  const answered = (response: string) => [
    asked,
    { role: "tool", parts: [{ type: "tool_call_response", id: "c1", response }] },
  ];
  const chat = (label: string, startMs: number, input: object[], output: object[] = []) =>
    span(label, "root", {
      startMs,
      attributes: {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": JSON.stringify(input),
        "gen_ai.output.messages": JSON.stringify(output),
      },
    });
  const first = chat("first", 1100, [], [asked]);

  it.each(["refunded", "Error: declined", "refunded ".repeat(20_000)])(
    "is listed when its tool has no span: %#",
    (result) => {
      expect(unreadIn(first, chat("next", 1200, answered(result)))).toMatchObject([
        { name: "first", tools: ["issue_refund"] },
      ]);
    },
  );

  it("is listed from OpenInference's flat attributes too", () => {
    const llm = (label: string, startMs: number, more: object) =>
      span(label, "root", { startMs, attributes: { "openinference.span.kind": "LLM", ...more } });
    const asks = llm("first", 1100, {
      "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "issue_refund",
    });
    expect(unreadIn(asks, llm("next", 1200, { "llm.input_messages.2.message.role": "tool" }))).toHaveLength(1);
  });

  it.each<[string, Span[]]>([
    [
      "its tool has a span",
      [first, toolSpan("call", "root", "issue_refund"), chat("next", 1200, answered("refunded"))],
    ],
    ["it is an earlier turn's", [chat("a", 1100, answered("refunded")), chat("b", 1200, answered("refunded"))]],
    [
      "the framework refused the call",
      [first, chat("next", 1200, answered("Invalid input for tool issue_refund: no"))],
    ],
    ["the call still waits for approval", [first, chat("title", 1200, [{ role: "user", content: "Name this chat." }])]],
  ])("is not listed when %s", (_, spans) => {
    expect(unreadIn(...spans)).toEqual([]);
  });
});
