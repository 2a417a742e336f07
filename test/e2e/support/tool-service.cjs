// A service between the sample agent and payments, traced by the real SDK. It sends a refund again, under a new key,
// if it is called under /impatient or started with RETRIES set.
const { randomUUID } = require("node:crypto");
const { createServer } = require("node:http");
const { text } = require("node:stream/consumers");
const { propagation, ROOT_CONTEXT, SpanKind, trace } = require("@opentelemetry/api");
const { NodeSDK } = require("@opentelemetry/sdk-node");

new NodeSDK({ serviceName: "tools", metricReaders: [], logRecordProcessors: [] }).start();
const tracer = trace.getTracer("tools");

async function traced(name, kind, attributes, context, work) {
  const span = tracer.startSpan(name, { kind, attributes }, context);
  try {
    return await work(trace.setSpan(context, span));
  } finally {
    span.end();
  }
}

createServer(async (request, response) => {
  if (request.url === "/healthz") return response.end();
  const { method, headers } = request;
  const [path, body] = [request.url.replace(/^\/impatient/, ""), (await text(request)) || undefined];
  const http = { "http.request.method": method, "url.path": path.split("?")[0] };
  const send = (context) =>
    traced(method, SpanKind.CLIENT, http, context, async () => {
      const passed = Object.entries(headers).filter(([name]) => /^(authorization|on-behalf-of)$/.test(name));
      const all = [...passed, ["idempotency-key", randomUUID()]];
      const answer = await fetch(`http://payments${path}`, { method, headers: all, body });
      return [answer.status, await answer.text()];
    });
  const retries = method === "POST" && (process.env.RETRIES || path !== request.url);
  const [status, answer] = await traced(
    method,
    SpanKind.SERVER,
    http,
    propagation.extract(ROOT_CONTEXT, headers),
    (context) => (retries ? send(context).then(() => send(context)) : send(context)),
  ).catch((error) => [502, error.message]);
  response.writeHead(status, { connection: "close" }).end(answer);
}).listen(8080);
