import * as z from "zod";
import { verdicts } from "../verdict.ts";
import { stepSchema, targetPortSchema } from "./spec.ts";
import { alarmSchema, bakeSchema, keptRecordSchema, servingWatchSchema } from "./stable.ts";
import { attemptWatchSchema, harmSchema, liveStatusSchema } from "./watch.ts";

export const phases = ["Healthy", "Progressing", "Paused", "RollingBack", "RolledBack", "Degraded"] as const;
export type Phase = (typeof phases)[number];

/** Each step goes from `sizing` to `waiting`. Step 0, the run before any traffic, has no traffic to shift. */
export const stages = [
  "sizing",
  "shifting",
  "propagating",
  "testing",
  "waiting",
  "promoting",
  "switching",
  "resetting",
  "rolling-back",
  "done",
] as const;
export type Stage = (typeof stages)[number];

export const maxFindings = 20;
export const maxMessageLength = 1000;

/** An instant in RFC 3339. */
const time = z.string();
const count = z.int().min(0);
const verdict = z.enum(verdicts);
const clockRestarted = z.boolean().optional().describe("The deadline has begun again once, as after an outage.");

export const caseFindingSchema = z.object({
  case: z.string(),
  check: z.string(),
  verdict: z.enum(["failed", "inconclusive"]),
  message: z.string(),
});

export const purposeSchema = z.enum(["step", "diagnosis", "request", "schedule", "restart"]);
const reruns = count.optional().describe("Runs in a row that the relay or an eviction has spoilt.");

const runSchema = z.object({
  job: z.string().describe("The Job's name, which is also the run's id."),
  jobUid: z.string(),
  purpose: purposeSchema,
  revision: z.string(),
  attempt: count,
  step: count,
  startedAt: time,
  clockRestarted,
  stuckSince: time.optional().describe("When its pod was first seen unable to start."),
  finishedAt: time.optional(),
  verdict: verdict.optional(),
});

export const failureSchema = z.object({
  /**
   * CaseFailed, CaseInconclusive, JobFailed, JobEvicted, SuiteInvalid, PodsNotReady, RouteNotReady, InvalidSpec, Aborted,
   * Superseded, and with `spec.watch` LiveFinding, LiveRegression, MetricFailed, WatchQuiet.
   */
  reason: z.string(),
  verdict: z.enum(["failed", "inconclusive"]),
  message: z.string(),
  findings: z.array(caseFindingSchema),
});

const images = z.array(z.string()).optional().describe("The images of the revision's containers.");

const bypassSchema = z.object({
  by: z
    .enum(["undo", "rollbackWindow", "force", "outage"])
    .describe("`outage`: superseded while it alone had ready pods."),
  reason: z.string().optional().describe("Why it was forced, or the finding for which the controller began this undo."),
});

const formerStableSchema = z.object({
  revision: z.string(),
  targetPort: targetPortSchema.optional(),
  images,
  suite: z.string().optional().describe("The hash of the suite that it was released with."),
  undone: z.boolean().optional().describe("An undo took it down, so it comes back untested only if an order names it."),
  stoodIn: z.boolean().optional().describe("It never passed its steps, so the same holds."),
});

const attemptSchema = z.object({
  number: count,
  revision: z.string(),
  release: z.string().optional(),
  images,
  replaces: z.string().optional().describe("The revision that was stable when it began."),
  changes: z.array(z.string()).optional().describe("What differs from that revision, with no variable's value."),
  bypass: bypassSchema.optional().describe("Why it takes no more steps and no more runs."),
  route: z.string().optional(),
  targetPort: targetPortSchema.optional().describe("Frozen before the first run."),
  suite: z.string().describe("The hash of the suite as it was frozen."),
  excludeTags: z.array(z.string()),
  steps: z.array(stepSchema).describe("Frozen when the attempt began. A first revision has none."),
  step: count.describe("0 is the run before any traffic; 1 is the first of `steps`."),
  stage: z.enum(stages),
  since: time.describe("When the stage began."),
  clockRestarted,
  startedAt: time,
  finishedAt: time.optional(),
  retries: count.describe("Inconclusive attempts that led straight to this one."),
  runs: z.array(runSchema).describe("The runs of its steps. A step may have several."),
  watch: attemptWatchSchema.optional().describe("What `spec.watch` saw of it."),
  live: liveStatusSchema.optional().describe("`status.live` as it stood when the next attempt began, without tools."),
  served: harmSchema.optional().describe("What was seen of its revision after the promotion."),
  undone: z
    .object({ attempt: count, at: time, reason: z.string().optional() })
    .optional()
    .describe("The undo that took its revision down. It has a reason if the controller began it."),
  rerunId: z.string().optional().describe("The latest `retry` that had a step run again."),
  tookOver: z.boolean().optional().describe("It was given all the traffic because stable had no ready pod."),
  switchedAt: time.optional().describe("When the stable Service came to list only its pods."),
  outcome: z.enum(["Promoted", "RolledBack", "Superseded"]).optional(),
  setback: failureSchema.optional().describe("A run that did not pass, and has not rolled it back."),
  failure: failureSchema.optional(),
  diagnosis: z
    .object({ fault: z.enum(["version", "environment", "unknown"]), message: z.string(), job: z.string().optional() })
    .optional(),
});

