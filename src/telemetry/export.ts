import { setTimeout as delay } from "node:timers/promises";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import type { ReadableSpan, SpanExporter } from "@opentelemetry/sdk-trace";
import type { Report } from "../api/report.ts";
import { own } from "../base/json.ts";
import { version } from "../base/version.ts";
import { spansOf } from "./spans.ts";

/** A collector that is down must not hold up a pipeline, so this is far below the SDK's ten seconds. */
const requestTimeoutMs = 2000;
const totalTimeoutMs = 5000;
const batchSize = 512;

interface ExporterModule {
  OTLPTraceExporter: new (config: { timeoutMillis: number }) => SpanExporter;
}

/** Each reads its endpoint, headers, compression and certificates from the standard variables. */
const exporters: Record<string, () => Promise<ExporterModule>> = {
  "http/protobuf": () => import("@opentelemetry/exporter-trace-otlp-proto"),
  "http/json": () => import("@opentelemetry/exporter-trace-otlp-http"),
  grpc: () => import("@opentelemetry/exporter-trace-otlp-grpc"),
};

async function openExporter(protocol: string): Promise<SpanExporter> {
  const load = own(exporters, protocol);
  if (!load) throw new Error(`the protocol "${protocol}" is not one of ${Object.keys(exporters).join(", ")}`);
  // Once bundled, a CommonJS library has only a default export.
  const loaded: ExporterModule & { default?: ExporterModule } = await load();
  return new (loaded.default ?? loaded).OTLPTraceExporter({ timeoutMillis: requestTimeoutMs });
}

function send(exporter: SpanExporter, spans: ReadableSpan[]): Promise<void> {
  return new Promise((resolve, reject) => {
    exporter.export(spans, ({ code, error }) => (code === 0 ? resolve() : reject(error ?? new Error("refused"))));
  });
}

export async function exportSpans(report: Report): Promise<void> {
  const { OTEL_EXPORTER_OTLP_TRACES_PROTOCOL, OTEL_EXPORTER_OTLP_PROTOCOL, TRACEPARENT } = process.env;
  const protocol = OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf";
  const exporter = await openExporter(protocol.trim());
  // No process detector: it would export the command line, and a --var may be a secret.
  const resource = defaultResource()
    .merge(resourceFromAttributes({ "service.name": "smokegate", "service.version": version }))
    .merge(detectResources({ detectors: [envDetector] }));
  const spans = spansOf(report, resource, TRACEPARENT);
  const late = delay(totalTimeoutMs, "late", { ref: false });
  try {
    for (let from = 0; from < spans.length; from += batchSize) {
      const outcome = await Promise.race([send(exporter, spans.slice(from, from + batchSize)), late]);
      if (outcome === "late") throw new Error(`the collector took longer than ${totalTimeoutMs / 1000} s`);
    }
  } finally {
    const outcome = await Promise.race([exporter.shutdown(), late]);
    // An exporter cannot be told to let go of its socket, and the run has nothing else left to do.
    if (outcome === "late") setTimeout(() => process.exit(), 500).unref();
  }
}
