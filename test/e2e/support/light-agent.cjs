// The least that a rollout needs of an agent. CHECKS scripts its answers to the suite: pass, fail or hang, one for
// each run, the last repeating. A test ends a hang, or takes the pod's health away, through /control.
// A prompt of "Fail." fails every run. /turn counts a conversation's turns in memory, and /hook keeps what it is sent.
// Under a watch it traces its customers too, and "harm" passes every run but refunds each of them twice.
// "expired" fails every run and every customer.
const { randomBytes } = require("node:crypto");
const { createServer } = require("node:http");
const { readFileSync } = require("node:fs");
const { json } = require("node:stream/consumers");

const script = process.env.CHECKS.split(",");
if (script[0] === "crash") process.exit(1);
const prompt = () => readFileSync("/prompt/prompt.txt", "utf8");
if (prompt() === "Fail.") script.fill("fail");
const state = { runs: [], healthy: true, turns: {}, hooks: [] };
const hung = [];

const resource = process.env.OTEL_RESOURCE_ATTRIBUTES?.split(",").map((pair) => pair.split("="));
const attributesOf = (pairs = []) => pairs.map(([key, stringValue]) => ({ key, value: { stringValue } }));

function exportSpans(traceId, spans) {
  const time = `${Date.now()}000000`;
  const timed = spans.map((span) => ({ traceId, startTimeUnixNano: time, endTimeUnixNano: time, ...span }));
  const resourceSpans = [{ resource: { attributes: attributesOf(resource) }, scopeSpans: [{ spans: timed }] }];
  const request = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ resourceSpans }),
  };
  fetch("http://smokegate-relay:4318/v1/traces", request).catch(() => {});
}

function exportSpan(traceparent) {
  const [, traceId, parentSpanId] = traceparent.split("-");
  exportSpans(traceId, [{ parentSpanId, spanId: "1".repeat(16), name: "chat" }]);
}

function exportVisit() {
  const traceId = randomBytes(16).toString("hex");
  const turn = {
    spanId: "1".repeat(16),
    name: "turn",
    attributes: attributesOf([["gen_ai.operation.name", "invoke_agent"]]),
    status: { code: script[0] === "expired" ? 2 : 0 },
  };
  const attributes = attributesOf([
    ["gen_ai.operation.name", "execute_tool"],
    ["gen_ai.tool.name", "refund"],
    ["gen_ai.tool.call.arguments", `{"order":"${traceId}"}`],
  ]);
  const refund = (digit) => ({ spanId: digit.repeat(16), parentSpanId: turn.spanId, name: "refund", attributes });
  exportSpans(traceId, [turn, ...(script[0] === "harm" ? ["2", "3"] : ["2"]).map(refund)]);
}

createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://agent");
  const send = (status, body = {}) => {
    const headers = { "content-type": "application/json", "x-revision": process.env.SMOKE_REVISION };
    response.writeHead(status, headers).end(JSON.stringify(body));
  };
  const answer = (status) => {
    send(status, { text: "Hello." });
    if (request.method === "POST") exportSpan(request.headers.traceparent);
  };
  if (pathname === "/check") {
    const behaviour = script[Math.min(state.runs.length, script.length - 1)];
    state.runs.push(searchParams.get("run"));
    if (behaviour === "hang") hung.push(answer);
    else answer(["pass", "harm"].includes(behaviour) ? 200 : 500);
  } else if (pathname === "/turn") {
    const conversation = searchParams.get("conversation");
    state.turns[conversation] = (state.turns[conversation] ?? 0) + 1;
    // Each turn then needs a connection of its own, as after an idle timeout.
    response.setHeader("connection", "close");
    send(200, { text: `turn ${state.turns[conversation]}` });
  } else if (pathname === "/hook") {
    json(request).then(
      (body) => state.hooks.push({ ...body, at: Date.now() }) && searchParams.has("answer") && send(200),
    );
  } else if (pathname === "/teardown" && state.teardownHangs) {
    hung.push(send);
  } else if (pathname === "/control") {
    if (searchParams.has("teardown")) state.teardownHangs = true;
    const release = searchParams.get("release");
    if (release) for (const each of hung.splice(0)) each(release === "pass" ? 200 : 500);
    if (searchParams.has("healthy")) state.healthy = searchParams.get("healthy") === "true";
    if (searchParams.has("checks")) script.splice(0, script.length, searchParams.get("checks"));
    send(200, { ...state, hanging: hung.length });
  } else if (pathname === "/healthz") {
    send(state.healthy ? 200 : 503);
  } else {
    send(script[0] === "expired" ? 500 : 200, { prompt: prompt() });
    if (resource) exportVisit();
  }
}).listen(8080);
