import { type Logger, pino } from "pino";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { messageOf } from "../base/errors.ts";
import type { Heartbeat } from "../kubernetes/heartbeat.ts";
import type { Tracer } from "../telemetry/tracer.ts";
import type { ControllerMetrics } from "./metrics.ts";
import type { Notifier } from "./notifications.ts";
import type { Observer } from "./observer.ts";

export function createLog(level: string): Logger {
  const formatters = { level: (label: string): object => ({ level: label }) };
  return pino(
    { level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters },
    pino.destination({ sync: true }),
  );
}

interface Outputs {
  metrics: ControllerMetrics;
  heartbeat: Heartbeat;
  tracer?: Tracer;
  notifier?: Notifier;
}

/** Turns what the loop reports into log lines, metrics, spans, notifications and the heartbeat. */
export function observerFor(
  log: Logger,
  { metrics, heartbeat, tracer, notifier }: Outputs,
): { observer: Observer; failed(what: string, error: unknown): void } {
  const keyOf = ({ metadata }: SmokeRollout): string => `${metadata.namespace}/${metadata.name}`;
  const failed = (what: string, error: unknown, rollout?: string): void => {
    metrics.errors.inc();
    log.warn({ rollout, error: messageOf(error) }, `could not ${what}`);
  };
  const observer: Observer = {
    seen(key, rollout): void {
      metrics.show(key, rollout);
      heartbeat.track(key, rollout !== undefined);
    },
    statusWritten(rollout, status, events): void {
      const [attempt] = status.history;
      const fields = { rollout: keyOf(rollout), attempt: attempt?.number, revision: attempt?.revision };
      log.debug({ ...fields, phase: status.phase, step: attempt?.step, stage: attempt?.stage }, status.message);
      for (const { type, reason, message, about: { attempt, revision } = {} } of events)
        log[type === "Warning" ? "warn" : "info"]({ ...fields, attempt, revision, reason }, message);
      metrics.count(rollout, status);
      notifier?.notify(rollout, events);
      const ended = attempt?.stage === "done" && rollout.status.history[0]?.stage !== "done";
      if (ended) tracer?.record(rollout, attempt);
    },
    trafficCut(rollout, ms): void {
      metrics.cutSeconds.observe(ms / 1000);
      log.info({ rollout: keyOf(rollout), reason: "TrafficCut", ms: Math.round(ms) }, "all traffic is back on stable");
    },
    reconciled: (_, ms) => metrics.passSeconds.observe(ms / 1000),
    failed: (key, error, action) => failed(action?.type ?? "reconcile", error, key),
  };
  return { observer, failed };
}
