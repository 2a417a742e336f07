import * as z from "zod";
import { count, positiveDuration } from "./values.ts";

const share = z.number().min(0).max(1);

export const gateSchema = z.strictObject({
  repeats: z.int().min(1).max(1000).default(3),
  faultRate: share.default(0.02),
  prices: z.record(z.string(), z.strictObject({ input: z.number().min(0), output: z.number().min(0) })).default({}),
  // No defaults here: the gate must know which thresholds the user set.
  thresholds: z
    .strictObject({
      taskSuccess: share.optional(),
      toolCallAccuracy: share.optional(),
      policyViolations: count.optional(),
      p95Latency: positiveDuration.optional(),
      costPerConversation: z.number().min(0).optional(),
      maxDrop: share.optional(),
    })
    .default({}),
});
export type GateConfig = z.output<typeof gateSchema>;
