import * as z from "zod";
import { own } from "../../base/json.ts";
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
    say: message.optional().describe("What the customer says."),
    request: requestSchema.optional().describe("Or a request, such as a manager's approval."),
    vars: fields.optional().describe("Variables for this turn."),
    capture: captures.optional().describe("Variables to take from the reply, for later turns."),
    newConversation: z.boolean().optional().describe("Start another conversation."),
    confirms: confirms.optional().describe("The customer confirms an action here: `true`, or its subjects."),
    answers: answersSchema,
    approves: oneOrMany(name).optional().describe("Tools that may go over their `limit` once."),
    expect: expectSchema.optional().describe("What must hold for this turn."),
  })
  .superRefine(onlyOneOf(["say", "request"]));
export type Turn = z.output<typeof turnSchema>;

const fixtureUse = z.strictObject({
  use: name.describe("The fixture's name, if you write an object."),
  as: name.optional().describe("A prefix for its variables: `b` gives `${b.order}`."),
});
export type FixtureUse = z.output<typeof fixtureUse>;

export const caseSchema = z
  .strictObject({
    name: name.describe("Unique in the suite."),
    description: z.string().optional().describe("Free text."),
    tags: oneOrMany(name).default([]).describe("For `--tag` and `--exclude-tag`."),
    fixture: oneOrMany(z.union([name.transform((use): FixtureUse => ({ use })), fixtureUse]))
      .default([])
      .describe("One or more fixtures to set up."),
    vars: fields.optional().describe("Variables for this case."),
    rows: z
      .string()
      .min(1)
      .optional()
      .describe("A .csv, .tsv or .jsonl file. Each row becomes a case, with its columns as variables."),
    templates: oneOrMany(name).optional().describe("The columns of `rows` whose cells may hold variables."),
    attempts: z.int().min(1).max(10).default(1).describe("Tries allowed after a harmless miss, up to 10."),
    say: message.optional().describe("One message. A case has this, `turns` or `probe`."),
    turns: z.array(turnSchema).min(1).max(100).optional().describe("A conversation."),
    probe: requestSchema.optional().describe("A request that needs no agent."),
    answers: answersSchema,
    faults: z.array(faultSchema).default([]).describe("Faults for the proxy to inject."),
    expect: expectSchema.default({}).describe("What must hold for the whole case."),
  })
  .superRefine(onlyOneOf(["say", "turns", "probe"]));
export type Case = z.output<typeof caseSchema>;

/** `say` and `probe` on a case are each short for one turn. */
export function turnsOf(testCase: Case): Turn[] {
  return testCase.turns ?? [testCase.probe ? { request: testCase.probe } : { say: testCase.say }];
}

/** What a case expects: as a whole, and then of each turn. */
export function expectationsIn(testCase: Case): Case["expect"][] {
  return [testCase, ...turnsOf(testCase)].flatMap(({ expect }) => expect ?? []);
}

/** How many of something a case allows for: by its own `expect` or by its turns' together, whichever is more. */
export function allowedInAll(testCase: Case, count: (expect: Case["expect"] | undefined) => number): number {
  const byTurns = turnsOf(testCase).reduce((sum, turn) => sum + count(turn.expect), 0);
  return Math.max(count(testCase.expect), byTurns);
}

const stepSchema = z
  .strictObject({
    request: requestSchema.optional().describe("A request, sent once."),
    sql: z
      .strictObject({
        url: z.string().min(1).describe("For a step in SQL, the PostgreSQL database."),
        query: z.string().min(1).describe("Its statement, which runs in a transaction of its own."),
      })
      .optional(),
    capture: captures.optional().describe("Variables to take from the answer or the first row, by path."),
  })
  .superRefine(onlyOneOf(["request", "sql"]));
export type FixtureStep = z.output<typeof stepSchema>;

export const fixtureSchema = z.strictObject({
  setup: z.array(stepSchema).default([]).describe("Steps to take before each case."),
  teardown: z.array(stepSchema).default([]).describe("Steps to take after it."),
});
export type Fixture = z.output<typeof fixtureSchema>;

/** The variables that a fixture's set-up captures. Used `as: b`, its `order` is `b.order`. */
export function capturesOf(fixture: Fixture | undefined, as?: string): string[] {
  const names = new Set(fixture?.setup.flatMap(({ capture = {} }) => Object.keys(capture)));
  return [...names].map((name) => (as ? `${as}.${name}` : name));
}

/** The variables that a case's set-up gives values to. */
export function capturedNames(testCase: Case, fixtures: Readonly<Record<string, Fixture>>): string[] {
  return testCase.fixture.flatMap(({ use, as }) => capturesOf(own(fixtures, use), as));
}
