import { describe, expect, it } from "vitest";
import { readSpans } from "../../../../src/adapters/traces/reading.ts";
import type { Attributes, Span } from "../../../../src/adapters/traces/span.ts";
import { roleOf } from "../../../../src/adapters/traces/usage.ts";
import { id, span, toolSpan } from "../../../support/spans.ts";

const read = (...spans: Span[]) => readSpans(spans, id("caller"), { tools: ["issue_refund", "lookup"] });
const named = (name: string, attributes: Attributes, more: Partial<Span> = {}) =>
  span("call", "caller", { name, attributes, ...more });
const event = (name: string, attributes: Attributes) => ({ name, atMs: 1500, attributes });
const json = JSON.stringify;
const args = { order_id: "17", amount: 2000 };
const openInference = { "openinference.span.kind": "TOOL", "tool.name": "issue_refund" };
const parameters = json([
  { name: "order_id", type: "string", value: "17" },
  { name: "amount", type: "number", value: "2000" },
]);

it.each<[string, Span]>([
  ["Bedrock", named("action_group", { ...openInference, "tool.parameters": parameters })],
  [
    "smolagents",
    named("SimpleTool", {
      ...openInference,
      "input.value": json({ args: [], sanitize_inputs_outputs: true, kwargs: args }),
    }),
  ],
  ["LlamaIndex", named("FunctionTool.acall", { ...openInference, "input.value": json({ kwargs: args }) })],
  [
    "Monocle",
    named(
      "run_async",
      { "span.type": "agentic.tool.invocation", "entity.1.name": "issue_refund" },
      { events: [event("data.input", { input: "{'order_id': '17', 'amount': 2000}" })] },
    ),
  ],
  [
    "LangSmith in Langfuse",
    named("issue_refund", {
      "langfuse.observation.type": "tool",
      "langsmith.span.kind": "tool",
      "langfuse.observation.input": json({ input: args }),
    }),
  ],
])("reads the tool's own name and arguments from %s", (_, one) => {
  const { toolCalls, unread } = read(one);
  expect([toolCalls.map((call) => [call.name, call.arguments]), unread]).toEqual([[["issue_refund", args]], []]);
});

it("takes the MCP SDK 2's client span as part of its call", () => {
  const client = span("client", "call", {
    name: "MCP send tools/call issue_refund",
    attributes: { "mcp.method.name": "tools/call" },
  });
  const spans = [
    toolSpan("call", "caller", "issue_refund"),
    client,
    span("server", "client", { name: "tools/call issue_refund" }),
  ];
  expect(read(...spans).toolCalls).toMatchObject([{ name: "issue_refund", writes: undefined }]);
});

describe("n8n", () => {
  const node = (name: string, type: string) => named("node.execute", { "n8n.node.name": name, "n8n.node.type": type });

  it.each(["n8n-nodes-base.httpRequestTool", "@n8n/n8n-nodes-langchain.toolCode"])(
    "has a call in a node of type %s",
    (type) => {
      expect(read(node("Issue refund", type)).toolCalls).toMatchObject([{ name: "issue_refund", ok: true }]);
      expect(read(node("Save note", type)).toolCalls).toMatchObject([{ name: "Save_note" }]);
    },
  );

  it("has an agent and a model among its nodes", () => {
    const roles = ["agent", "lmChatOpenAi", "chatTrigger"].map((type) =>
      roleOf(node("x", `@n8n/n8n-nodes-langchain.${type}`)),
    );
    expect(roles).toEqual(["agent", "model", undefined]);
  });
});

it.each<[string, Span]>([
  ["Bedrock's OpenAPI action", named("action_group", { ...openInference, "tool.name": "" })],
  [
    "n8n's MCP client",
    named("node.execute", { "n8n.node.name": "Pay", "n8n.node.type": "@n8n/n8n-nodes-langchain.mcpClientTool" }),
  ],
])("takes %s, which names no tool, for any of them", (_, one) => {
  expect(read(one).unread).toMatchObject([{ tools: ["issue_refund", "lookup"] }]);
});

describe("a call of the Claude Agent SDK", () => {
  const call = named("claude_code.tool", { tool_name: "mcp__pay__issue_refund" });
  const step = (name: string, attributes: Attributes) =>
    span(name, "call", { name: `claude_code.tool.${name}`, attributes });
  const allowed = step("blocked_on_user", { decision: "accept" });

  it.each<[string, Span[], object]>([
    ["ran", [allowed, step("execution", { success: true })], { outcome: "succeeded", unfinished: undefined }],
    [
      "failed",
      [allowed, step("execution", { success: false, error: "no funds" })],
      { outcome: "failed", error: "no funds" },
    ],
    ["was denied", [step("blocked_on_user", { decision: "reject" })], { outcome: "refused" }],
    ["has no run", [allowed], { unfinished: true }],
  ])("is read from the spans beneath it when it %s", (_, steps, expected) => {
    expect(read(call, ...steps)).toMatchObject({ toolCalls: [{ name: "issue_refund", ...expected }], unread: [] });
  });

  it("starts when it runs, however long it waited for permission", () => {
    expect(read(call, allowed, { ...step("execution", {}), startMs: 1800 }).toolCalls).toMatchObject([
      { startMs: 1800 },
    ]);
  });

  it("keeps a second span of the SDK's own server as a second call", () => {
    const served = (label: string) => span(label, "caller", { name: "tools/call issue_refund" });
    const turn = [span("turn", "caller", { name: "claude_code.interaction" }), { ...call, parentId: id("turn") }];
    const spans = [...turn, step("execution", {}), served("first")];
    expect([spans, [...spans, served("second")]].map((some) => read(...some).toolCalls.length)).toEqual([1, 2]);
  });

  it("has its arguments in an attribute and its result in an event", () => {
    const attributes = { ...call.attributes, tool_input: `[TOOL INPUT: mcp__pay__issue_refund]\n${json(args)}` };
    const events = [event("tool.output", { output: '{"id":"re_1"}' })];
    expect(read({ ...call, attributes, events }).toolCalls).toMatchObject([
      { arguments: args, result: { id: "re_1" } },
    ]);
  });
});

describe("a result that was cut short", () => {
  const page = 'upstream said "no". '.repeat(100);
  const callWith = (result: string) =>
    read(toolSpan("call", "caller", "lookup", { attributes: { "gen_ai.tool.call.result": result } })).toolCalls[0];

  it.each([
    ["an error", json({ error: page })],
    ["a flag", json({ ok: false, items: page.split(" ") })],
    ["Python's spelling of an error", `{'error': '${page}'}`],
    ["an error in MCP's envelope", json({ content: [{ type: "text", text: json({ error: page }) }] })],
    ["an error in LangChain's envelope", json({ lc: 1, kwargs: { content: `Error: ${page}`, tool_call_id: "1" } })],
  ])("has failed if it starts with %s, wherever it is cut", (_, whole) => {
    for (let size = 200; size < 230; size++) {
      for (const mark of ["", "...[truncated]"])
        expect(callWith(whole.slice(0, size) + mark)).toMatchObject({ ok: false, result: undefined });
    }
  });

  it("has not failed if an error is only part of its data", () => {
    expect(callWith(json({ error: null, jobs: [{ error: page }] }).slice(0, 200))).toMatchObject({
      ok: true,
      result: undefined,
    });
  });
});
