import * as z from "zod";
import { signalNames } from "../live.ts";
import { liveLedgerSchema } from "./ledger.ts";
import { name, positiveDuration } from "./values.ts";

export const liveSchema = z.strictObject({
  conversation: name
    .optional()
    .describe("The span attribute that holds the conversation's id, where it is none of the usual ones."),
  user: name.optional().describe("The span attribute that holds the user's id, where it is not user.id or enduser.id."),
  window: positiveDuration
    .optional()
    .describe("How long an action is remembered, to find its duplicate. By default 30m."),
  signals: z
    .strictObject(
      Object.fromEntries(
        signalNames.map((signal) => [signal, z.boolean().optional().describe("Turns one on or off.")]),
      ),
    )
    .optional()
    .describe(
      "Which signals can roll back. By default errors, toolErrors, argumentErrors, overLimit, repeats and toolUse do.",
    ),
  ledgers: z
    .record(name, liveLedgerSchema)
    .optional()
    .describe("Ledgers of all customers' records since `${since}`, which a watch reads every `interval`."),
});

export const defaultWindowMs = 30 * 60_000;
