import { randomUUID } from "node:crypto";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { McpServer as FirstServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { describe, expect, it, vi } from "vitest";
import * as z from "zod";
import { converse, finding, traceparent } from "../../support/conversation.ts";
import { listen } from "./listen.ts";

function shop() {
  const calls: unknown[] = [];
  const add = (server) => {
    const inputSchema = z.object({ order: z.string().meta({ "x-mcp-header": "Order" }) });
    server.registerTool("refund", { inputSchema }, async ({ order }, context) => {
      calls.push({ order, traceparent: (context._meta ?? context.mcpReq._meta).traceparent });
      if (order === "gone") throw new Error("No such order");
      return { content: [{ type: "text", text: "Refunded." }], structuredContent: { id: "re_1" } };
    });
    return server;
  };
  return { calls, add };
}

const info = { name: "shop", version: "1" };

async function withSession(add, enableJsonResponse: boolean, onsessionclosed?: () => void) {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    enableJsonResponse,
    onsessionclosed,
  });
  await add(new FirstServer(info)).connect(transport);
  return listen((request, response) => transport.handleRequest(request, response));
}

const second = (add, legacy?: "reject") =>
  listen(toNodeHandler(createMcpHandler(() => add(new McpServer(info)), { legacy })));

describe.each([
  ["SDK 1, with a session and streams", (add) => withSession(add, false), {}],
  ["SDK 1, with a session and JSON", (add) => withSession(add, true), {}],
  ["SDK 1, held to 2025-03-26", (add) => withSession(add, false), { "MCP-Protocol-Version": "2025-03-26" }],
  ["SDK 2, for both kinds of client", (add) => second(add), {}],
  ["SDK 2, held to 2026-07-28", (add) => second(add), { "MCP-Protocol-Version": "2026-07-28" }],
  ["SDK 2, stateless only", (add) => second(add, "reject"), {}],
])("an MCP server built with %s", (_, start, headers) => {
  it("runs each turn's tool once, with the traceparent in _meta", async () => {
    const { calls, add } = shop();
    const { say } = converse({ protocol: "mcp", url: await start(add), headers });
    for (const order of ["o1", "注文 2"]) {
      expect(await say({ tool: "refund", arguments: { order } })).toMatchObject({
        text: "Refunded.",
        toolCalls: [{ name: "refund", arguments: { order }, result: { id: "re_1" }, ok: true }],
      });
    }
    expect(calls).toEqual(["o1", "注文 2"].map((order) => ({ order, traceparent })));
  });

  it("fails on a tool's error, unless the turn expects it", async () => {
    const { say } = converse({ protocol: "mcp", url: await start(shop().add), headers });
    const turn = (order: string, isError?: true) => say({ tool: "refund", arguments: { order }, isError });
    await expect(turn("gone")).rejects.toMatchObject(finding("reachability", "refund: No such order"));
    expect((await turn("gone", true)).toolCalls).toMatchObject([{ ok: false, error: "No such order" }]);
    await expect(turn("o1", true)).rejects.toMatchObject(finding("reachability", "expected to refuse refund"));
  });
});

it("puts a turn's text where `body` says, and ends its session", async () => {
  const [{ calls, add }, closed] = [shop(), vi.fn()];
  const body = { name: "refund", arguments: { order: "${message}" } };
  const { say, close } = converse({ protocol: "mcp", url: await withSession(add, false, closed), body });
  await say("o1");
  await close();
  expect(calls).toMatchObject([{ order: "o1" }]);
  expect(closed).toHaveBeenCalledOnce();
});

it("gets the result of a call whose stream the server has closed, without calling again", async () => {
  const eventStore = new InMemoryEventStore();
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    eventStore,
    retryInterval: 20,
  });
  const server = new FirstServer(info);
  const resumed = vi.fn();
  const refund = vi.fn(async ({ closeSSEStream }) => {
    closeSSEStream();
    await vi.waitFor(() => expect(resumed).toHaveBeenCalled(), 20_000);
    return { content: [{ type: "text" as const, text: "Refunded." }] };
  });
  server.registerTool("refund", {}, refund);
  await server.connect(transport);
  const url = await listen((request, response) => {
    if (request.headers["last-event-id"]) resumed();
    transport.handleRequest(request, response);
  });
  expect((await converse({ protocol: "mcp", url }).say({ tool: "refund" })).text).toBe("Refunded.");
  expect(refund).toHaveBeenCalledOnce();
});
