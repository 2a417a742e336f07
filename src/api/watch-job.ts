import { createHash } from "node:crypto";
import * as z from "zod";
import { exampleSchema, ruleHashesSchema, servedSchema } from "./record.ts";
import type { Metric } from "./resource/watch.ts";

/** The resource attributes by which a watched rollout's pods say whose they are. The first holds NAMESPACE/NAME. */
export const watchAttributes = { rollout: "smokegate.rollout", revision: "smokegate.revision" } as const;

/** What a watch is given as `--candidate` between releases. */
export const noCandidate = "(none)";

/** A key of a Secret that a metric needs, and the variable in which its watch gets it. */
export interface MetricSecret {
  name: string;
  key: string;
  variable: string;
}

/** Those of the metric at this index, by their use: `token`, `username`, `password` or `header_N`. */
export function secretsOf({ prometheus }: Metric, index: number): Map<string, MetricSecret> {
  const { tokenSecret, basicAuthSecret: basic, headers = [] } = prometheus;
  const uses = [
    ["token", tokenSecret] as const,
    ...["username", "password"].map((key) => [key, basic && { ...basic, key }] as const),
    ...headers.map(({ valueSecret }, place) => [`header_${place}`, valueSecret] as const),
  ];
  return new Map(
    uses.flatMap(([use, from]) =>
      from ? [[use, { ...from, variable: `SMOKE_METRIC_${use.toUpperCase()}_${index}` }]] : [],
    ),
  );
}

const count = z.int().min(0);

const relayStateSchema = z.object({
  /** The hash of the secret by which the relay knows this watch. The secret is in no log and no object. */
  key: z.string(),
  /** Why it gets no spans from the relay, unless it does. */
  problem: z.string().optional(),
  candidateSpans: count,
  /** Spans of suites' runs that the relay could lay to no watched revision. */
  unplacedSpans: count,
});
export type RelayState = z.output<typeof relayStateSchema>;

const readingSchema = z.object({
  /** When the query was sent. */
  at: z.iso.datetime(),
  state: z.enum(["passed", "failed", "empty", "error"]),
  /** In words. It holds no label of a series, since one may name a customer. */
  result: z.string(),
});
export type Reading = z.output<typeof readingSchema>;

const metricStateSchema = z.object({
  name: z.string(),
  latest: readingSchema.optional(),
  lastFailed: readingSchema.optional(),
});
export type MetricState = z.output<typeof metricStateSchema>;

/** What `watch-progress` also says in a rollout's Job. Each line says all, so a reader that was away misses nothing. */
export const jobProgressSchema = z.object({
  relay: relayStateSchema.optional(),
  metrics: z.array(metricStateSchema).default([]),
  /** What first failed the candidate. */
  harm: exampleSchema.extend({ reason: z.enum(["LiveFinding", "LiveRegression"]) }).optional(),
  serving: z.object({ rules: ruleHashesSchema, revisions: z.record(z.string(), servedSchema) }).optional(),
});
export type JobProgress = z.output<typeof jobProgressSchema>;

export function withTraces(message: string, traceIds: readonly string[]): string {
  return traceIds.length > 0 ? `${message} (trace ${traceIds.join(", ")})` : message;
}

// A watch asks the relay for `watchPath` with its secret in `secretHeader`, and is answered with a `FeedLine` a line.
// The relay asks the controller for the same path with the same header, and is answered with a `WatchGrant` or a 404.
// A secret that starts with "NAMESPACE." is that of a watch in that namespace's webhook, which is asked instead.
export const watchPath = "/v1/watch";
export const secretHeader = "x-smokegate-watch";

export function keyOf(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

/** The rollout whose spans a watch may have. */
export const watchGrantSchema = z.object({
  namespace: z.string(),
  rollout: z.string(),
  pods: z.array(z.object({ name: z.string(), revision: z.string(), addresses: z.array(z.string()) })),
});
export type WatchGrant = z.output<typeof watchGrantSchema>;
