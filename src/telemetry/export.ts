import { setTimeout as delay } from "node:timers/promises";
import type { tracing } from "@opentelemetry/sdk-node";
import type { Report } from "../api/report.ts";
import { openExporter, resourceOf } from "./sdk.ts";
import { spansOf } from "./spans.ts";

/** A collector that is down must not hold up a pipeline, so this is far below the SDK's ten seconds. */
const requestTimeoutMs = 2000;
const totalTimeoutMs = 5000;
const batchSize = 512;

function send(exporter: tracing.SpanExporter, spans: tracing.ReadableSpan[]): Promise<void> {
  return new Promise((resolve, reject) => {
    exporter.export(spans, ({ code, error }) => (code === 0 ? resolve() : reject(error ?? new Error("refused"))));
  });
}

export async function exportSpans(report: Report): Promise<void> {
  const exporter = openExporter(requestTimeoutMs);
  const spans = spansOf(report, resourceOf("smokegate"), process.env.TRACEPARENT);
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
