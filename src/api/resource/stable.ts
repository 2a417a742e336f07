// The parts of the status that look after the serving revision. They hold counts, tool names and trace ids.
import * as z from "zod";
import { recordSchema } from "../live.ts";
import { ruleHashesSchema } from "../record.ts";
import { silenceSchema } from "./watch.ts";

const time = z.string();
const count = z.int().min(0);
const rateSchema = z.object({ turns: count, events: count });
const trendSchema = rateSchema.extend({ usual: rateSchema.describe("What the record had when it began.") });

export const bakeSchema = z.object({
  attempt: count.describe("The attempt that promoted stable."),
  replaces: z.string().describe("The revision that an undo would bring back."),
  since: time,
  until: time,
  excused: z.array(z.string()).describe("Tools and signals of which that revision is not known to be innocent."),
  isNew: z.boolean().optional().describe("Nothing has been read since the promotion was written."),
  failure: z.string().optional().describe("Why stable is about to be undone."),
});

const causeSchema = z.object({
  key: z.string().describe("`run`, or the signal or kind of finding, as the record names it."),
  reason: z.enum(["RunFailed", "LiveFinding", "LiveRegression"]),
  message: z.string(),
  calm: trendSchema
    .extend({ since: time, needed: count })
    .optional()
    .describe("The latest turns. It ends when `needed` of them are as usual."),
});

export const alarmSchema = z.object({ since: time, causes: z.array(causeSchema) });

export const keptRecordSchema = z.object({
  rules: ruleHashesSchema.describe("A hash of the rules that each tool and signal was counted under."),
  parts: z
    .array(recordSchema.extend({ revision: z.string().optional() }))
    .describe("Newest first. The record is their sum."),
});

const periodSchema = z.object({
  until: time,
  conversations: count,
  harmed: count,
  possiblyHarmed: count,
  errors: count,
});

export const servingWatchSchema = z.object({
  job: z.string().describe("The Job that runs `smoke watch`."),
  revisions: z.array(z.string()).describe("Those that it judges: stable when it was made, and perhaps a candidate."),
  suite: z.string(),
  since: time.describe("When it was first wanted."),
  uid: z.string().optional().describe("The Job that is being read, which for a while is the one before."),
  readSince: time.optional(),
  countedAt: time.optional().describe("When that Job's counts were last taken into the status."),
  counted: z.record(z.string(), recordSchema).optional().describe("What they stood at, by revision."),
  trends: z.record(z.string(), trendSchema).optional().describe("Rates that have left the record, though not clearly."),
  periods: z.array(periodSchema).optional().describe("Stable's conversations over the last day, oldest first."),
  downSince: time.optional(),
  silence: silenceSchema
    .optional()
    .describe("What has been down for a minute or more: the watch, the relay or a live ledger."),
});

export type Rate = z.output<typeof rateSchema>;
export type Trend = z.output<typeof trendSchema>;
export type AlarmCause = z.output<typeof causeSchema>;
export type Period = z.output<typeof periodSchema>;
export type KeptRecord = z.output<typeof keptRecordSchema>;
export type ServingWatch = z.output<typeof servingWatchSchema>;
