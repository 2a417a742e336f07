import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { phases, type RolloutStatus } from "../api/resource/status.ts";
import { sumOf } from "../rollout/stable/record.ts";

export interface ControllerMetrics {
  registry: Registry;
  leader: Gauge;
  writes: Counter;
  errors: Counter;
  lostNotifications: Counter;
  passSeconds: Histogram;
  cutSeconds: Histogram;
  /** The rollout is undefined once it has gone. */
  show(key: string, rollout: SmokeRollout | undefined): void;
  count(rollout: SmokeRollout, after: RolloutStatus): void;
}

interface About {
  name: string;
  help: string;
  labelNames: string[];
  registers: Registry[];
}

const gaugeHelp = {
  rollout_weight: "The candidate's share of traffic, in percent.",
  rollout_forced: "1 while stable is a revision that was promoted by force.",
  stable_failing: "1 while the alarm is on.",
  bake_end_timestamp_seconds: "When the bake ends.",
  record_conversations: "The conversations in stable's record.",
  stable_run_timestamp_seconds: "When the latest run of stable gave its verdict.",
  stable_run_passed: "1 if that run passed.",
};

/** A gauge with no value has no series. */
function gaugeValues(status: RolloutStatus): Record<keyof typeof gaugeHelp, number | undefined> {
  const { weight, history, alarm, bake, record, stableRun } = status;
  return {
    rollout_weight: weight,
    rollout_forced: history.find(({ outcome }) => outcome === "Promoted")?.bypass?.by === "force" ? 1 : undefined,
    stable_failing: Number(alarm !== undefined),
    bake_end_timestamp_seconds: bake && Date.parse(bake.until) / 1000,
    record_conversations: record && sumOf(record.parts).conversations,
    stable_run_timestamp_seconds: stableRun && Date.parse(stableRun.at) / 1000,
    stable_run_passed: stableRun && Number(stableRun.verdict === "passed"),
  };
}

export function createMetrics(): ControllerMetrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 200 });
  const about = (name: string, help: string, ...labelNames: string[]): About => ({
    name: `smokegate_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const each = ["namespace", "name"];
  const phase = new Gauge(about("rollout_phase", "1 for the phase that a rollout is in.", ...each, "phase"));
  const gauges = Object.entries(gaugeHelp).map(([key, help]) => [key, new Gauge(about(key, help, ...each))] as const);
  const bypasses = new Counter(about("untested_promotions_total", "Promotions that skipped the suite.", ...each, "by"));
  const attempts = new Counter(about("attempts_total", "Attempts by outcome.", ...each, "outcome", "reason"));
  const runs = new Counter(about("runs_total", "Steps' runs that have ended.", ...each, "verdict"));
  const buckets = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10];
  /** For each rollout, how to remove each series that it has added to the counters. */
  const counted = new Map<string, Map<string, () => void>>();
  const add = (counter: Counter, labels: Record<string, string>): void => {
    const key = `${labels.namespace}/${labels.name}`;
    counter.inc(labels);
    counted.set(
      key,
      (counted.get(key) ?? new Map()).set(JSON.stringify(labels), () => counter.remove(labels)),
    );
  };

  return {
    registry,
    leader: new Gauge(about("leader", "1 while this controller holds the Lease.")),
    writes: new Counter(about("writes_total", "Changes asked of the API server, but for the Lease and Events.")),
    errors: new Counter(about("errors_total", "Reads and writes that failed.")),
    lostNotifications: new Counter(about("notification_failures_total", "Notifications that were not delivered.")),
    passSeconds: new Histogram({ ...about("reconcile_duration_seconds", "One pass over one rollout."), buckets }),
    cutSeconds: new Histogram({
      ...about("rollback_duration_seconds", "From a decision to roll back until the traffic is cut."),
      buckets,
    }),
    show(key, rollout): void {
      const [namespace = "", name = ""] = key.split("/");
      for (const one of phases) {
        if (rollout) phase.set({ namespace, name, phase: one }, Number(rollout.status.phase === one));
        else phase.remove({ namespace, name, phase: one });
      }
      const values: Record<string, number | undefined> = rollout ? gaugeValues(rollout.status) : {};
      for (const [metric, gauge] of gauges) {
        const value = values[metric];
        if (value === undefined) gauge.remove({ namespace, name });
        else gauge.set({ namespace, name }, value);
      }
      if (rollout) return;
      for (const remove of counted.get(key)?.values() ?? []) remove();
      counted.delete(key);
    },
    count({ metadata: { namespace, name }, status: before }, after): void {
      for (const attempt of after.history) {
        const earlier = before.history.find(({ number }) => number === attempt.number);
        if (attempt.outcome && !earlier?.outcome) {
          const { outcome, failure, bypass } = attempt;
          add(attempts, {
            namespace,
            name,
            outcome,
            reason: failure?.reason ?? (bypass?.by === "force" ? "Forced" : ""),
          });
          if (bypass && outcome === "Promoted") add(bypasses, { namespace, name, by: bypass.by });
        }
        for (const [index, run] of attempt.runs.entries()) {
          if (run.finishedAt && !earlier?.runs[index]?.finishedAt)
            add(runs, { namespace, name, verdict: run.verdict ?? "inconclusive" });
        }
      }
    },
  };
}
