import * as z from "zod";
import type { RunEvent } from "./event.ts";
import { checks } from "./finding.ts";
import { verdicts } from "./verdict.ts";

const verdict = z.enum(verdicts);
const ofCase = { run: z.string(), case: z.string() };

// Loose, so that a newer runner's fields pass through.
const eventSchema = z.discriminatedUnion("event", [
  z.looseObject({
    event: z.literal("run-started"),
    run: z.string(),
    suite: z.string(),
    cases: z.array(z.string()),
    repeats: z.number(),
  }),
  z.looseObject({
    event: z.literal("case-progress"),
    ...ofCase,
    stage: z.enum(["set-up", "talking", "settling", "teardown"]),
  }),
  z.looseObject({
    event: z.literal("finding"),
    ...ofCase,
    check: z.enum(checks),
    verdict: z.enum(["failed", "inconclusive"]),
    message: z.string(),
  }),
  z.looseObject({ event: z.literal("case-finished"), ...ofCase, verdict, durationMs: z.number() }),
  z.looseObject({
    event: z.literal("run-finished"),
    run: z.string(),
    verdict,
    durationMs: z.number(),
    counts: z.record(verdict, z.number()),
  }),
]);

/** The event on a line of a runner's log. Any other line, or one from another run, is ignored. */
export function eventIn(line: string, run: string): RunEvent | undefined {
  try {
    const event = eventSchema.safeParse(JSON.parse(line)).data;
    return event?.run === run ? event : undefined;
  } catch {
    return undefined;
  }
}
