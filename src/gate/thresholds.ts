import { figuresApart } from "../api/gate-figures.ts";
import { type GatePlan, type Judgement, type Metrics, thresholdNames } from "../api/gate-report.ts";
import { type CaseResult, countVerdicts } from "../api/report.ts";
import { plural } from "../base/text.ts";
import { dropFrom } from "./metrics.ts";
import { share, tidy } from "./statistics.ts";

interface Threshold {
  limit: number;
  bound: Judgement["bound"];
  /** Why there may be no figure. */
  lacking: string;
}

const thresholds: Record<Judgement["name"], Threshold> = {
  taskSuccess: { limit: 0.95, bound: "min", lacking: "nothing was run" },
  toolCallAccuracy: {
    limit: 0.98,
    bound: "min",
    lacking: "no run had both an expectation of tools and a complete trace with the arguments to check",
  },
  policyViolations: { limit: 0, bound: "max", lacking: "no run had a complete trace" },
  p95Latency: { limit: 6000, bound: "max", lacking: "nothing was said to the agent" },
  costPerConversation: {
    limit: 0.04,
    bound: "max",
    lacking: "no token counts were recorded",
  },
  maxDrop: { limit: 0.02, bound: "max", lacking: "there is no --baseline to compare with" },
  duplicateWrites: { limit: 0, bound: "max", lacking: "no trace, ledger or proxy could have shown one" },
};

export function judgeThresholds(
  metrics: Metrics,
  results: readonly CaseResult[],
  set: GatePlan["thresholds"],
  baseline?: Metrics,
): Judgement[] {
  const { passed, inconclusive } = countVerdicts(results);
  // A miss that only inconclusive runs brought about is no pass, but neither does it show that the agent is bad.
  const taskSuccess = share(passed + inconclusive, results.length);
  const atBest: Metrics = { ...metrics, taskSuccess };
  if (baseline) atBest.maxDrop = dropFrom(baseline, atBest);
  const costProblem = results.find(({ score }) => score?.costProblem)?.score?.costProblem;

  return [...thresholdNames, "duplicateWrites" as const].map((name): Judgement => {
    const { bound, ...usual } = thresholds[name];
    const chosen = name === "duplicateWrites" ? undefined : set[name];
    const [value, limit] = [metrics[name], chosen ?? usual.limit];
    const about = { name, value, limit, bound };
    if (value === null) {
      const why = (name === "costPerConversation" && costProblem) || usual.lacking;
      return chosen === undefined
        ? { ...about, verdict: "not-judged", message: `not judged: ${why}` }
        : { ...about, verdict: "inconclusive", message: `the suite sets this threshold, but ${why}` };
    }
    const holds = (figure: number): boolean => (bound === "min" ? tidy(figure) >= limit : tidy(figure) <= limit);
    const [within, beyond] = bound === "min" ? ["at least", "below"] : ["at most", "above"];
    const [shown, shownLimit] = figuresApart(name, tidy(value), limit);
    if (holds(value)) return { ...about, verdict: "passed", message: `${shown} is ${within} ${shownLimit}` };
    const message =
      name === "duplicateWrites"
        ? `${plural(value, "conversation")} made a write twice, which fails the gate whatever its other figures`
        : `${shown} is ${beyond} ${shownLimit}`;
    return holds(atBest[name] ?? value)
      ? {
          ...about,
          verdict: "inconclusive",
          message: `${message}, because of ${plural(inconclusive, "inconclusive run")}`,
        }
      : { ...about, verdict: "failed", message };
  });
}
