import type { Usage } from "../api/evidence.ts";
import type { CaseScore } from "../api/gate-report.ts";
import type { CaseResult } from "../api/report.ts";
import { turnsOf } from "../api/suite/case.ts";
import type { GateConfig } from "../api/suite/gate.ts";
import type { Suite } from "../api/suite/suite.ts";
import { own } from "../base/json.ts";
import { clip } from "../base/text.ts";
import type { ExpectedCalls } from "../runner/result.ts";
import { scoreCalls } from "./calls.ts";

type Cost = Pick<CaseScore, "cost" | "costProblem">;

/** Providers answer with a dated name, such as my-model-2026-01-31, for the model that was asked for. */
const snapshotEnding = /[-@](\d{4}-\d\d-\d\d|\d{8}|\d{4})$/;

function costOf({ usage, traced, verdict, timeline }: CaseResult, prices: GateConfig["prices"]): Cost {
  if (!usage) {
    // A run that broke off is already counted against task success, and one that was turned away used no model.
    const isLeftOut = (!traced && verdict !== "passed") || timeline.turns.every(({ status = 500 }) => status >= 400);
    return isLeftOut ? {} : { costProblem: "no token counts were recorded" };
  }
  return priced(usage, prices);
}

function priced(usage: readonly Usage[], prices: GateConfig["prices"]): Cost {
  let cost = 0;
  for (const { model, inputTokens, outputTokens } of usage) {
    if (model === undefined) return { costProblem: "tokens were recorded with no model's name" };
    const price = own(prices, model) ?? own(prices, model.replace(snapshotEnding, ""));
    if (!price) return { costProblem: `gate.prices has no price for ${clip(model, 80)}` };
    cost += (inputTokens * price.input + outputTokens * price.output) / 1e6;
  }
  return { cost };
}

/** Scores one run, before redaction takes away the values that it needs. */
export function scoreRun(result: CaseResult, expected: readonly ExpectedCalls[], suite: Suite): CaseScore {
  const { turns, toolCalls, wire, records } = result.timeline;
  const testCase = suite.cases.find(({ name }) => name === result.name);
  const planned = testCase ? turnsOf(testCase) : [];
  const said = turns.filter(({ request }) => request === undefined);
  const conversation = planned.some(({ say }) => say !== undefined);
  const readsLedger = [testCase, ...planned].some((part) => part?.expect?.ledgers);
  const conversations = new Set(said.map((turn) => turn.conversation)).size;
  const { cost, costProblem }: Cost = conversation ? costOf(result, suite.gate.prices) : {};
  return {
    conversation,
    tools: result.traced && !testCase?.probe ? scoreCalls(toolCalls, expected, suite.tools) : undefined,
    latenciesMs: said.map(({ startMs, endMs }) => endMs - startMs),
    cost: cost === undefined ? undefined : cost / Math.max(1, conversations),
    costProblem,
    judgeCost: result.judgeUsage && priced(result.judgeUsage, suite.gate.prices).cost,
    watched:
      result.traced ||
      wire.length + records.length > 0 ||
      (readsLedger && turns.length > 0 && result.verdict !== "inconclusive"),
  };
}
