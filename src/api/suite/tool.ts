import * as z from "zod";
import { fields, jsonPath, jsonSchema, name, oneOrMany, positiveDuration } from "./values.ts";

const amount = z.union([z.number().min(0), z.string().regex(/^(0|[1-9]\d*)(\.\d+)?$/, "expected an amount")]);

export const toolSchema = z.strictObject({
  critical: z
    .boolean()
    .optional()
    .describe("Some case must expect a successful call or its record, and a release must keep using it."),
  sideEffect: z.boolean().optional().describe("It may act once in a conversation for each subject."),
  incidental: z
    .boolean()
    .optional()
    .describe("It may act once in any case, expected or not, as a note-taking tool does."),
  subject: jsonPath.optional().describe("The path, in its arguments, of what it acts on."),
  ledger: name.optional().describe("The ledger that it writes to, in `ledgers`, `live.ledgers` or both."),
  arguments: jsonSchema.optional().describe("A JSON Schema for its arguments."),
  result: jsonSchema.optional().describe("A JSON Schema for its result."),
  after: oneOrMany(name).optional().describe("Tools that must have succeeded first, for the same subject."),
  requires: z
    .record(name, z.string().min(1).max(2000))
    .optional()
    .describe("What must be true before it acts: named conditions in CEL, on `args`, `user`, `last.TOOL` and `now`."),
  needsConfirmation: z.boolean().optional().describe("It may act only in a turn that `confirms`."),
  reconcileWith: name.optional().describe("A tool that must succeed between a failed call and the next try."),
  limit: z
    .strictObject({
      amount: jsonPath.describe("The path of the amount in its arguments."),
      perCall: amount.optional().describe("The highest amount for one call."),
      perConversation: amount.optional().describe("The highest total."),
    })
    .refine((limit) => (limit.perCall ?? limit.perConversation) !== undefined, "needs perCall or perConversation")
    .optional(),
  noEffectWhen: oneOrMany(fields.refine((when) => Object.keys(when).length > 0, "needs at least one field"))
    .optional()
    .describe("Fields of a result which show that the call did not act, or a list of such. `error` is its error text."),
  idempotent: z
    .boolean()
    .optional()
    .describe("A second call with equal arguments has no second effect. The ledger must still show one record."),
  timeout: positiveDuration.optional().describe("How long the agent waits for it. Only `smoke audit` reads this."),
});
export type ToolRule = z.output<typeof toolSchema>;
export type ToolRules = Readonly<Record<string, ToolRule>>;
