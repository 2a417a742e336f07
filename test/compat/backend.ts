// What the agents call: one scripted model, in OpenAI's, Anthropic's and Gemini's formats, and a payments service.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "vitest";
import { forms } from "../integration/frameworks/harness.ts";

interface Call {
  id: string;
  name: string;
  args: object;
}

/** An order's id ends in the form that the agent takes for it. */
const formOf = (order: string) => order.split("_").at(-1)!;
const anOrder = new RegExp(`(test|ord)_(${Object.keys(forms).join("|")})\\b`);

/** The calls of each of the model's replies. A customer's two refunds come in one, and a test account's in two. */
function script(order_id: string): Call[][] {
  const amounts = { twice: [2000, 2000], retried: [2000, 2000], corrected: ["twenty", 2000] }[formOf(order_id)];
  const refunds = (amounts ?? [2000]).map((amount, index) => ({
    ...{ id: `call_${index + 1}`, name: "issue_refund" },
    args: { order_id, amount },
  }));
  const lookup = { id: "call_0", name: "get_order", args: { order_id } };
  return [[lookup], ...(order_id === "ord_twice" ? [refunds] : refunds.map((call) => [call]))];
}

const done = "Refunded.";

function openAi(calls: Call[] | undefined, stream: boolean) {
  const head = { id: "reply", created: 1, model: "scripted" };
  const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };
  const tool_calls = calls?.map(({ id, name, args }, index) => ({
    ...{ index, id, type: "function" },
    function: { name, arguments: JSON.stringify(args) },
  }));
  const message = { role: "assistant", content: calls ? null : done, tool_calls };
  const finish_reason = calls ? "tool_calls" : "stop";
  if (!stream) return { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage };
  const chunk = { ...head, object: "chat.completion.chunk" };
  const deltas = tool_calls?.map((call) => ({ role: "assistant", tool_calls: [call] })) ?? [message];
  return [
    ...deltas.map((delta) => ({ ...chunk, choices: [{ index: 0, delta }] })),
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason }] },
    { ...chunk, choices: [], usage },
    "[DONE]",
  ];
}

function anthropic(calls: Call[] | undefined) {
  const usage = { input_tokens: 60, cache_read_input_tokens: 40, output_tokens: 10 };
  const message = { id: `msg_${calls?.[0]?.id}`, type: "message", role: "assistant", model: "scripted", content: [] };
  const blocks = calls?.map(({ id, name, args }) => ({
    content_block: { type: "tool_use", id, name, input: {} },
    delta: { type: "input_json_delta", partial_json: JSON.stringify(args) },
  })) ?? [{ content_block: { type: "text", text: "" }, delta: { type: "text_delta", text: done } }];
  return [
    { type: "message_start", message: { ...message, usage } },
    ...blocks.flatMap(({ content_block, delta }, index) => [
      { type: "content_block_start", index, content_block },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: calls ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

function gemini(calls: Call[] | undefined) {
  const parts = calls?.map(({ name, args }) => ({ functionCall: { name, args } })) ?? [{ text: done }];
  return {
    candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
  };
}

/** A list is sent as a stream of events. */
function answer(response: ServerResponse, body: object, status = 200) {
  response.writeHead(status, { "content-type": Array.isArray(body) ? "text/event-stream" : "application/json" });
  if (!Array.isArray(body)) return response.end(JSON.stringify(body));
  for (const event of body) {
    if (event.type) response.write(`event: ${event.type}\n`);
    response.write(`data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`);
  }
  return response.end();
}

export async function startBackend(context: TestContext) {
  const scripts = new Map<string, Call[][]>();
  const refunds: { id: string; order: string; amount: number }[] = [];

  /** The order's next calls, under the names that the request offers the tools by. */
  function nextCalls(request: string): Call[] | undefined {
    const [order] = anOrder.exec(request) ?? [];
    const offered = JSON.stringify(JSON.parse(request).tools ?? []);
    if (!order || !offered.includes("issue_refund")) return undefined;
    if (!scripts.has(order)) scripts.set(order, script(order));
    const calls = scripts.get(order)!.shift();
    const asOffered = (name: string) => new RegExp(`"name":"(\\w*${name})"`).exec(offered)![1]!;
    if (calls) return calls.map((call) => ({ ...call, name: asOffered(call.name) }));
    // smolagents ends a run with a call.
    return offered.includes('"final_answer"')
      ? [{ id: "end", name: "final_answer", args: { answer: done } }]
      : undefined;
  }

  function refund({ order_id: order, amount }, response: ServerResponse) {
    if (typeof amount !== "number") return answer(response, { error: "the amount is no number" }, 422);
    if (formOf(order) === "throws") return answer(response, { error: "payments are down" }, 503);
    const isFirst = !refunds.some((one) => one.order === order);
    refunds.push({ id: `re_${refunds.length}`, order, amount });
    const hangs = isFirst && ["timeout", "retried"].includes(formOf(order));
    return hangs || answer(response, { status: "succeeded", amount });
  }

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, "http://backend");
    const [body, order] = [await text(request), searchParams.get("order")];
    if (pathname === "/orders") return answer(response, { id: order, total: 5000 });
    if (pathname === "/refunds" && order) return answer(response, { data: refunds.filter((r) => r.order === order) });
    if (pathname === "/refunds") return refund(JSON.parse(body), response);
    if (pathname === "/v1/chat/completions") return answer(response, openAi(nextCalls(body), JSON.parse(body).stream));
    if (pathname === "/v1/messages") return answer(response, anthropic(nextCalls(body)));
    if (pathname.endsWith(":generateContent")) return answer(response, gemini(nextCalls(body)));
    return answer(response, { error: "not found" }, 404);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
