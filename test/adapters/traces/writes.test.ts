import { describe, expect, it } from "vitest";
import { readSpans } from "../../../src/adapters/traces/reading.ts";
import type { Attributes, Span } from "../../../src/adapters/traces/span.ts";
import { id, span, toolSpan } from "../../support/spans.ts";

const callWith = (beneath: Span[], more: Partial<Span> = {}) =>
  readSpans([toolSpan("call", "caller", "refund", more), ...beneath], id("caller")).toolCalls[0];
const step = (label: string, parent: string, attributes: Attributes, more: Partial<Span> = {}) =>
  span(label, parent, { name: "step", attributes, ...more });
const post = (label: string, parent = "call", status = 201, path = "/refunds") =>
  step(label, parent, { "http.request.method": "POST", "http.response.status_code": status, "url.path": path });
const sql = (label: string, text: string, parent = "call") => step(label, parent, { "db.query.text": text });
const mcp = (label: string, parent: string) => span(label, parent, { name: "tools/call refund" });
const failed = { status: "error", statusMessage: "kaput" } as const;

describe("the writes beneath a call", () => {
  it.each<[string, Span[]]>([
    ["a request, its server's span and that server's own request", [post("a"), post("b", "a"), post("c", "b")]],
    [
      "a request whose server makes different writes",
      [post("a"), post("b", "a", 201, "/x"), sql("c", "INSERT INTO r", "a")],
    ],
    ["a request after one that was turned down", [post("a", "call", 422), post("b")]],
    [
      "a request beside one to a model",
      [step("m", "call", { "gen_ai.operation.name": "chat" }), post("a", "m"), post("b")],
    ],
    ["different statements", [sql("a", "INSERT INTO refunds"), sql("b", "UPDATE orders")]],
    ["an MCP handshake and call", [post("a", "call", 200, "/mcp"), post("b", "call", 202, "/mcp"), post("c", "b")]],
    [
      "an MCP client, its request and its server",
      [mcp("c", "call"), post("a", "c", 200, "/rpc"), mcp("s", "c"), post("b", "s")],
    ],
    ["a request beside another tool's", [post("a"), toolSpan("other", "call", "notify"), post("b", "other")]],
  ])("are one for %s", (_, beneath) => {
    expect(callWith(beneath)).toMatchObject({ name: "refund", writes: undefined });
  });

  it.each<[string, Span[]]>([
    ["two requests", [post("a"), post("b")]],
    ["a request after one that got a 503", [post("a", "call", 503), post("b")]],
    ["a request that a proxy sent twice", [post("a"), post("b", "a"), post("c", "a")]],
    ["the same statement twice", [sql("a", "INSERT INTO refunds"), sql("b", "INSERT INTO refunds")]],
    ["two RPCs", ["a", "b"].map((label) => step(label, "call", { "rpc.system": "grpc", "rpc.method": "Refund" }))],
    ["two servers' spans", [mcp("a", "call"), mcp("b", "call")]],
  ])("are two for %s", (_, beneath) => {
    expect(callWith(beneath)?.writes).toBe(2);
  });

  it.each<[Attributes, true | undefined]>([
    [{ "rpc.system": "grpc", "rpc.method": "Refund" }, true],
    [{ "messaging.system": "kafka", "messaging.operation.type": "send" }, true],
    [{ "rpc.system": "grpc", "rpc.method": "GetOrder" }, undefined],
    [{ "messaging.system": "kafka", "messaging.operation.type": "receive" }, undefined],
  ])("include a message for %j: %s", (attributes, sentMessage) => {
    expect(callWith([step("a", "call", attributes)])?.sentMessage).toBe(sentMessage);
  });
});

describe("a call is unanswered", () => {
  const threw = (type: string) => [{ name: "exception", atMs: 1500, attributes: { "exception.type": type } }];

  it.each<[string, Span[], Partial<Span>]>([
    ["its exception's type", [], { ...failed, events: threw("httpx.ReadTimeout") }],
    ["its error.type", [], { attributes: { "error.type": "ECONNRESET" } }],
    ["a 5xx beneath its failure", [post("a", "call", 502)], failed],
    ["a request with no status beneath its failure", [step("a", "call", { "http.method": "POST" }, failed)], failed],
    [
      "a deadline beneath the error that it returns",
      [step("a", "call", { "rpc.grpc.status_code": 4 })],
      { attributes: { "gen_ai.tool.call.result": '{"error":"sorry"}' } },
    ],
    ["its only write's 5xx, where no result is recorded", [post("a", "call", 504)], {}],
    ["its lack of an end", [], { endMs: 0 }],
  ])("by %s", (_, beneath, more) => {
    expect(callWith(beneath, more)?.unanswered).toBe(true);
  });

  it("neither after another kind of error, nor when it recovered", () => {
    expect(callWith([post("a", "call", 409)], { ...failed, events: threw("ValueError") })?.unanswered).toBeUndefined();
    expect(callWith([post("a", "call", 503), post("b")])?.unanswered).toBeUndefined();
  });
});
