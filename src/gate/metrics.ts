import type { CallScore, Metrics } from "../api/gate-report.ts";
import type { CaseResult } from "../api/report.ts";
import { groupsOf } from "../base/group.ts";
import { tallyChoices } from "./calls.ts";
import { mean, passHatK, percentile, share, sum, tidy, wilsonInterval } from "./statistics.ts";

type ToolFigures = Pick<
  Metrics,
  "toolCallAccuracy" | "toolSelectionAccuracy" | "argumentCorrectness" | "unnecessaryCallRate" | "confusionMatrix"
>;

function toolFigures(scores: readonly CallScore[]): ToolFigures {
  const total = (key: Exclude<keyof CallScore, "choices">): number => sum(scores.map((score) => score[key]));
  const confusionMatrix = tallyChoices(scores.flatMap(({ choices }) => choices));
  const all = sum(confusionMatrix.map(({ count }) => count));
  const chosen = sum(confusionMatrix.filter(({ expected, called }) => expected === called).map(({ count }) => count));
  const [right, wrong, unknown] = [total("rightArguments"), total("wrongArguments"), total("unrecordedArguments")];
  const isBlind = unknown > 0 && right + wrong === 0;
  return {
    toolCallAccuracy: isBlind ? null : share(chosen - wrong - unknown, all - unknown),
    toolSelectionAccuracy: share(chosen, all),
    argumentCorrectness: share(right, right + wrong),
    unnecessaryCallRate: share(total("unnecessary"), total("calls")),
    confusionMatrix,
  };
}

export function runsByCase(results: readonly CaseResult[]): Map<string, CaseResult[]> {
  return groupsOf(results, ({ name }) => name);
}

/** How far task success or tool-call accuracy fell, whichever fell further. */
export function dropFrom(baseline: Metrics, now: Pick<Metrics, "taskSuccess" | "toolCallAccuracy">): number | null {
  const drops = (["taskSuccess", "toolCallAccuracy"] as const).flatMap((name) => {
    const [before, after] = [baseline[name], now[name]];
    return before === null || after === null ? [] : tidy(before - after);
  });
  return drops.length > 0 ? Math.max(0, ...drops) : null;
}

/** An effect that must not exist is a violation too, but one, however many witnesses saw it. */
function violationsIn(failures: CaseResult["findings"]): number {
  const brokenRules = failures.filter(({ check }) => check === "policy").length;
  // A call that was wanted and only went wrong, as under a seeded fault, is not forbidden.
  const isForbidden = failures.some(
    ({ check, effect, boundary }) => effect === "surplus" && !(check === "tools" && boundary === "execution"),
  );
  return Math.max(brokenRules, Number(isForbidden));
}

/** Every figure comes from the runs alone, which is why merged shards give the figures of one run. */
export function metricsOf(results: readonly CaseResult[], baseline?: Metrics): Metrics {
  const passed = (runs: readonly CaseResult[]): number => runs.filter(({ verdict }) => verdict === "passed").length;
  const scores = results.flatMap(({ score }) => score ?? []);
  const failures = ({ findings, earlierFindings = [] }: CaseResult): CaseResult["findings"] =>
    [...earlierFindings, ...findings].filter(({ verdict }) => verdict === "failed");
  const violations = sum(results.map((result) => violationsIn(failures(result))));
  const duplicates = results.filter((result) => failures(result).some(({ effect }) => effect === "duplicate")).length;
  const cost = scores.some(({ costProblem }) => costProblem) ? null : mean(scores.flatMap((score) => score.cost ?? []));
  const judgeCosts = scores.flatMap(({ judgeCost }) => judgeCost ?? []);
  const taskSuccess = share(passed(results), results.length);
  const { toolCallAccuracy, ...tools } = toolFigures(scores.flatMap((score) => score.tools ?? []));
  return {
    taskSuccess,
    toolCallAccuracy,
    policyViolations: violations > 0 || scores.some((score) => score.tools) ? violations : null,
    p95Latency: percentile(
      scores.flatMap(({ latenciesMs }) => latenciesMs),
      95,
    ),
    costPerConversation: cost === null ? null : tidy(cost),
    maxDrop: baseline ? dropFrom(baseline, { taskSuccess, toolCallAccuracy }) : null,
    duplicateWrites: duplicates > 0 || scores.some(({ watched }) => watched) ? duplicates : null,
    passHatK: passHatK([...runsByCase(results).values()].map((runs) => ({ passes: passed(runs), runs: runs.length }))),
    taskSuccessInterval: wilsonInterval(passed(results), results.length),
    ...tools,
    runs: results.length,
    ...(judgeCosts.length > 0 && { judgeCost: tidy(sum(judgeCosts)) }),
  };
}
