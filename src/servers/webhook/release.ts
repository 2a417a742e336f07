import type { RunEvent } from "../../api/event.ts";
import { isRelayFault } from "../../api/job.ts";
import { coverageProblem, type LiveCounts, type LiveEvent } from "../../api/live.ts";
import type { Report } from "../../api/report.ts";
import type { Verdict } from "../../api/verdict.ts";
import { type JobProgress, watchAttributes, withTraces } from "../../api/watch-job.ts";
import { formatDuration } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { summaryOf } from "./call.ts";

export type Progress = Extract<LiveEvent, { event: "watch-progress" }> & JobProgress;

/** The two ways to test one candidate. The watch goes on until the signal. */
export interface Checks {
  watch(onProgress: (progress: Progress) => void, signal: AbortSignal): Promise<unknown>;
  run(onEvent: (event: RunEvent) => void, signal: AbortSignal): Promise<Report>;
}

export interface Answer {
  verdict: Verdict | "waiting";
  message: string;
}

export interface StepLimits {
  minConversations: number;
  maxWait: number;
}

interface Step {
  since: number;
  run?: "running" | "passed";
  /** The watch's counts when the step began, or when spans were last lost. */
  before?: LiveCounts;
  /** When all else was in order. The turns that had ended by then must still be judged. */
  dueAt?: number;
}

/** Argo begins a step as it points the canary Service at the new pods, and the network takes a moment to follow. */
export const propagationMs = 5000;

/** One candidate under Argo Rollouts or Flagger: a watch for as long as it lasts, and a run of the suite for each step. */
export class Release {
  progress?: Progress;
  /** Once set, it is the answer to every question. */
  failure?: Answer;
  passedSteps = 0;
  readonly #checks: Checks;
  readonly #onFailure: (failure: Answer) => void;
  readonly #stop = new AbortController();
  #work: Promise<unknown>;
  #step?: Step;

  constructor(checks: Checks, onFailure: (failure: Answer) => void) {
    this.#checks = checks;
    this.#onFailure = onFailure;
    const onProgress = (progress: Progress): void => {
      this.progress = progress;
      if (progress.harm) this.fail("failed", withTraces(progress.harm.message, progress.harm.traceIds));
    };
    this.#work = checks
      .watch(onProgress, this.#stop.signal)
      .then(() => "the watch has ended", messageOf)
      .then((why) => this.fail("inconclusive", why));
  }

  /** Whether the step may end. A pass is given once, and the next question begins the next step. */
  gate({ minConversations, maxWait }: StepLimits, now: number): Answer {
    if (this.failure) return this.failure;
    this.#step ??= { since: now };
    const step = this.#step;
    const { counts, relay, judgedUntil = "" } = this.progress ?? {};
    if (step.before?.gaps !== counts?.gaps) step.before = counts;
    if (!step.run && relay && !relay.problem && now - step.since >= propagationMs) this.#run(step);

    const missing = missingEvidence(step, this.progress, minConversations);
    step.dueAt = missing ? undefined : (step.dueAt ?? now);
    if (step.dueAt !== undefined && Date.parse(judgedUntil) >= step.dueAt) {
      this.#step = undefined;
      this.passedSteps++;
      return { verdict: "passed", message: "the suite passed, and the watch has found nothing" };
    }
    const message = missing ?? "the spans in flight have not been judged";
    if (now - step.since >= maxWait) this.fail("inconclusive", `after ${formatDuration(maxWait)}, ${message}`);
    return this.failure ?? { verdict: "waiting", message };
  }

  fail(verdict: "failed" | "inconclusive", message: string): void {
    if (this.#stop.signal.aborted) return;
    this.failure = { verdict, message };
    this.#stop.abort();
    this.#onFailure(this.failure);
  }

  /** Resolves when a run in hand has torn its fixtures down. */
  async close(): Promise<void> {
    this.#stop.abort();
    await this.#work;
  }

  #run(step: Step): void {
    step.run = "running";
    // The rollback does not wait for the run's teardown.
    const onEvent = (event: RunEvent): void => {
      if (event.event === "finding" && event.verdict === "failed")
        this.fail("failed", `${event.case}: ${event.message}`);
    };
    const running = this.#checks.run(onEvent, this.#stop.signal).then(
      (report) => {
        const { findings } = summaryOf(report);
        const [first] = findings;
        if (report.verdict === "passed") step.run = "passed";
        else if (first && findings.every(isRelayFault)) step.run = undefined;
        else this.fail(report.verdict, first ? `${first.case}: ${first.message}` : "the suite did not pass");
      },
      (error) => this.fail("inconclusive", messageOf(error)),
    );
    this.#work = Promise.all([this.#work, running]);
  }
}

function missingEvidence({ run, before }: Step, progress: Progress | undefined, needed: number): string | undefined {
  if (!progress?.relay || !before) return "the watch has not started";
  const { relay, counts } = progress;
  if (relay.problem) return `the relay ${relay.problem}`;
  if (run !== "passed") return "the suite has not finished";
  const attributes = Object.values(watchAttributes).join(" and ");
  if (relay.candidateSpans === 0)
    return `no span of the candidate has come; send them to the relay, with ${attributes}`;
  const doubt = counts.doubts?.[0];
  if (doubt) return withTraces(doubt.message, doubt.traceIds);
  if (needed === 0) return undefined;
  const judged = conversationsOf("candidate", counts) - conversationsOf("candidate", before);
  if (judged < needed) return `${judged} of ${needed} conversations of the candidate have been judged at this step`;
  if (conversationsOf("stable", counts) === 0) return `no conversation of stable has come; it too needs ${attributes}`;
  return coverageProblem(counts.coverage, 1, before.coverage);
}

function conversationsOf(role: "stable" | "candidate", { revisions }: LiveCounts): number {
  return revisions.find((revision) => revision.role === role)?.conversations ?? 0;
}
