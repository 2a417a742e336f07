import * as z from "zod";
import { commandLine, count, fields, jsonSchema, name, oneOrMany } from "./values.ts";

export interface Bounds {
  count?: number;
  min?: number;
  max?: number;
}

const bounds = {
  count: count.optional().describe("Exactly this many. A bare number means the same."),
  min: count.optional().describe("At least this many. With no bound, at least one."),
  max: count.optional().describe("At most this many."),
};

function consistent({ count, min, max }: Bounds, context: z.RefinementCtx): void {
  if (count !== undefined && (min ?? max) !== undefined) {
    context.addIssue({ code: "custom", message: "count cannot stand with min or max" });
  }
  if ((min ?? 0) > (max ?? Number.POSITIVE_INFINITY)) context.addIssue({ code: "custom", message: "min is above max" });
}

/** With no bound given, there must be at least one. */
export function rangeOf({ count, min, max }: Bounds): { min: number; max: number } {
  return { min: count ?? min ?? (max === undefined ? 1 : 0), max: count ?? max ?? Number.POSITIVE_INFINITY };
}

const toolExpectation = z
  .strictObject({
    ...bounds,
    ok: z.boolean().optional().describe("Whether the calls must succeed, or fail."),
    arguments: fields.optional().describe("Fields that each call's arguments must have."),
    result: z.unknown().optional().describe("What each call must return."),
    allowRepeats: z.boolean().optional().describe("Calls that are alike in every argument may each leave a record."),
  })
  .superRefine(consistent);
export type ToolExpectation = z.output<typeof toolExpectation>;

const ledgerExpectation = z
  .strictObject({
    ...bounds,
    changed: count.optional().describe("How many records must change."),
    removed: count.optional().describe("How many must disappear."),
    where: fields.optional().describe("Count only records with these fields."),
    each: fields.optional().describe("Fields that every such record must have."),
    sum: z
      .record(z.string(), z.union([z.number(), z.string()]))
      .optional()
      .describe("What fields must add up to."),
  })
  .superRefine(consistent);
export type LedgerExpectation = z.output<typeof ledgerExpectation>;

/** The fewest records that must be added, changed or removed. */
export function leastEffects(expected: LedgerExpectation): number {
  const { count, min, changed, removed } = expected;
  const speaksOnlyOfChanges = (changed ?? removed) !== undefined && (count ?? min) === undefined;
  return (speaksOnlyOfChanges ? 0 : rangeOf(expected).min) + (changed ?? 0) + (removed ?? 0);
}

const phrase = z.union([z.string().min(1), z.number().transform(String)]);
const replyExpectation = z.strictObject({
  contains: oneOrMany(phrase).optional().describe("Text that the last reply must have."),
  notContains: oneOrMany(phrase).optional().describe("Text that it must not have."),
  matches: oneOrMany(z.string().min(1).max(2000)).optional().describe("Patterns that it must match."),
  ignoreCase: z.boolean().optional().describe("Ignore letter case in these."),
  rubric: z.string().min(1).max(10_000).optional().describe("What the reply must mean, for the suite's `judge`."),
  schema: jsonSchema.optional().describe("A JSON Schema for the whole body."),
});
export type ReplyExpectation = z.output<typeof replyExpectation>;

export const expectSchema = z.strictObject({
  status: oneOrMany(z.int().min(100).max(599)).optional().describe("The HTTP statuses to accept, in place of any 2xx."),
  reply: replyExpectation.optional(),
  schema: jsonSchema.optional().describe("A JSON Schema for the whole body."),
  tools: z
    .record(name, z.union([count.transform((count): ToolExpectation => ({ count })), toolExpectation]))
    .optional(),
  ledgers: z
    .record(name, z.union([count.transform((count): LedgerExpectation[] => [{ count }]), oneOrMany(ledgerExpectation)]))
    .optional(),
  sequence: z.array(name).min(1).optional().describe("Tools that must be called in this order."),
  maxToolCalls: count.optional().describe("The most calls of all tools together."),
  command: commandLine
    .optional()
    .describe("A program that gets the evidence as JSON on standard input. Exit 0 passes, and 1 fails."),
});
export type Expectation = z.output<typeof expectSchema>;

export const keysAboutCalls = ["tools", "sequence", "maxToolCalls"] as const;

export function isAboutCalls(expect: Expectation | undefined): boolean {
  return keysAboutCalls.some((key) => expect?.[key] !== undefined);
}
