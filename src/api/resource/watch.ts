import * as z from "zod";
import { durationPattern } from "../../base/duration.ts";
import { coverageSchema } from "../live.ts";

const duration = z.string().max(40).regex(new RegExp(durationPattern));
const time = z.string();
const count = z.int().min(0);
const counts = z.record(z.string(), count);

const secretName = z.string().min(1).max(253).describe("A Secret in the rollout's namespace.");

function secretKey(usual: string): z.ZodObject<{ name: z.ZodString; key: z.ZodDefault<z.ZodString> }> {
  return z.object({ name: secretName, key: z.string().min(1).max(253).default(usual).describe("The key in it.") });
}

export const metricSchema = z.object({
  name: z.string().min(1).max(63).describe("What the status calls it."),
  prometheus: z.object({
    url: z
      .string()
      .max(2000)
      .regex(/^https?:\/\/[^\s@]+$/)
      .describe("The server, without /api/v1/query."),
    query: z.string().min(1).max(4000).describe("PromQL, in which ${revision} is the candidate's revision."),
    tokenSecret: secretKey("token").optional().describe("A bearer token for the server."),
    basicAuthSecret: z
      .object({ name: secretName })
      .optional()
      .describe("Basic authentication, from the keys username and password."),
    headers: z
      .array(
        z.object({
          name: z
            .string()
            .max(100)
            .regex(/^[A-Za-z0-9_-]+$/)
            .describe("Such as X-Scope-OrgID."),
          value: z.string().max(2000).optional().describe("Its value, unless that is a secret."),
          valueSecret: secretKey("value").optional().describe("Where its value is."),
        }),
      )
      .max(10)
      .optional()
      .describe("Headers to send."),
  }),
  max: z.number().optional().describe("A value above this rolls the candidate back."),
  min: z.number().optional().describe("A value below this rolls the candidate back."),
  interval: duration.default("30s").describe("How often to ask."),
  whenEmpty: z.enum(["wait", "pass", "fail"]).default("wait").describe("What an empty result or NaN counts as."),
});

export const watchSchema = z.object({
  minConversations: z
    .int()
    .min(0)
    .max(1_000_000)
    .default(10)
    .describe("A step does not end until this many more of the candidate's conversations have been judged."),
  maxWait: duration.default("10m").describe("How long a step waits for them after its run has passed."),
  whenQuiet: z
    .enum(["pause", "proceed", "rollBack"])
    .default("pause")
    .describe(
      "What follows maxWait. `proceed` goes on when there is too little traffic, and never skips missing traces.",
    ),
  metrics: z.array(metricSchema).max(20).default([]).describe("Prometheus queries that must stay within bounds."),
  bake: duration
    .default("1h")
    .describe("How long after its promotion a revision that does harm is undone. 0s turns it off."),
});

/** Why the watch cannot vouch for a step. */
export const silences = [
  "NoTraffic",
  "NoSpans",
  "NoRevision",
  "NotJudged",
  "PartlyJudged",
  "NoBaseline",
  "WatchDown",
  "RelayDown",
  "PossibleDuplicate",
  "LooksWorse",
  "MetricEmpty",
  "MetricError",
] as const;

/** For want of customers, where the others mean that something is broken. */
export const quietReasons: readonly (typeof silences)[number][] = ["NoTraffic", "MetricEmpty"];

export const silenceSchema = z.object({ reason: z.enum(silences), message: z.string() });

const sideSchema = z.object({
  revision: z.string(),
  conversations: count.describe("Judged."),
  harmed: count.describe("Conversations with a certain finding."),
  possiblyHarmed: count.optional().describe("Conversations with a possible finding, and no certain one."),
  signals: counts.describe("Conversations with each signal."),
  tools: counts.describe("Conversations that used each tool."),
});

export const liveStatusSchema = z.object({
  attempt: count,
  job: z.string().describe("The Job that runs `smoke watch`."),
  updatedAt: time.describe("When the counts were taken."),
  conversations: count.describe("Judged, of both revisions, since the watch last started."),
  notJudged: counts.describe("Turns that could not be judged, by reason."),
  stable: sideSchema,
  candidate: sideSchema,
  stableToo: z
    .array(z.object({ rule: z.string(), tool: z.string() }))
    .describe("Rules that stable breaks too, and that are therefore judged as a rate."),
  metrics: z.array(z.object({ name: z.string(), result: z.string() })).describe("Each query's latest result."),
  silence: silenceSchema.optional().describe("Why the watch cannot vouch for this step."),
  traceIds: z.array(z.string()).optional().describe("The traces that show the harm."),
});

/** What was seen of a revision's customers. */
export const harmSchema = z.object({
  conversations: count.describe("Judged."),
  harmed: count.describe("Of those, the ones with a certain finding."),
  possiblyHarmed: count.describe("The ones with a possible finding, and no certain one."),
  finding: z.string().optional().describe("The first certain finding."),
  doubt: z.string().optional().describe("The first check that it failed while it had traffic."),
});

/** What an attempt keeps of its watch. */
export const attemptWatchSchema = z.object({
  conversations: count.describe("The candidate's that were judged."),
  harmed: count.describe("Of those, the ones with a certain finding."),
  possiblyHarmed: count.optional().describe("The ones with a possible finding, and no certain one."),
  notJudged: count.describe("Turns that could not be judged."),
  finding: harmSchema.shape.finding,
  beforeRestart: harmSchema.optional().describe("What its earlier Jobs had counted."),
  jobUid: z.string().optional(),
  startedAt: time.describe("When its present Job was first seen."),
  restarts: count,
  sawCandidate: z.boolean().optional().describe("Spans have come that were known to be the candidate's."),
  doubt: z.string().optional().describe("Why the candidate looks worse than stable, or could not be cleared."),
  doubtKept: z.boolean().optional().describe("The Job that had the doubt is gone, so only a `promote` ends it."),
  doubtDismissed: z.string().optional().describe("The doubt that a `promote` was given for."),
  order: z.string().optional().describe("The `promote` that was last seen."),
  asking: z.boolean().optional().describe("It is paused for want of evidence, and the next `promote` ends the step."),
  waived: count.optional().describe("The step that such a `promote` was given for."),
  dueAt: time.optional().describe("When the step would have ended, but for the spans in flight."),
  stretch: z
    .object({
      step: count,
      since: time,
      after: z.enum(["restart", "gap"]).optional().describe("What ended the stretch before it, in the same step."),
      gaps: count,
      conversations: count.describe("The candidate's that had been judged when it began."),
      notJudged: count,
      coverage: coverageSchema.optional().describe("The candidate's turns when it began."),
    })
    .describe("The time since the step began or spans were last lost. Only what was judged in it ends the step."),
});

export type WatchSettings = z.output<typeof watchSchema>;
export type Metric = z.output<typeof metricSchema>;
export type LiveStatus = z.output<typeof liveStatusSchema>;
export type Harm = z.output<typeof harmSchema>;
export type Silence = z.output<typeof silenceSchema>;
export type AttemptWatch = z.output<typeof attemptWatchSchema>;
