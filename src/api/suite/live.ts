import * as z from "zod";
import { signalNames } from "../live.ts";
import { name } from "./values.ts";

export const liveSchema = z.strictObject({
  conversation: name
    .optional()
    .describe("The span attribute that holds the conversation's id, where it is none of the usual ones."),
  signals: z
    .strictObject(
      Object.fromEntries(
        signalNames.map((signal) => [signal, z.boolean().optional().describe("Turns one on or off.")]),
      ),
    )
    .optional()
    .describe("Which signals can roll back. By default errors, toolErrors and argumentErrors do."),
});
