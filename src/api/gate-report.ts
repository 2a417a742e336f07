import type { Verdict } from "./verdict.ts";

export const thresholdNames = [
  "taskSuccess",
  "toolCallAccuracy",
  "policyViolations",
  "p95Latency",
  "costPerConversation",
  "maxDrop",
] as const;
export type ThresholdName = (typeof thresholdNames)[number];

/** One cell of the confusion matrix. `expected: null` is a call that nobody asked for, `called: null` one never made. */
export interface ToolChoice {
  expected: string | null;
  called: string | null;
  count: number;
}

export interface CallScore {
  choices: ToolChoice[];
  /** All tool calls, whether or not the case says anything about them. */
  calls: number;
  unnecessary: number;
  /** Calls of the right tool whose arguments the case names. Each is in one of these three. */
  rightArguments: number;
  wrongArguments: number;
  unrecordedArguments: number;
}

/** What the gate keeps of one run of a case, so that shards can be merged. */
export interface CaseScore {
  /** It talks to the agent. Other cases count towards task success only. */
  conversation: boolean;
  /** Missing when the tool calls are not known. */
  tools?: CallScore;
  /** Of each turn that was said to the agent. */
  latenciesMs: number[];
  cost?: number;
  /** Why there is no `cost`. */
  costProblem?: string;
  /** What the judge of its rubrics cost, if `gate.prices` has its model. */
  judgeCost?: number;
  /** A trace, a ledger or the proxy could have shown a duplicate write. */
  watched: boolean;
}

/** Shares run from 0 to 1. A figure that cannot be worked out is null, never zero. */
export interface Metrics {
  taskSuccess: number | null;
  toolCallAccuracy: number | null;
  policyViolations: number | null;
  /** In milliseconds. */
  p95Latency: number | null;
  costPerConversation: number | null;
  /** How far task success or tool-call accuracy fell below the baseline's, whichever fell further. */
  maxDrop: number | null;
  /** The number of conversations with one. */
  duplicateWrites: number | null;
  /** From k = 1. */
  passHatK: number[];
  /** Wilson's interval, at 95%. */
  taskSuccessInterval: { low: number; high: number } | null;
  toolSelectionAccuracy: number | null;
  argumentCorrectness: number | null;
  unnecessaryCallRate: number | null;
  confusionMatrix: ToolChoice[];
  runs: number;
  /** Of all runs together. It is no part of `costPerConversation`. */
  judgeCost?: number;
}

export interface Judgement {
  name: ThresholdName | "duplicateWrites";
  /** `not-judged`: there is no figure, and the suite did not set this threshold. */
  verdict: Verdict | "not-judged";
  value: number | null;
  limit: number;
  /** Whether `limit` is the least or the most that passes. */
  bound: "min" | "max";
  /** The figure against its limit, or why there is none; whole without `name`. */
  message: string;
}

/** What a gate set out to do. Shards merge only if theirs are the same. */
export interface GatePlan {
  /** Of the suite as it was loaded. */
  digest: string;
  /** All selected cases, in every shard. */
  cases: string[];
  repeats: number;
  mode: "live" | "record" | "replay";
  /** Only those that the suite set. */
  thresholds: Partial<Record<ThresholdName, number>>;
}

/** What `smoke gate` adds to a report. Its `verdict` comes from `gate`, and not from the cases one by one. */
export interface GateReport {
  metrics: Metrics;
  gate: {
    judgements: Judgement[];
    /** What keeps the gate from passing whatever its figures, such as a missing shard. */
    problems: string[];
    plan: GatePlan;
    baseline?: { run: string; metrics: Metrics };
    /** `index` counts from 1. The figures are then of this shard alone. */
    shard?: { index: number; count: number };
  };
}
