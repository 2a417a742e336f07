import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { UsageError } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { clip } from "../base/text.ts";
import { boundaries, checks, effects } from "./finding.ts";
import { thresholdNames } from "./gate-report.ts";
import { errorGroupSchema, type LiveReport, liveCountsSchema, liveFindingSchema, regressionSchema } from "./live.ts";
import type { Report } from "./report.ts";
import { verdicts } from "./verdict.ts";

// Every object is loose: a later version may add keys, and they survive being read and written again.

const text = z.string();
const count = z.int().min(0);
const ms = z.number().min(-1e15).max(1e15);
const verdict = z.enum(verdicts);
const span = { startMs: ms, endMs: ms };
const figure = z.number().nullable().default(null);

function list<T extends z.ZodType>(item: T): z.ZodDefault<z.ZodArray<T>> {
  return z.array(item).default(() => []);
}

const finding = z.looseObject({
  check: z.enum(checks),
  verdict: z.enum(["failed", "inconclusive"]),
  message: text,
  atMs: ms.optional(),
  callsAtMs: z.array(ms).optional(),
  boundary: z.enum(boundaries).optional(),
  effect: z.enum(effects).optional(),
});

const turn = z.looseObject({
  conversation: count,
  traceId: text,
  spanId: text,
  say: text.optional(),
  request: text.optional(),
  reply: text.optional(),
  status: count.optional(),
  error: text.optional(),
  ...span,
});

const wireRequest = z.looseObject({
  dependency: text,
  method: text,
  path: text,
  write: z.boolean(),
  fingerprint: text,
  idempotencyKey: text.optional(),
  startMs: ms,
  endMs: ms.optional(),
  status: count.optional(),
  fault: text.optional(),
});

const change = z.enum(["added", "changed", "removed"]);
const timeline = z.looseObject({
  turns: list(turn),
  toolCalls: list(z.looseObject({ name: text, ok: z.boolean(), error: text.optional(), turn: count, ...span })),
  wire: list(wireRequest),
  records: list(z.looseObject({ ledger: text, id: text, change, seenMs: ms, data: z.unknown().default(null) })),
});

const choices = list(z.looseObject({ expected: text.nullable(), called: text.nullable(), count }));
const score = z.looseObject({
  conversation: z.boolean(),
  tools: z
    .looseObject({
      choices,
      calls: count,
      unnecessary: count,
      rightArguments: count,
      wrongArguments: count,
      unrecordedArguments: count,
    })
    .optional(),
  latenciesMs: list(ms),
  cost: z.number().optional(),
  costProblem: text.optional(),
  judgeCost: z.number().optional(),
  watched: z.boolean(),
});

const usage = z.array(z.looseObject({ model: text.optional(), inputTokens: ms, outputTokens: ms }));
const caseResult = z.looseObject({
  name: text,
  verdict,
  durationMs: ms,
  traceIds: list(text),
  findings: list(finding),
  tags: list(text),
  repeat: count.optional(),
  attempts: count.default(1),
  flaky: z.boolean().optional(),
  earlierFindings: z.array(finding).optional(),
  stopped: z.boolean().optional(),
  firstBoundary: z.enum(boundaries).optional(),
  startedAt: text.optional(),
  timeline: timeline.prefault({}),
  traced: z.boolean().default(false),
  usage: usage.optional(),
  judgeUsage: usage.optional(),
  warnings: z.array(text).optional(),
  score: score.optional(),
});

const metrics = z.looseObject({
  taskSuccess: figure,
  toolCallAccuracy: figure,
  policyViolations: figure,
  p95Latency: figure,
  costPerConversation: figure,
  maxDrop: figure,
  duplicateWrites: figure,
  passHatK: list(z.number()),
  taskSuccessInterval: z.looseObject({ low: z.number(), high: z.number() }).nullable().default(null),
  toolSelectionAccuracy: figure,
  argumentCorrectness: figure,
  unnecessaryCallRate: figure,
  confusionMatrix: choices,
  runs: count.default(0),
  judgeCost: z.number().optional(),
});

const gate = z.looseObject({
  judgements: list(
    z.looseObject({
      name: z.enum([...thresholdNames, "duplicateWrites"]),
      verdict: z.enum([...verdicts, "not-judged"]),
      value: figure,
      limit: z.number(),
      bound: z.enum(["min", "max"]),
      message: text,
    }),
  ),
  problems: list(text),
  plan: z.looseObject({
    digest: text,
    cases: z.array(text),
    repeats: count,
    mode: z.enum(["live", "record", "replay"]),
    thresholds: z.partialRecord(z.enum(thresholdNames), z.number()),
  }),
  shard: z.looseObject({ index: count, count }).optional(),
  baseline: z.looseObject({ run: text, metrics }).optional(),
});

const reportSchema = z.looseObject({
  version: z.literal(1),
  run: text,
  suite: text,
  verdict,
  startedAt: text.default(""),
  durationMs: ms,
  target: text.optional(),
  revision: text.optional(),
  seed: z.number().optional(),
  rejudged: z.boolean().optional(),
  cases: z.array(caseResult),
  metrics: metrics.optional(),
  gate: gate.optional(),
});

const conversationFinding = liveFindingSchema
  .extend({ conversation: text, atMs: ms, callsAtMs: z.array(ms).optional() })
  .loose();
const { revisions, ...liveTotals } = liveCountsSchema.shape;
const liveReportSchema = z.looseObject({
  version: z.literal(1),
  command: z.enum(["scan", "watch"]),
  suite: text,
  verdict,
  startedAt: text,
  durationMs: ms,
  findings: list(conversationFinding),
  tolerated: list(conversationFinding),
  errorGroups: list(errorGroupSchema).optional(),
  regressions: list(regressionSchema),
  signals: revisions,
  ...liveTotals,
  timelines: list(z.looseObject({ conversation: text, startedAt: text, timeline })),
  notes: list(text),
});

/** Whether saved data claims to be the report of a scan or a watch. */
export function isLiveReport(data: unknown): boolean {
  return isObject(data) && data.cases === undefined && data.conversations !== undefined;
}

export function parseLiveReport(data: unknown, source: string): LiveReport {
  return parsed(liveReportSchema, data, source);
}

/** Checks a saved report, and fills in the keys that it may leave out. `source` names it in errors. */
export function parseReport(data: unknown, source: string): Report {
  if (isLiveReport(data)) throw new UsageError(`${source} is the report of a scan or a watch, and has no cases`);
  if (!isObject(data) || data.version === undefined || data.cases === undefined) {
    throw new UsageError(`${source} is not a report: expected an object with version and cases, as --json writes it`);
  }
  return parsed(reportSchema, data, source);
}

function parsed<T>(schema: z.ZodType<T>, data: unknown, source: string): T {
  if (isObject(data) && typeof data.version === "number" && data.version > 1) {
    throw new UsageError(`${source} is a version ${data.version} report; this smoke reads version 1`);
  }
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  const { issues } = result.error;
  const lines = issues.slice(0, 5).map(({ path, message }) => `  ${toDotPath(path)}: ${clip(message)}`);
  if (issues.length > 5) lines.push(`  and ${issues.length - 5} more`);
  throw new UsageError(`${source} is not a valid report:\n${lines.join("\n")}`);
}
