import { describe, expect, it } from "vitest";
import { readSpans } from "../../../../src/adapters/traces/reading.ts";
import type { Span } from "../../../../src/adapters/traces/span.ts";
import { id, span, toolSpan } from "../../../support/spans.ts";

const json = JSON.stringify;
const callsIn = (...spans: Span[]) => readSpans(spans, id("caller"), { tools: ["refund"] }).toolCalls;
const outcomesIn = (...spans: Span[]) => callsIn(...spans).map(({ outcome }) => outcome);
const tool = (attributes: Span["attributes"], more: Partial<Span> = {}) =>
  toolSpan("tool", "caller", "refund", { attributes, ...more });
const returning = (result: unknown, more: Partial<Span> = {}) =>
  tool({ "gen_ai.tool.call.result": json(result) }, { status: "ok", ...more });
const exception = (attributes: Span["attributes"]) => [{ name: "exception", atMs: 1500, attributes }];
const threw = (message: string, type = "Error", stacktrace = "") =>
  tool(
    {},
    {
      status: "error",
      events: exception({ "exception.message": message, "exception.type": type, "exception.stacktrace": stacktrace }),
    },
  );
const openInference = (label: string, attributes: Span["attributes"], more: Partial<Span> = {}) =>
  span(label, "caller", {
    attributes: { "openinference.span.kind": "TOOL", "tool.name": "refund", ...attributes },
    ...more,
  });
const traceback = (line: string) =>
  `Traceback (most recent call last):\n  File "/lib/langchain_core/tools/base.py", line 960, in run\n    ${line}\n`;
const timedOut = exception({ "exception.message": "timed out" });

describe("under an OK status, a call has failed", () => {
  it.each([undefined, null, "", {}, [], "None", "[REDACTED]"])("with an exception and the result %j", (result) => {
    expect(callsIn(returning(result, { events: timedOut }))).toMatchObject([
      { ok: false, outcome: "failed", error: "timed out" },
    ]);
  });

  it.each<[string, unknown]>([
    ["the OpenAI Agents SDK's timeout", "Tool 'refund' timed out after 1000ms."],
    ["its default error", "An error occurred while running the tool. Please try again. Error: down"],
    ["LlamaIndex's error", { tool_name: "refund", raw_output: "down", is_error: true }],
    ["Strands' error", { toolUseId: "1", status: "error", content: [{ text: "down" }] }],
    ["the AI SDK's error", { type: "error-text", value: "down" }],
    [
      "an error in a graph's command",
      { goto: [], update: { messages: [{ tool_call_id: "1", content: "down", status: "error" }] } },
    ],
  ])("when it returns %s", (_, result) => {
    expect(outcomesIn(returning(result))).toEqual(["failed"]);
  });

  it("when LangSmith has an exception and empty outputs", () => {
    const attributes = { "langsmith.span.kind": "tool", "gen_ai.completion": "{}" };
    expect(callsIn(tool(attributes, { status: "ok", events: timedOut }))).toMatchObject([
      { ok: false, result: undefined },
    ]);
  });
});

it.each([0, false, "done", { id: "re_1" }])("takes an exception before the result %j as recovered from", (result) => {
  expect(outcomesIn(returning(result, { events: timedOut }))).toEqual(["succeeded"]);
});

it("takes LangChain's `output` off a result in OpenInference, but not a tool's own", () => {
  const wrapped = { "output.value": json({ output: { error: "declined" } }) };
  expect(callsIn(openInference("a", wrapped))[0]?.result).toEqual({ error: "declined" });
  expect(callsIn(openInference("a", { ...wrapped, "llm.system": "openai" }))[0]?.result).toHaveProperty("output");
});

