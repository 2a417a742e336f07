import * as z from "zod";
import { fields, jsonPath, jsonSchema, name, oneOrMany, positiveDuration } from "./values.ts";

const amount = z.union([z.number().min(0), z.string().regex(/^(0|[1-9]\d*)(\.\d+)?$/, "expected an amount")]);

export const toolSchema = z.strictObject({
  critical: z.boolean().optional(),
  sideEffect: z.boolean().optional(),
  subject: jsonPath.optional(),
  ledger: name.optional(),
  arguments: jsonSchema.optional(),
  result: jsonSchema.optional(),
  after: oneOrMany(name).optional(),
  needsConfirmation: z.boolean().optional(),
  reconcileWith: name.optional(),
  limit: z
    .strictObject({ amount: jsonPath, perCall: amount.optional(), perConversation: amount.optional() })
    .refine((limit) => (limit.perCall ?? limit.perConversation) !== undefined, "needs perCall or perConversation")
    .optional(),
  noEffectWhen: oneOrMany(fields.refine((when) => Object.keys(when).length > 0, "needs at least one field"))
    .optional()
    .describe("Fields of a result which show that the call did not act, or a list of such. `error` is its error text."),
  idempotent: z
    .boolean()
    .optional()
    .describe("A second call with equal arguments has no second effect. The ledger must still show one record."),
  /** How long the agent waits for this tool. Only `smoke audit` reads it. */
  timeout: positiveDuration.optional(),
});
export type ToolRule = z.output<typeof toolSchema>;
export type ToolRules = Readonly<Record<string, ToolRule>>;
