import { OTLPTraceExporter as GrpcExporter } from "@opentelemetry/exporter-trace-otlp-grpc";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resources, type tracing } from "@opentelemetry/sdk-node";
import { own } from "../base/json.ts";
import { version } from "../base/version.ts";

// How the runner and the controller read the OTEL_* variables. The SDK is slow to load, so ask `exportsSpans` first.

const exporters = { "http/protobuf": ProtobufExporter, "http/json": JsonExporter, grpc: GrpcExporter };

/** It reads its endpoint, headers, compression and certificates from the standard variables. */
export function openExporter(timeoutMillis?: number): tracing.SpanExporter {
  const { OTEL_EXPORTER_OTLP_TRACES_PROTOCOL, OTEL_EXPORTER_OTLP_PROTOCOL } = process.env;
  const protocol = (OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || OTEL_EXPORTER_OTLP_PROTOCOL || "http/protobuf").trim();
  const Exporter = own(exporters, protocol);
  if (!Exporter) throw new Error(`the protocol "${protocol}" is not one of ${Object.keys(exporters).join(", ")}`);
  return new Exporter({ timeoutMillis });
}

/** No process detector: it would export the command line, and a --var may be a secret. */
export function resourceOf(defaultName: string): resources.Resource {
  return resources
    .defaultResource()
    .merge(resources.resourceFromAttributes({ "service.name": defaultName, "service.version": version }))
    .merge(resources.detectResources({ detectors: [resources.envDetector] }));
}
