import * as z from "zod";
import { urlDecoded } from "../base/text.ts";
import type { Timeline } from "./evidence.ts";
import { checks } from "./finding.ts";
import { type Verdict, verdicts } from "./verdict.ts";

/** Each is yes or no for a conversation. The text completes "conversations with ...". */
export const signalMeanings = {
  errors: "a turn that ended in an error or a 5xx",
  toolErrors: "a failed call, or a result that breaks its schema",
  argumentErrors: "arguments that break their schema or were refused",
  corrections: "a refused or failed call followed by a different one",
  approvals: "a call that paused or was sent for approval",
  overLimit: "a call above its limit",
  repeats: "a second action on one subject, or several writes in one call",
  toolUse: "a call of a critical tool",
  proposedNotTaken: "a proposed call that never ran",
  slow: "a turn slower than nine in ten of stable's",
  costly: "a turn with more tokens than nine in ten of stable's",
} as const;
export type Signal = keyof typeof signalMeanings;
export const signalNames = Object.keys(signalMeanings) as Signal[];

/** Why a turn was not judged. The text completes "turns that ...". */
export const notJudgedMeanings = {
  incomplete: "never ended, or lacked some spans (see traces.missingParents)",
  malformed: "had spans that contradict each other, hide a call or pass a limit",
  unknownRevision: "did not show that they were stable's or the candidate's",
  notRecorded: "did not record a value that a rule needs",
  earlierTurnsUnseen: "lacked a call that must come first, which a turn before the warm-up may have made",
  dropped: "had to be dropped unfinished to stay within the memory limit",
} as const;
export type NotJudged = keyof typeof notJudgedMeanings;
export const notJudgedReasons = Object.keys(notJudgedMeanings) as NotJudged[];

export const liveRules = ["duplicate", "after", "reconcileWith", "requires", "undeclaredTools"] as const;

/**
 * What is counted and compared: a rule with a tool, such as `duplicate issue_refund`. `possible` before it takes in the
 * findings that are in doubt too. A rule may have a name, such as `writes` for several writes beneath one call.
 */
export function kindOf({ rule, tool, name }: Kind, isPossible = false): string {
  const named = name === undefined ? "" : `:${name.replace(/[\s%]/g, encodeURIComponent)}`;
  return `${isPossible ? "possible " : ""}${rule}${named} ${tool}`;
}

export function parseKind(key: string): (Kind & { isPossible: boolean }) | undefined {
  const [, possible, given, name, tool = ""] = /^(possible )?(\w+)(?::(\S+))? (.+)$/s.exec(key) ?? [];
  const rule = liveRules.find((one) => one === given);
  return rule && { rule, tool, ...(name && { name: urlDecoded(name) }), isPossible: possible !== undefined };
}

const count = z.int().min(0);
const counts = z.record(z.string(), count);

// From here to `liveEventSchema` there are only tool names, counts, times and trace ids, so all of it may go in a status.

const kindSchema = z.object({ rule: z.enum(liveRules), tool: z.string(), name: z.string().optional() });
export type Kind = z.output<typeof kindSchema>;

export const recordSchema = z.object({
  conversations: count.describe("Stable's, without those that a candidate had a hand in."),
  turns: count,
  counts: counts.describe("Those with each signal, each kind of finding and each tool."),
  uncounted: counts.optional().describe("For a tool or signal whose rules were edited, the turns from before that."),
});
export type StableRecord = z.output<typeof recordSchema>;

const revisionCountsSchema = z.object({
  revision: z.string(),
  role: z.enum(["stable", "candidate"]).optional(),
  /** Judged. One that met two revisions counts once for each. */
  conversations: count,
  turns: count,
  /** Conversations with a certain finding. */
  harmed: count,
  /** Conversations with a possible finding, and no certain one. */
  possiblyHarmed: count.optional(),
  /** Conversations with each signal. */
  signals: z.partialRecord(z.enum(signalNames), count),
  /** Conversations that used each tool. */
  tools: counts,
  /** Conversations with each kind of finding. */
  kinds: counts.optional(),
});
export type RevisionCounts = z.output<typeof revisionCountsSchema>;

/** Why a candidate that has not failed does not pass either. */
export const doubtSchema = z.object({
  reason: z.enum(["PossibleDuplicate", "LooksWorse", "NoBaseline", "PartlyJudged"]),
  message: z.string(),
  traceIds: z.array(z.string()),
});
export type Doubt = z.output<typeof doubtSchema>;

/** The turns that the verdict is about: the candidate's or, where no revisions were named, all. */
export const coverageSchema = z.object({
  turns: count,
  notJudged: count,
  /** The same, of the turns that show a side-effect tool. */
  sideEffectTurns: count,
  sideEffectsNotJudged: count,
});
export type Coverage = z.output<typeof coverageSchema>;

export const noCoverage: Coverage = { turns: 0, notJudged: 0, sideEffectTurns: 0, sideEffectsNotJudged: 0 };

/**
 * Says so if the turns that could not be judged are more than a trickle: `allowance`, and one in ten. Turns with a side
 * effect are also counted by themselves, since they may be few and are where the harm is.
 */