describe("a call is refused", () => {
  it.each<[string, Span]>([
    ["Pydantic, for this tool", threw("1 validation error for refund\namount\n  Field required")],
    [
      "LangChain's own frame",
      threw(`1 validation error for Input\n${traceback("tool_args, tool_kwargs = self._to_args_and_kwargs(")}`),
    ],
    [
      "Strands' own frame",
      threw("[]", "ZodError", "ZodError: []\n    at callback (/@strands-agents/sdk/tools/zod-tool.js:48:1)"),
    ],
    ["Strands for Python", threw("Validation failed for input parameters: 1 validation error for RefundTool")],
    ["Mastra", returning({ error: true, message: "Tool input validation failed for refund. Please fix it" })],
    [
      "ADK",
      returning({
        error: "Invoking `refund()` failed as the following mandatory input parameters are not present:\namount",
      }),
    ],
    ["a denial in ADK", returning({ error: "This tool call is rejected." })],
    [
      "a denial in the OpenAI Agents SDK",
      threw('No.: {"error":"Tool execution for c1 was manually rejected by user."}'),
    ],
  ])("by %s", (_, one) => {
    expect(callsIn(one)).toMatchObject([{ ok: false, outcome: "refused", error: expect.stringMatching(/./) }]);
  });

  it("by an MCP server, though the request has spans of its own", () => {
    const text = "MCP error -32602: Input validation error: Invalid arguments for tool refund: bad amount";
    const outer = returning({ isError: true, content: [{ type: "text", text }] });
    expect(outcomesIn(outer, span("server", "tool", { name: "tools/call refund", status: "error" }))).toEqual([
      "refused",
    ]);
  });

  it("where the OpenAI Agents SDK recorded no input for it, but did for another", () => {
    const error = { status: "error", statusMessage: 'Error running tool (non-fatal): {"tool_name":"refund"}' } as const;
    const unparsed = openInference("a", { "output.value": "Try again." }, error);
    const ran = openInference("b", { "output.value": "Try again.", "input.value": "{}" }, error);
    expect(outcomesIn(unparsed, ran)).toEqual(["refused", "failed"]);
    expect(outcomesIn(unparsed)).toEqual(["failed"]);
  });
});

describe("a call has failed, and may have acted, when a validation error", () => {
  it.each<[string, Span[]]>([
    ["is of another model", [threw("1 validation error for RefundResponse\nid\n  Field required", "ValidationError")]],
    [
      "is raised in the tool's body",
      [threw(`1 validation error for Input\n${traceback("response = context.run(self._run)")}`)],
    ],
    [
      "has the tool's frame on top",
      [threw("[]", "ZodError", "ZodError: []\n    at run (/a.js:1:1)\n    at (/@strands-agents/zod-tool.js)")],
    ],
    ["is of another tool", [threw("Invalid input for tool notify: no address")]],
    ["follows traced work", [threw("1 validation error for refund\namount"), span("POST", "tool")]],
    [
      "is of the output",
      [returning({ error: true, message: "Tool output validation failed for refund. Fix it" }, { status: "error" })],
    ],
  ])("%s", (_, spans) => {
    expect(outcomesIn(...spans)).toEqual(["failed"]);
  });
});

it("does not take a result that only quotes a refusal or a pause for one", () => {
  for (const text of ["Invalid input for tool refund: x", "The note says: GraphInterrupt: x", "GraphInterrupt: done"])
    expect(outcomesIn(returning(text))).toEqual(["succeeded"]);
});

describe("a call is paused", () => {
  const asked = json([{ id: "1", value: "Approve?" }], null, 2);

  it.each<[string, Span]>([
    ["an exception's type", threw(asked, "langgraph.errors.GraphInterrupt")],
    ["a message and its stack", threw(`${asked}\n\nGraphInterrupt: ${asked}\n    at interrupt (a.js:1:1)`)],
    ["Python's text of it", threw("GraphInterrupt((Interrupt(value='Approve?'),))Traceback (most recent call last):")],
    [
      "Langfuse's message, at any level",
      tool({ "langfuse.observation.status_message": "(Interrupt(value='Approve?'),)" }),
    ],
    ["ADK's response", returning({ error: "This tool call requires confirmation, please approve or reject." })],
    [
      "the OpenAI Agents SDK's item",
      returning("FunctionToolResult(tool=FunctionTool(), output=None, run_item=ToolApprovalItem())"),
    ],
  ])("by %s", (_, one) => {
    expect(callsIn(one)).toMatchObject([{ ok: false, outcome: "paused", error: undefined, result: undefined }]);
  });

  it("unless another error followed the interrupt", () => {
    const stack = "Traceback (most recent call last):\nlanggraph.errors.GraphInterrupt: ()\n\nTimeoutError: late";
    expect(outcomesIn(threw("late", "TimeoutError", stack))).toEqual(["failed"]);
  });

  it("unless the tool ran beneath it", () => {
    const inner = span("inner", "tool", { name: "tools/call refund", attributes: { "mcp.method.name": "tools/call" } });
    expect(outcomesIn(threw(asked, "GraphInterrupt"), inner)).toEqual(["succeeded"]);
  });
});