const conditionSchema = z.object({
  type: z.string(),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string(),
  message: z.string(),
  lastTransitionTime: time,
  observedGeneration: count.optional(),
});

const requestSchema = z.object({
  id: z.string(),
  job: z.string().optional(),
  revision: z.string().optional(),
  verdict: verdict.optional().describe("Set once the run is over, or was refused."),
  reason: z.string().optional(),
  message: z.string().optional(),
  findings: z.array(caseFindingSchema).optional(),
});

const drainingSchema = z.object({
  revision: z.string(),
  until: time,
  pinned: z.boolean().optional().describe("Requests with its stamp still reach it."),
});

const answerSchema = z.object({
  id: z.string(),
  attempt: count.optional().describe("The attempt that carries it out."),
  refused: z.string().optional().describe("Why nothing was done."),
});

const restartSchema = z.object({
  revision: z.string(),
  at: time,
  trial: z.string().optional().describe("The copy of the revision, with one new pod, that has yet to pass the suite."),
  job: z.string().optional(),
  reruns,
  reason: z.string().optional().describe("Why it was not tested, in the words of whoever did it."),
  failure: failureSchema.optional().describe("Why the old pods stay."),
  finishedAt: time.optional(),
});

const stableRunSchema = z.object({
  job: z.string().optional(),
  purpose: purposeSchema,
  at: time,
  verdict,
  message: z.string().optional(),
  reruns,
});

export const statusSchema = z.object({
  phase: z.enum(phases).default("Progressing"),
  message: z.string().default(""),
  observedGeneration: count.default(0),
  stableRevision: z.string().default(""),
  stableTargetPort: targetPortSchema.optional().describe("The port that stable passed its runs on."),
  stableImages: images,
  stableSuite: z.string().optional().describe("The hash of the suite that stable was released with."),
  stableRun: stableRunSchema.optional().describe("The latest run of stable since its promotion."),
  bake: bakeSchema.optional().describe("While stable is undone if it does harm."),
  alarm: alarmSchema.optional().describe("While stable is failing."),
  recoveredAt: time.optional().describe("When the last alarm ended."),
  watch: servingWatchSchema.optional().describe("The watch over the serving revision."),
  record: keptRecordSchema.optional().describe("Stable's record: about the last 10,000 conversations."),
  stableStoodIn: z.boolean().optional().describe("It took a dead stable's place without passing its steps."),
  formerStable: z.array(formerStableSchema).optional().describe("What can be brought back, newest first."),
  restart: restartSchema.optional().describe("The latest `smoke rollout restart`."),
  candidateRevision: z.string().default(""),
  desiredRevision: z.string().default("").describe("What the template and its ConfigMaps last came to."),
  failedRevision: z.string().default("").describe("Not tried again until the revision changes or is retried."),
  release: z.string().optional().describe("The smokegate.dev/release annotation, as last seen."),
  weight: count.default(0),
  step: count.default(0),
  replicas: count.default(0),
  readyReplicas: count.default(0),
  selector: z.string().default(""),
  conditions: z.array(conditionSchema).default([]),
  runCount: count.default(0).describe("Jobs so far. It never resets."),
  run: runSchema.optional().describe("The one Job that may be running."),
  request: requestSchema.optional().describe("The answer to the latest `smoke run --rollout`."),
  order: answerSchema.optional().describe("The answer to the latest undo, forced promotion or restart."),
  live: liveStatusSchema.optional().describe("Customers' conversations during the latest attempt, if it was watched."),
  pending: z.object({ inputs: z.string(), since: time }).optional().describe("A change that is being debounced."),
  draining: z.array(drainingSchema).default([]),
  routed: z.boolean().optional().describe("A gateway has accepted its route, now or before."),
  history: z.array(attemptSchema).default([]).describe("Attempts, newest first. The first may be under way."),
  earlierHarm: z
    .array(harmSchema.extend({ revision: z.string() }))
    .optional()
    .describe("By revision, what was seen in attempts that had traffic and have left the history."),
});

export type RolloutStatus = z.output<typeof statusSchema>;
export type Attempt = z.output<typeof attemptSchema>;
export type Bypass = z.output<typeof bypassSchema>;
export type FormerStable = z.output<typeof formerStableSchema>;
export type Run = z.output<typeof runSchema>;
export type Failure = z.output<typeof failureSchema>;
export type CaseFinding = z.output<typeof caseFindingSchema>;
export type Condition = z.output<typeof conditionSchema>;

/** The attempt that is under way, which includes one that is being rolled back. */
export function activeAttempt(status: RolloutStatus): Attempt | undefined {
  const latest = status.history[0];
  return latest?.stage === "done" ? undefined : latest;
}

/** The candidate's share at a step. */
export function weightAt(attempt: Attempt, step: number): number {
  return attempt.steps[step - 1]?.weight ?? 0;
}

/** The Jobs that the status still names. */
export function jobsIn({ request, stableRun, restart, history }: RolloutStatus): Set<string> {
  const ofAttempts = history.flatMap(({ diagnosis, runs }) => [diagnosis?.job, ...runs.map(({ job }) => job)]);
  return new Set([request?.job, stableRun?.job, restart?.job, ...ofAttempts].filter((job) => job !== undefined));
}
