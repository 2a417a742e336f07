import * as z from "zod";
import {
  type CaseFinding,
  caseFindingSchema,
  type Failure,
  maxFindings,
  maxMessageLength,
  type Run,
} from "../api/resource/status.ts";
import { jsonOrText } from "../base/json.ts";
import { clip, printable } from "../base/text.ts";
import type { Context } from "./context.ts";
import type { JobState, ObservedJob } from "./observed.ts";
import { after, instant, millis, wasAway } from "./time.ts";

export type RunResult = { verdict: "passed" } | Failure;

export interface JobReading {
  /** A failure is known at the first finding, before the run is over. */
  result?: RunResult;
  over: boolean;
}

const terminationSchema = z.object({
  run: z.string(),
  verdict: z.string(),
  message: z.string().optional(),
  findings: z.array(caseFindingSchema).catch([]),
});

/** A registry's hiccup passes within this; meanwhile the candidate may have traffic that no run has checked. */
const stuckMs = 20_000;

export function readJob(context: Context, run: Run, job: ObservedJob | undefined): JobReading {
  if (!job) return { over: true, result: jobFailure(`the Job ${run.job} was deleted before it gave a verdict`) };
  const { state } = job;
  const trouble = troubleWith(context, run, state);
  const own = state.is === "exited" ? exitResult(job, state) : caseFailure(job.findings);
  // A runner that is stopped calls its open cases inconclusive, which says less than what stopped it.
  const stopped = trouble !== undefined && (!own || own.verdict === "inconclusive");
  const reason = "evicted" in state && state.evicted ? "JobEvicted" : "JobFailed";
  const result = stopped ? failure(reason, "inconclusive", `the Job ${job.name} ${trouble}`) : own;
  return { over: state.is === "exited" || trouble !== undefined, result };
}

/** The findings as a failure, led by the first that failed. */
export function caseFailure(all: readonly CaseFinding[]): Failure | undefined {
  const lead = all.find(({ verdict }) => verdict === "failed") ?? all[0];
  if (!lead) return undefined;
  const kept = [lead, ...all].map((finding) => ({ ...finding, message: clip(finding.message, maxMessageLength) }));
  // The termination message repeats the log's findings, perhaps cut shorter.
  const unique = kept.filter((finding, index) => !kept.slice(0, index).some((earlier) => repeats(finding, earlier)));
  const failed = lead.verdict === "failed";
  return {
    reason: failed ? "CaseFailed" : "CaseInconclusive",
    verdict: lead.verdict,
    message: oneLine(
      `${lead.case || "the run"} ${failed ? "failed" : "was inconclusive"} (${lead.check}): ${lead.message}`,
    ),
    findings: unique.slice(0, maxFindings),
  };
}

export function failure(reason: string, verdict: Failure["verdict"], message: string): Failure {
  return { reason, verdict, message: oneLine(message), findings: [] };
}

export function jobFailure(message: string): Failure {
  return failure("JobFailed", "inconclusive", message);
}

function exitResult(job: ObservedJob, exit: Extract<JobState, { is: "exited" }>): RunResult {
  const parsed = terminationSchema.safeParse(jsonOrText(exit.message)).data;
  const said = parsed?.run === job.name ? parsed : undefined;
  const heard = [...job.findings, ...(said?.findings ?? [])];
  // The case that failed may be missing from both the log and the message, and a doubt must not stand in for it.
  const isCutShort =
    said?.verdict === "failed" && heard.length > 0 && heard.every(({ verdict }) => verdict !== "failed");
  const unheard = { case: "", check: "run", verdict: "failed", message: `see the log of ${job.name}` } as const;
  const found = caseFailure(isCutShort ? [...heard, unheard] : heard);
  if (found) return found;
  if (exit.code === 0 && said?.verdict === "passed") return { verdict: "passed" };
  if (said?.verdict === "invalid") {
    return failure("SuiteInvalid", "inconclusive", `the suite is invalid: ${said.message ?? "see the Job's log"}`);
  }
  if (said?.verdict === "failed") return failure("CaseFailed", "failed", `the run ${job.name} failed`);
  const detail = said?.message ?? (parsed ? "" : exit.message.trim());
  return jobFailure(`the Job ${job.name} exited with code ${exit.code} and no pass${detail ? `: ${detail}` : ""}`);
}

/** The run with its clocks brought up to date, while its Job has yet to start. */
export function timed(context: Context, run: Run, state: JobState | undefined): Run {
  if (state?.is !== "suspended" && state?.is !== "starting") return run;
  const now = instant(context.now);
  const away = !run.clockRestarted && wasAway(context.now, run.startedAt, startMs(context), state.is === "suspended");
  return {
    ...run,
    ...(away && { startedAt: now, clockRestarted: true }),
    ...(state.is === "starting" && state.stuck && { stuckSince: run.stuckSince ?? now }),
  };
}

/** When a Job that is still in this state is given up. */
export function runDeadline(context: Context, run: Run, state: JobState): number {
  if (state.is === "running") return after(run.startedAt, context.spec.smoke.deadline);
  const stuckSince = state.is === "starting" && state.stuck ? run.stuckSince : undefined;
  const unstarted = Date.parse(run.startedAt) + startMs(context);
  return stuckSince ? Math.min(unstarted, Date.parse(stuckSince) + stuckMs) : unstarted;
}

function startMs({ spec }: Context): number {
  return Math.min(millis(spec.progressDeadline), millis(spec.smoke.deadline));
}

function troubleWith(context: Context, run: Run, state: JobState): string | undefined {
  if (state.is === "exited") return state.loss && `gave no verdict: ${state.loss}`;
  const { deadline } = context.spec.smoke;
  const overran = `overran spec.smoke.deadline (${deadline})`;
  // At the deadline Kubernetes deletes the pod first, and only then says why.
  const isLate = context.now >= after(run.startedAt, deadline);
  if (state.is === "lost") return `${isLate ? `${overran}, and ` : ""}gave no verdict: ${state.message}`;
  if (context.now < runDeadline(context, run, state)) return undefined;
  if (state.is === "running") return overran;
  return `could not start: ${(state.is === "starting" && state.message) || "it has no running pod"}`;
}

function repeats(finding: CaseFinding, earlier: CaseFinding): boolean {
  const [a, b] = [finding.message.replace(/…$/, ""), earlier.message.replace(/…$/, "")];
  return finding.case === earlier.case && finding.check === earlier.check && (a.startsWith(b) || b.startsWith(a));
}

function oneLine(text: string): string {
  return clip(printable(text), maxMessageLength);
}
