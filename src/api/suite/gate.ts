import * as z from "zod";
import { count, positiveDuration } from "./values.ts";

const share = z.number().min(0).max(1);

export const gateSchema = z.strictObject({
  repeats: z.int().min(1).max(1000).default(3).describe("How often each case runs."),
  faultRate: share.default(0.02).describe("The share of replayed calls that get a fault."),
  prices: z
    .record(
      z.string(),
      z.strictObject({
        input: z.number().min(0).describe("A model's price for a million input tokens."),
        output: z.number().min(0).describe("The same for output tokens."),
      }),
    )
    .default({}),
  // No defaults here: the gate must know which thresholds the user set.
  thresholds: z
    .strictObject({
      taskSuccess: share.optional().describe("The least share of runs that pass; 0.95 if unset."),
      toolCallAccuracy: share
        .optional()
        .describe("The least share of right calls with right arguments; 0.98 if unset."),
      policyViolations: count.optional().describe("The most broken rules and forbidden effects; 0 if unset."),
      p95Latency: positiveDuration.optional().describe("The limit for a turn's 95th percentile; 6s if unset."),
      costPerConversation: z.number().min(0).optional().describe("The highest mean cost; 0.04 if unset."),
      maxDrop: share.optional().describe("How far success or accuracy may fall below the baseline; 0.02 if unset."),
    })
    .default({}),
});
export type GateConfig = z.output<typeof gateSchema>;
