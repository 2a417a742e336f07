import { type Attributes, ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { tracing } from "@opentelemetry/sdk-node";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { type Attempt, weightAt } from "../api/resource/status.ts";
import { version } from "../base/version.ts";
import { openExporter, resourceOf } from "./sdk.ts";

export interface Tracer {
  record(rollout: SmokeRollout, attempt: Attempt): void;
  flush(): Promise<void>;
}

/** An attempt's trace is built from its status when it ends, so it is whole even if the leader changed on the way. */
export function createTracer(): Tracer {
  const provider = new tracing.BasicTracerProvider({
    resource: resourceOf("smokegate-controller"),
    spanProcessors: [new tracing.BatchSpanProcessor(openExporter(), { scheduledDelayMillis: 500 })],
  });
  const tracer = provider.getTracer("smokegate", version);
  return {
    record({ metadata }, attempt): void {
      const attributes: Attributes = {
        "k8s.namespace.name": metadata.namespace,
        "smokegate.rollout": metadata.name,
        "smokegate.revision": attempt.revision,
        "smokegate.release": attempt.release,
        "smokegate.attempt": attempt.number,
        "smokegate.outcome": attempt.outcome,
        "smokegate.reason": attempt.failure?.reason,
      };
      const end = new Date(attempt.finishedAt ?? attempt.since);
      const startTime = new Date(attempt.startedAt);
      const root = tracer.startSpan(`rollout ${metadata.name}`, { startTime, attributes }, ROOT_CONTEXT);
      for (const run of attempt.runs) {
        const ofRun = {
          "k8s.job.name": run.job,
          "smokegate.weight": weightAt(attempt, run.step),
          "smokegate.verdict": run.verdict,
        };
        const options = { startTime: new Date(run.startedAt), attributes: ofRun };
        const span = tracer.startSpan(`step ${run.step}`, options, trace.setSpan(ROOT_CONTEXT, root));
        if (run.verdict !== "passed") span.setStatus({ code: SpanStatusCode.ERROR });
        span.end(run.finishedAt ? new Date(run.finishedAt) : end);
      }
      if (attempt.outcome === "RolledBack")
        root.setStatus({ code: SpanStatusCode.ERROR, message: attempt.failure?.message });
      root.end(end);
    },
    flush: () => provider.forceFlush().catch(() => undefined),
  };
}
