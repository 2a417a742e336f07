// Tracers that tell of one call in several spans. The integration tests run each of them for real.
import { describe, expect, it } from "vitest";
import { readSpans } from "../../../../src/adapters/traces/reading.ts";
import type { Span } from "../../../../src/adapters/traces/span.ts";
import { id, span, toolSpan } from "../../../support/spans.ts";

const json = JSON.stringify;
const args = { order: "o1", amount: 20 };
const read = (...spans: Span[]) => readSpans(spans, id("caller"), { tools: ["issue_refund"] });

describe("BeeAI's events", () => {
  const events = (...list: [string, Span["attributes"]?][]) =>
    list.map(([name, more], n) => {
      const target = `tool.dynamic.issueRefund.${name}`;
      const attributes = { "openinference.span.kind": "TOOL", target, "tool.parameters": json(args), ...more };
      return span(`e${n}`, "caller", { name: `${target}-1`, attributes, startMs: n * 10, endMs: n * 10 + 1 });
    });

  it("are one call for each try, under the declared name", () => {
    const output = { "output.value": json({ result: { id: "re_1" } }) };
    const { toolCalls, unread } = read(
      ...events(["start"], ["error"], ["retry"], ["start"], ["success", output], ["finish"]),
    );
    expect(toolCalls).toMatchObject([
      { name: "issue_refund", arguments: args, outcome: "failed", startMs: 0, endMs: 11 },
      { name: "issue_refund", result: { id: "re_1" }, outcome: "succeeded", unfinished: undefined, startMs: 30 },
    ]);
    expect(unread).toEqual([]);
  });

  it("keep an agent's notice as a call when the tool's own are missing", () => {
    const notice = events(["toolStart", { target: "agent.react.toolStart", "tool.name": "issue_refund" }]);
    expect(read(...notice).toolCalls).toMatchObject([{ name: "issue_refund", unfinished: true }]);
  });

  it("keep a start with no end as a call, even beside a refusal", () => {
    expect(
      read(...events(["start"], ["error", { "exception.type": "ToolInputValidationError" }])).toolCalls,
    ).toMatchObject([{ unfinished: true }, { outcome: "refused" }]);
  });
});

describe("a blank span from ADK", () => {
  const declaration = { name: "issue_refund", parameters: { properties: { order: {}, amount: {} } } };
  function callWith(given: object, error: unknown, spans = 1) {
    const response = { error: `Error in tool 'issue_refund': ${typeof error === "string" ? error : json(error)}` };
    const request = {
      contents: [
        { parts: [{ functionCall: { name: "issue_refund", args: given } }] },
        { parts: [{ functionResponse: { name: "issue_refund", response } }] },
      ],
      config: { tools: [{ functionDeclarations: [declaration] }] },
    };
    return read(
      span("agent", "caller"),
      span("first", "agent", { name: "call_llm" }),
      ...Array.from({ length: spans }, (_, n) => span(`tool${n}`, "first", { name: "execute_tool issue_refund" })),
      span("next", "agent", {
        name: "call_llm",
        startMs: 3000,
        attributes: { "gcp.vertex.agent.llm_request": json(request) },
      }),
    ).toolCalls[0];
  }
  const notA = (expected: string, field: string) => [{ code: "invalid_type", expected, path: [field] }];

  it("gets its arguments and its error from the next request to the model", () => {
    expect(callWith(args, "down")).toMatchObject({
      arguments: args,
      outcome: "failed",
      error: expect.stringContaining("down"),
    });
  });

  it("is refused only for an error that is true of its arguments", () => {
    expect(callWith({ order: "o1", amount: "twenty" }, notA("number", "amount"))?.outcome).toBe("refused");
    expect(callWith({ order: "o1" }, notA("number", "amount"))?.outcome).toBe("refused");
    expect(callWith(args, notA("number", "amount"))?.outcome).toBe("failed");
    expect(callWith(args, notA("string", "refund_id"))?.outcome).toBe("failed");
  });

  it("stays unfinished when the request does not account for every span", () => {
    expect(callWith(args, "down", 2)).toMatchObject({ arguments: undefined, unfinished: true });
  });
});

describe("a suspended run of Mastra", () => {
  const of = (type: string) => ({ "mastra.span.type": type, "mastra.metadata.runId": "r1" });
  const agent = { "gen_ai.operation.name": "invoke_agent", ...of("agent_run") };
  const run = span("run", "caller", {
    attributes: { ...agent, "mastra.agent_run.output": json({ status: "suspended", toolCallId: "c1" }) },
  });
  const call = (label: string, parent: string, callId: string, more: Partial<Span> = {}) =>
    toolSpan(label, parent, "issue_refund", {
      attributes: { ...of("tool_call"), "gen_ai.tool.call.id": callId },
      ...more,
    });
  const later = { startMs: 5000, endMs: 6000 };

  it("pauses the call that it names, but neither another nor its resumption", () => {
    const resumed = span("resumed", "run", { attributes: agent, ...later });
    expect(
      read(run, call("a", "run", "c0"), call("b", "run", "c1"), resumed, call("c", "resumed", "c1", later)).toolCalls,
    ).toMatchObject([
      { outcome: "succeeded" },
      { outcome: "paused", callId: "c1" },
      { outcome: "succeeded", callId: "c1" },
    ]);
  });

  it("is whole without the step that it never ended, but not without a resumed run's", () => {
    const chunk = span("chunk", "step", { attributes: of("model_chunk"), ...later });
    const resumed = call("b", "step2", "c1", later);
    resumed.attributes["mastra.metadata.resumedFromSpanId"] = id("run");
    const { toolCalls, orphans } = read(run, call("a", "step", "c1"), chunk, resumed);
    expect(toolCalls.map(({ outcome }) => outcome)).toEqual(["paused", "succeeded"]);
    expect(orphans.map(({ spanId }) => spanId)).toEqual([id("b")]);
  });
});

describe("a span that OpenLLMetry left without its tool's name", () => {
  const unnamed = (label: string) =>
    toolSpan(label, "caller", "DynamicStructuredTool", {
      status: "error",
      attributes: { "gen_ai.tool.call.arguments": json(args) },
    });
  const asking = (...names: string[]) =>
    span("model", "caller", {
      attributes: {
        "traceloop.entity.output": json({ kwargs: { tool_calls: names.map((name, n) => ({ id: n, name, args })) } }),
      },
    });

  it("is named after the one request that no other call answers", () => {
    const lookup = toolSpan("b", "caller", "lookup", { attributes: { "gen_ai.tool.call.arguments": json(args) } });
    const { toolCalls, flaw } = read(asking("lookup", "issue_refund"), lookup, unnamed("a"));
    expect([toolCalls.map(({ name }) => name), flaw]).toEqual([["lookup", "issue_refund"], undefined]);
  });

  it("spoils the trace when the requests are of two tools, or too few", () => {
    expect(read(asking("lookup", "issue_refund"), unnamed("a")).flaw).toContain("does not name its tool");
    expect(read(asking("lookup"), unnamed("a"), unnamed("b")).flaw).toContain("does not name its tool");
  });
});
