import type { Judgement, Metrics } from "../api/gate-report.ts";
import type { Report } from "../api/report.ts";
import { formatDuration } from "../base/duration.ts";

type Name = Judgement["name"];

export function percent(share: number): string {
  // Rounding must not turn a miss into a perfect score.
  const rounded = Number((share * 100).toFixed(2));
  return `${share < 1 ? Math.min(rounded, 99.99) : rounded}%`;
}

const thresholds: Record<Name, { label: string; show(value: number): string }> = {
  taskSuccess: { label: "Task success", show: percent },
  toolCallAccuracy: { label: "Tool-call accuracy", show: percent },
  policyViolations: { label: "Policy violations", show: String },
  p95Latency: { label: "p95 latency", show: formatDuration },
  costPerConversation: { label: "Cost per conversation", show: (cost) => String(Number(cost.toPrecision(3))) },
  maxDrop: { label: "Drop from the baseline", show: percent },
  duplicateWrites: { label: "Duplicate writes", show: String },
};

export interface ThresholdRow {
  judgement: Judgement;
  label: string;
  value: string;
  limit: string;
  baseline?: string;
}

export function thresholdRows(report: Report): ThresholdRow[] {
  return (report.gate?.judgements ?? []).map((judgement) => {
    const { name, value, limit, bound } = judgement;
    const { label, show } = thresholds[name];
    const before = name === "maxDrop" ? undefined : report.gate?.baseline?.metrics[name];
    return {
      judgement,
      label,
      value: value === null ? "–" : show(value),
      limit: `${bound === "min" ? "≥" : "≤"} ${show(limit)}`,
      baseline: typeof before === "number" ? show(before) : undefined,
    };
  });
}

/** The figures that have no threshold. */
export function otherFigures(metrics: Metrics): { label: string; value: string }[] {
  const { passHatK, taskSuccessInterval: interval } = metrics;
  const share = (value: number | null): string => (value === null ? "not known" : percent(value));
  const chances = passHatK.map((chance, index) => ({ label: `pass^${index + 1}`, value: percent(chance) }));
  return [
    {
      label: "Task success, 95% interval",
      value: interval ? `${percent(interval.low)} to ${percent(interval.high)}` : "not known",
    },
    ...(chances.length > 4 ? [...chances.slice(0, 3), ...chances.slice(-1)] : chances),
    { label: "Tool selection", value: share(metrics.toolSelectionAccuracy) },
    { label: "Argument correctness", value: share(metrics.argumentCorrectness) },
    { label: "Unnecessary calls", value: share(metrics.unnecessaryCallRate) },
    ...(metrics.judgeCost === undefined
      ? []
      : [{ label: "The judge's cost, in all", value: thresholds.costPerConversation.show(metrics.judgeCost) }]),
  ];
}

/** The confusion matrix's largest cells off its diagonal, for formats that have no room for all of it. */
export function confusions(metrics: Metrics | undefined): string[] {
  return (metrics?.confusionMatrix ?? [])
    .filter(({ expected, called }) => expected !== called)
    .sort((a, b) => b.count - a.count)
    .slice(0, 5)
    .map(
      ({ expected, called, count }) => `${count} × expected ${expected ?? "no call"}, called ${called ?? "nothing"}`,
    );
}

export function shardNote({ gate }: Report): string | undefined {
  return gate?.shard && `Shard ${gate.shard.index} of ${gate.shard.count}: these figures are of this shard alone.`;
}
