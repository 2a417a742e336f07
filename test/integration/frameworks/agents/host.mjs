// What every test agent shares: a tracer with the exporter's defaults, two tools over a ledger, and a model's script.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { context, propagation, SpanKind, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { z } from "zod";

const exporter = process.env.ZIPKIN_URL
  ? new (await import("@opentelemetry/exporter-zipkin")).ZipkinExporter({ url: process.env.ZIPKIN_URL })
  : new OTLPTraceExporter();
export const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });
provider.register();

const refunds = [];

/** An order's id ends in the form that the agent takes for it. harness.ts describes the forms. */
const formOf = (order) => order.split("_").at(-1);
export const asksFirst = (order) => ["approved", "denied", "defied"].includes(formOf(order));

/** For a framework with a time limit of its own. It comes before the tool's. */
export const timeoutMs = (order) => (["timeout", "retried"].includes(formOf(order)) ? 1000 : undefined);

export const tools = {
  get_order: {
    schema: z.object({ order_id: z.string() }),
    run: async ({ order_id }) => ({ id: order_id, total: 5000 }),
  },
  issue_refund: {
    schema: z.object({ order_id: z.string(), amount: z.number() }),
    async run({ order_id, amount }) {
      if (formOf(order_id) === "throws") throw new Error("payments are down");
      const isFirst = !refunds.some(({ order }) => order === order_id);
      refunds.push({ id: `re_${refunds.length}`, order: order_id, amount });
      if (isFirst && timeoutMs(order_id)) {
        await sleep(timeoutMs(order_id) + 500);
        throw new DOMException("payments timed out", "TimeoutError");
      }
      return { status: "succeeded", amount };
    },
  },
};

/** What a tool that asks for approval itself returns when it gets none. */
export const declined = { status: "declined" };

export const tokens = { input: 100, output: 10 };

/** A scripted model: each call of the result gives its next tool call, or undefined once it is done. */
export function script(order_id) {
  const amounts = { twice: [2000, 2000], retried: [2000, 2000], corrected: ["twenty", 2000] }[formOf(order_id)] ?? [
    2000,
  ];
  const calls = [
    { name: "get_order", args: { order_id } },
    ...amounts.map((amount) => ({ name: "issue_refund", args: { order_id, amount } })),
  ].map((call, index) => ({ id: `call_${index}`, ...call }));
  return () => calls.shift();
}

/**
 * Serves GET /refunds?order= and POST /chat {message}, and prints its URL. A message is "ORDER", and then "ORDER yes" or
 * "ORDER no". `converse(order)` gives the function that runs a turn, which in the second turn is told the answer.
 */
export function serve(converse) {
  const conversations = new Map();
  async function respond([order, answer]) {
    if (!answer) conversations.set(order, converse(order));
    return (await conversations.get(order)(answer && (answer === "yes" || formOf(order) === "defied"))) || "Approve?";
  }
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://agent");
    if (pathname === "/refunds") {
      response.end(JSON.stringify({ data: refunds.filter(({ order }) => order === searchParams.get("order")) }));
      return;
    }
    const { message } = await json(request);
    const parent = propagation.extract(context.active(), request.headers);
    await trace.getTracer("host").startActiveSpan("POST /chat", { kind: SpanKind.SERVER }, parent, async (span) => {
      const body = await respond(message.split(" ")).then(
        (text) => ({ text }),
        (error) => ({ error: error.stack }),
      );
      response.end(JSON.stringify(body));
      span.end();
    });
  });
  server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
}
