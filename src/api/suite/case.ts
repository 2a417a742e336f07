import * as z from "zod";
import { expectSchema } from "./expect.ts";
import { requestSchema } from "./request.ts";
import { captures, fields, name, oneOrMany, onlyOneOf } from "./values.ts";
import { faultSchema } from "./wire.ts";

/** Text, or for a protocol whose turns are structured, such as MCP, an object. */
const message = z.union([z.string(), fields]);

const confirms = z.union([z.boolean(), oneOrMany(z.union([z.string(), z.number().transform(String)]))]);

const answerSchema = z.strictObject({
  when: z.string().min(1).max(2000).describe("A regular expression that the agent's reply must match."),
  say: message.describe("What to say then, as one more turn."),
  confirms: confirms.optional().describe("As on a turn. By default, whatever the turn before confirmed."),
});
export type Answer = z.output<typeof answerSchema>;

export const answersSchema = z
  .array(answerSchema)
  .max(100)
  .optional()
  .describe("Answers to the agent's questions. Each is sent once at most, and never after the agent has acted.");

const turnSchema = z
  .strictObject({
    say: message.optional(),
    request: requestSchema.optional(),
    vars: fields.optional(),
    capture: captures.optional(),
    newConversation: z.boolean().optional(),
    confirms: confirms.optional(),
    answers: answersSchema,
    approves: oneOrMany(name).optional(),
    expect: expectSchema.optional(),
  })
  .superRefine(onlyOneOf(["say", "request"]));
export type Turn = z.output<typeof turnSchema>;

const fixtureUse = z.strictObject({ use: name, as: name.optional() });
export type FixtureUse = z.output<typeof fixtureUse>;

export const caseSchema = z
  .strictObject({
    name,
    description: z.string().optional(),
    tags: oneOrMany(name).default([]),
    fixture: oneOrMany(z.union([name.transform((use): FixtureUse => ({ use })), fixtureUse])).default([]),
    vars: fields.optional(),
    rows: z
      .string()
      .min(1)
      .optional()
      .describe("A .csv, .tsv or .jsonl file. Each row becomes a case, with its columns as variables."),
    attempts: z.int().min(1).max(10).default(1),
    say: message.optional(),
    turns: z.array(turnSchema).min(1).max(100).optional(),
    probe: requestSchema.optional(),
    answers: answersSchema,
    faults: z.array(faultSchema).default([]),
    expect: expectSchema.default({}),
  })
  .superRefine(onlyOneOf(["say", "turns", "probe"]));
export type Case = z.output<typeof caseSchema>;

/** `say` and `probe` on a case are each short for one turn. */
export function turnsOf(testCase: Case): Turn[] {
  return testCase.turns ?? [testCase.probe ? { request: testCase.probe } : { say: testCase.say }];
}

/** How many of something a case allows for: by its own `expect` or by its turns' together, whichever is more. */
export function allowedInAll(testCase: Case, count: (expect: Case["expect"] | undefined) => number): number {
  const byTurns = turnsOf(testCase).reduce((sum, turn) => sum + count(turn.expect), 0);
  return Math.max(count(testCase.expect), byTurns);
}

const stepSchema = z
  .strictObject({
    request: requestSchema.optional(),
    sql: z.strictObject({ url: z.string().min(1), query: z.string().min(1) }).optional(),
    capture: captures.optional(),
  })
  .superRefine(onlyOneOf(["request", "sql"]));
export type FixtureStep = z.output<typeof stepSchema>;

export const fixtureSchema = z.strictObject({
  setup: z.array(stepSchema).default([]),
  teardown: z.array(stepSchema).default([]),
});
export type Fixture = z.output<typeof fixtureSchema>;
