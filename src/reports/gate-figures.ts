import { figureOf, figuresApart, percent } from "../api/gate-figures.ts";
import type { Judgement, Metrics } from "../api/gate-report.ts";
import type { Report } from "../api/report.ts";

type Name = Judgement["name"];

const labels: Record<Name, string> = {
  taskSuccess: "Task success",
  toolCallAccuracy: "Tool-call accuracy",
  policyViolations: "Policy violations",
  p95Latency: "p95 latency",
  costPerConversation: "Cost per conversation",
  maxDrop: "Drop from the baseline",
  duplicateWrites: "Duplicate writes",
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
    const [shown, shownLimit] = figuresApart(name, value ?? limit, limit);
    const before = name === "maxDrop" ? undefined : report.gate?.baseline?.metrics[name];
    return {
      judgement,
      label: labels[name],
      value: value === null ? "–" : shown,
      limit: `${bound === "min" ? "≥" : "≤"} ${shownLimit}`,
      baseline: typeof before === "number" ? figureOf(name, before) : undefined,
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
      : [{ label: "The judge's cost, in all", value: figureOf("costPerConversation", metrics.judgeCost) }]),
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