export function coverageProblem(now: Coverage, allowance: number, before = noCoverage): string | undefined {
  const isTooMany = (part: keyof Coverage, whole: keyof Coverage): boolean =>
    now[part] - before[part] > allowance + (now[whole] - before[whole]) / 10;
  if (isTooMany("notJudged", "turns")) return "more than 1 in 10 turns could not be judged";
  if (!isTooMany("sideEffectsNotJudged", "sideEffectTurns")) return undefined;
  return "more than 1 in 10 turns with a side effect could not be judged";
}

/** In the message of a doubt about a live ledger that gives no answer. */
export const unreadableLedger = "cannot be read";

export function countNotJudged(byReason: Record<string, number>): number {
  return Object.values(byReason).reduce((sum, turns) => sum + turns, 0);
}

export const liveCountsSchema = z.object({
  /** All that came, those of traces that are no turn too. */
  spans: count,
  /** Of turns whose revision cannot be told. */
  spansWithoutRevision: count,
  /** Judged. */
  conversations: count,
  /** Of those, the traces that have no conversation id, each of which is a conversation of its own. */
  withoutId: count,
  /** Turns, by reason. */
  notJudged: z.record(z.enum(notJudgedReasons), count),
  /** A turn whose spans have stopped coming is not judged here, though `notJudged` waits for it a while longer. */
  coverage: coverageSchema,
  /** Traces that are no turn, or are a suite's own. */
  leftOut: count,
  /** Conversations that were let go to stay within the limits. Their actions are still compared. */
  forgotten: count,
  /** Times that spans were lost before they could be read: a refused export, a broken connection or file. */
  gaps: count,
  /** In a watch, stable and then the candidate. */
  revisions: z.array(revisionCountsSchema),
  /** The kinds of certain finding in stable's record, which are therefore judged as a rate. */
  stableToo: z.array(kindSchema),
  record: recordSchema.optional(),
  doubts: z.array(doubtSchema).optional(),
});
export type LiveCounts = z.output<typeof liveCountsSchema>;

export const liveFindingSchema = z.object({
  ...kindSchema.shape,
  check: z.enum(checks),
  /** Failed if it is certain, and inconclusive if it is only possible. */
  verdict: z.enum(["failed", "inconclusive"]),
  revision: z.string(),
  message: z.string(),
  traceIds: z.array(z.string()),
});
export type LiveFinding = z.output<typeof liveFindingSchema>;

export const regressionSchema = z.object({
  /** A signal, or a rule that is judged as a rate. */
  signal: z.enum([...signalNames, ...liveRules]),
  /** With a rule, and with `toolUse`. */
  tool: z.string().optional(),
  message: z.string(),
  /** Some of the candidate's latest turns that had it. */
  traceIds: z.array(z.string()),
});
export type Regression = z.output<typeof regressionSchema>;

const progress = {
  at: z.iso.datetime(),
  /** Every turn that ended before this has been judged or counted as not judged, if its spans were exported in time. */
  judgedUntil: z.iso.datetime(),
  counts: liveCountsSchema,
};

/** One line of `smoke watch --format ndjson`. A failed `live-finding`, and any `live-regression`, ends the watch, unless it is a rollout's. */
export const liveEventSchema = z.discriminatedUnion("event", [
  z.object({
    event: z.literal("watch-started"),
    at: z.iso.datetime(),
    suite: z.string(),
    /** Where spans come from, such as the address that it listens on. */
    source: z.string(),
  }),
  z.object({ event: z.literal("watch-progress"), ...progress }),
  z.object({ event: z.literal("live-finding"), ...liveFindingSchema.shape }),
  z.object({ event: z.literal("live-regression"), ...regressionSchema.shape }),
  z.object({ event: z.literal("watch-finished"), verdict: z.enum(verdicts), ...progress }),
]);
export type LiveEvent = z.output<typeof liveEventSchema>;

/** In a report, a finding also names its conversation, and its message may name the subject. */
export type ConversationFinding = LiveFinding & { conversation: string; atMs: number; callsAtMs?: number[] };

/** Possible duplicates that followed one kind of error. */
export const errorGroupSchema = z.object({
  tool: z.string(),
  /** One of the errors. */
  error: z.string(),
  findings: count,
  /** The line for the tool that would settle them, if that error means that nothing was done. */
  noEffectWhen: z.string(),
});
export type ErrorGroup = z.output<typeof errorGroupSchema>;

export interface LiveReport extends Omit<LiveCounts, "revisions"> {
  version: 1;
  command: "scan" | "watch";
  suite: string;
  verdict: Verdict;
  startedAt: string;
  durationMs: number;
  /** Those that count against the candidate or, where no revisions were named, all. */
  findings: ConversationFinding[];
  /** Stable's, and the candidate's of a kind that it shows no more often than stable. */
  tolerated: ConversationFinding[];
  errorGroups?: ErrorGroup[];
  regressions: Regression[];
  signals: RevisionCounts[];
  /** The first conversations with a finding. Times count from the start of the first turn. */
  timelines: { conversation: string; startedAt: string; timeline: Timeline }[];
  /** What was not or could not be judged, in words. */
  notes: string[];
}
