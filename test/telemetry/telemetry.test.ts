import { once } from "node:events";
import { createServer } from "node:http2";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { resources } from "@opentelemetry/sdk-node";
import { expect, it, onTestFinished } from "vitest";
import { exportsSpans } from "../../src/telemetry/enabled.ts";
import { spansOf } from "../../src/telemetry/spans.ts";
import { folder } from "../support/folder.ts";
import { incident, ledgerMessage, reportOf } from "../support/reports.ts";
import { serve } from "../support/server.ts";
import { smoke } from "../support/smoke.ts";

const cwd = folder({
  "cases/smoke.yaml": `
version: 1
name: greeter
agent: {url: "\${target}/chat", body: {message: "\${message}"}, reply: $.text}
traces: {source: none}
cases:
  - {name: greets, turns: [{say: Hi}, {say: Bye}], expect: {reply: {contains: hello}}}
`,
});

async function runWith(env: Record<string, string>) {
  const agent = await serve(() => ({ text: "hello" }));
  onTestFinished(agent.close);
  const result = await smoke(["run", "--target", agent.url, "--var", "password=on-the-command-line"], { cwd, env });
  return {
    ...result,
    parents: agent.requests.map(({ headers }) => String(headers.traceparent).split("-").slice(1, 3)),
  };
}

async function collector(handler: Parameters<typeof serve>[0] = () => ({})) {
  const server = await serve(handler);
  onTestFinished(server.close);
  return server;
}

it.each([
  [{}, false],
  [{ OTEL_SERVICE_NAME: "x" }, false],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x" }, true],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "x" }, true],
  [{ OTEL_TRACES_EXPORTER: "console, otlp" }, true],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x", OTEL_TRACES_EXPORTER: "none" }, false],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "x", OTEL_SDK_DISABLED: "TRUE" }, false],
])("with %j, exporting is %s", (env, expected) => {
  expect(exportsSpans(env)).toBe(expected);
});

it("exports a span under the very ids that each turn named as its parent, linked to the run's", async () => {
  const { url, requests } = await collector();
  const { code, parents } = await runWith({
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_EXPORTER_OTLP_HEADERS: "x-team=platform",
    OTEL_SERVICE_NAME: "release-checks",
  });
  expect(code).toBe(0);
  expect(requests).toMatchObject([{ url: "/v1/traces", headers: { "x-team": "platform" } }]);
  expect(requests[0]!.body).not.toContain("on-the-command-line");
  const [{ resource, scopeSpans }] = JSON.parse(requests[0]!.body).resourceSpans;
  expect(resource.attributes).toContainEqual({ key: "service.name", value: { stringValue: "release-checks" } });
  const [run, whole, ...turns] = scopeSpans[0].spans;
  expect(whole).toMatchObject({ name: "case greets", traceId: run.traceId, parentSpanId: run.spanId });
  expect(turns.map(({ traceId, spanId }) => [traceId, spanId])).toEqual(parents);
  expect(turns[1]).toMatchObject({
    name: "case greets, turn 2",
    links: [{ spanId: run.spanId }, { spanId: whole.spanId }],
  });
});

it("sends protobuf by default, and a collector that never ends its answer holds up no exit", async () => {
  const { url, requests } = await collector((_, response) => {
    const drip = setInterval(() => response.write("."), 200);
    return response.on("close", () => clearInterval(drip));
  });
  const { code, stderr } = await runWith({ OTEL_EXPORTER_OTLP_ENDPOINT: url });
  expect(requests[0]!.headers["content-type"]).toBe("application/x-protobuf");
  expect(stderr).toContain("the run's own spans were not exported");
  expect(code).toBe(0);
});

it("speaks gRPC when asked to", async () => {
  const calls: { path: unknown; body: Buffer }[] = [];
  const server = createServer(async (request, response) => {
    calls.push({ path: request.url, body: await buffer(request) });
    response.setHeader("content-type", "application/grpc");
    response.addTrailers({ "grpc-status": "0" });
    response.end(Buffer.alloc(5));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { parents } = await runWith({ OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" });
  expect(calls[0]!.path).toBe("/opentelemetry.proto.collector.trace.v1.TraceService/Export");
  expect(calls[0]!.body.toString("hex")).toContain(parents[0]![1]);
});

it("a failed case's span carries its findings at their times, in the trace that TRACEPARENT names", () => {
  const traceId = "12".repeat(16);
  const [run, whole] = spansOf(reportOf([incident()]), resources.emptyResource(), `00-${traceId}-${"34".repeat(8)}-01`);
  expect(run).toMatchObject({ parentSpanContext: { spanId: "34".repeat(8) }, status: { code: 2 } });
  expect(whole!.spanContext().traceId).toBe(traceId);
  expect(whole!.events[1]).toMatchObject({
    time: [Date.parse("2026-03-04T10:00:07Z") / 1000, 900_000_000],
    attributes: { "smoke.message": ledgerMessage },
  });
});