describe("an unfinished span", () => {
  const strands = { "gen_ai.system": "strands-agents" };
  const message = [{ name: "gen_ai.tool.message", atMs: 1000, attributes: { content: "{}" } }];

  it.each<[string, Span]>([
    ["only a name", span("tool", "caller", { name: "execute_tool refund", attributes: { "session.id": "1" } })],
    ["no status from Strands", tool(strands, { status: "ok", events: message })],
    [
      "no response from ADK",
      tool({
        "gcp.vertex.agent.tool_call_args": "{}",
        "gcp.vertex.agent.tool_response": '{"result": "<not specified>"}',
      }),
    ],
  ])("has %s", (_, one) => {
    expect(callsIn(one)).toMatchObject([{ name: "refund", unfinished: true }]);
  });

  it("is not one that merely has no status and no result", () => {
    expect(callsIn(tool({}))).toMatchObject([{ ok: true, unfinished: undefined }]);
  });

  it("from Strands is paused when the agent's run was interrupted", () => {
    const events = [{ name: "gen_ai.choice", atMs: 2000, attributes: { finish_reason: "interrupt" } }];
    const run = span("run", "caller", { attributes: { "gen_ai.operation.name": "invoke_agent" }, events });
    const call = (label: string, more = {}) =>
      toolSpan(label, "run", "refund", { attributes: { ...strands, ...more }, events: message });
    expect(outcomesIn(run, call("a", { "gen_ai.tool.status": "success" }), call("b"))).toEqual(["succeeded", "paused"]);
  });
});

it("gives the status of each HTTP write beneath a call, in either convention, and 0 for no answer", () => {
  const requests = [
    { "http.request.method": "POST", "http.response.status_code": 422 },
    { "http.request.method": "GET", "http.response.status_code": 200 },
    { "http.method": "DELETE", "http.status_code": "404" },
    { "http.request.method": "PUT" },
  ].map((attributes, n) => span(`r${n}`, "tool", { attributes }));
  expect(callsIn(tool({}), ...requests)[0]?.writeStatuses).toEqual([422, 404, 0]);
  expect(callsIn(tool({}))[0]?.writeStatuses).toBeUndefined();
});

it.each([
  ["TimeoutError('timed out')", "failed"],
  ["requests.exceptions.ReadTimeout: timed out", "failed"],
  ["Refunded, after the first try timed out", "succeeded"],
])("a call that recorded an exception and returned %j has %s", (result, outcome) => {
  expect(outcomesIn(returning(result, { events: timedOut }))).toEqual([outcome]);
});

it.each([
  [{ output: { id: 1 } }],
  [{ tool_name: "refund", raw_output: { id: 1 } }],
  [{ toolUseId: "c1", status: "success", content: [{ json: { id: 1 } }] }],
])("the wrapping of %j is kept beside the result", (wrappedResult) => {
  const calls = callsIn(openInference("tool", { "output.value": json(wrappedResult) }));
  expect(calls).toMatchObject([{ result: { id: 1 }, wrappedResult }]);
});

describe("the writes beneath a call", () => {
  it("leave out its requests to a model", () => {
    const chat = span("chat", "tool", { attributes: { "gen_ai.operation.name": "chat" } });
    const post = span("post", "chat", { attributes: { "http.request.method": "POST", "http.status_code": 400 } });
    expect(callsIn(tool({}), chat, post)[0]?.writeStatuses).toBeUndefined();
  });

  it.each([
    [{ "db.query.text": "insert into refunds values ($1)" }, "unset", true],
    [{ "db.operation": "updateOne" }, "unset", true],
    [{ "db.statement": "INSERT INTO refunds VALUES (1)" }, "error", undefined],
    [{ "db.statement": "SELECT 1" }, "unset", undefined],
  ] as const)("tell whether %j, with the status %s, wrote to a database", (attributes, status, wrote) => {
    expect(callsIn(tool({}), span("db", "tool", { attributes, status }))[0]?.wroteToDatabase).toBe(wrote);
  });
});
