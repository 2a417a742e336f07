import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { OTLPTraceExporter as GrpcExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as HttpExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { tracing } from "@opentelemetry/sdk-node";
import { describe, expect, it } from "vitest";
import { expectRightVerdicts, type Form, forms, judge, startAgent } from "../integration/frameworks/harness.ts";
import { frameworks } from "../integration/frameworks/table.ts";
import { folder } from "../support/folder.ts";
import { liveRules } from "../support/recorded.ts";
import { freePort } from "../support/server.ts";
import { smoke, smokePath } from "../support/smoke.ts";
import { startCollector } from "./collector.ts";
import { startServer } from "./programs.ts";
import { watchWhile } from "./watch.ts";

describe.concurrent("through the example's Collector and the relay, each form of an agent gets the right verdict", () => {
  it.for(Object.entries(frameworks))("on %s", async ([, { file, env, lacks = [] }], context) => {
    const port = await freePort();
    const relay = [
      process.execPath,
      smokePath,
      "relay",
      "--listen",
      `127.0.0.1:${port}`,
      "--listen-grpc",
      "127.0.0.1:0",
    ];
    const url = await startServer(context, relay, port);
    const collector = await startCollector(context, `127.0.0.1:${port}`);
    const target = await startAgent(context, file, { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...env });
    const supported = (Object.keys(forms) as Form[]).filter((form) => !lacks.includes(form));
    const results = await judge(target, { source: "relay", url, quiet: "7s" }, supported);
    expectRightVerdicts(results, context);
    context.expect(Object.keys(results)).toEqual(supported);
  });
});

const batchSize = 8192;
const conversations = batchSize / 4;
const prompt = JSON.stringify([{ role: "user", parts: [{ type: "text", content: "Please. ".repeat(2500) }] }]);

/** Sends one default batch of conversations, of four spans each. The last one refunds twice. */
async function sendBatch(exporter: tracing.SpanExporter) {
  const processor = new tracing.BatchSpanProcessor(exporter, { maxExportBatchSize: 128 });
  const tracer = new tracing.BasicTracerProvider({ spanProcessors: [processor] }).getTracer("agent");
  for (let index = 1; index <= conversations; index += 1) {
    const root = tracer.startSpan("invoke_agent", { attributes: { "gen_ai.operation.name": "invoke_agent" } });
    const add = (name: string, attributes) =>
      tracer.startSpan(name, { attributes }, trace.setSpan(ROOT_CONTEXT, root)).end();
    add("chat", { "gen_ai.operation.name": "chat", "gen_ai.input.messages": prompt });
    for (const tool of [index === conversations ? "issue_refund" : "get_order", "issue_refund"])
      add(`execute_tool ${tool}`, { "gen_ai.tool.call.arguments": `{"order_id":"ord_${index}"}` });
    root.end();
    if (index % 32 === 0) await processor.forceFlush();
  }
  await processor.shutdown();
}

async function sendLogAndMetric(url: string) {
  const metrics = [{ name: "queue", gauge: { dataPoints: [{ asInt: "1" }] } }];
  for (const [signal, body] of Object.entries({
    logs: { resourceLogs: [{ scopeLogs: [{ logRecords: [{ body: { stringValue: "issue_refund is slow" } }] }] }] },
    metrics: { resourceMetrics: [{ scopeMetrics: [{ metrics }] }] },
  })) {
    const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    expect((await fetch(`${url}/v1/${signal}`, request)).status).toBe(200);
  }
}

it.for(["http", "grpc"])(
  "a watch, and a scan of the file exporter's output, read a full default batch over %s, beside logs and metrics",
  async (protocol, context) => {
    const [http, grpc] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
    const [rules, file] = [liveRules({}), join(folder(), "otlp.jsonl")];
    const exporters = [`otlp_${protocol}/smokegate`];
    const beside = { receivers: ["otlp"], exporters: ["file", ...exporters] };
    const collector = await startCollector(context, http, {
      // Its default size, with no maximum, and with time to fill.
      processors: { batch: { timeout: "5m" } },
      exporters: { file: { path: file }, "otlp_grpc/smokegate": { endpoint: grpc, tls: { insecure: true } } },
      service: {
        pipelines: {
          "traces/smokegate": { processors: ["transform/smokegate", "batch"], exporters },
          traces: { receivers: ["otlp"], processors: ["batch"], exporters: ["file"] },
          ...{ logs: beside, metrics: beside },
        },
      },
    });
    const watched = await watchWhile(context, rules, ["--listen", http, "--listen-grpc", grpc], async () => {
      await sendLogAndMetric(collector.url);
      const url = protocol === "grpc" ? collector.grpcUrl : `${collector.url}/v1/traces`;
      await sendBatch(new (protocol === "grpc" ? GrpcExporter : HttpExporter)({ url }));
    });
    const lines = () => readFileSync(file, "utf8").split("\n").slice(0, -1);
    await expect.poll(() => lines().length, { timeout: 60_000, interval: 1000 }).toBe(3);
    expect(lines()[2]!.length).toBeGreaterThan(32 * 2 ** 20);
    const suite = folder({ "smoke.yaml": JSON.stringify({ version: 1, name: "refunds", ...rules }) });
    const scanned = JSON.parse((await smoke(["scan", file, "--suite", suite, "--format", "json"])).stdout);
    for (const report of [watched, scanned]) {
      expect.soft(report).toMatchObject({ verdict: "failed", conversations, doubts: [] });
      expect.soft(report.findings).toMatchObject([{ message: expect.stringContaining(`ord_${conversations}`) }]);
    }
  },
);
