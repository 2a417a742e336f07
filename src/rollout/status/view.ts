import type { RolloutReading, SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, type Bypass, weightAt } from "../../api/resource/status.ts";
import type { Verdict } from "../../api/verdict.ts";
import { formatDuration } from "../../base/duration.ts";
import { plain, plainJson } from "../../reports/plain.ts";
import { type Colors, colorsFor, paint } from "../../reports/pretty.ts";
import { marks } from "../../reports/summary.ts";
import { sumOf } from "../stable/record.ts";
import type { Ending } from "./ending.ts";
import { harmLines, harmsOf, isSuspect } from "./harm.ts";
import { liveLines, liveOf } from "./live.ts";
import type { RolloutProgress } from "./progress.ts";
import { stableLines } from "./stable.ts";
import { harmsIn } from "./story.ts";

const barWidth = 20;

const stageWords: Partial<Record<Attempt["stage"], string>> = {
  sizing: "starting pods",
  shifting: "shifting traffic",
  propagating: "waiting for traffic to follow",
  testing: "testing",
};

export function attemptIn(progress: RolloutProgress): Attempt | undefined {
  return "attempt" in progress ? progress.attempt : undefined;
}

function withImages(revision: string, images: readonly string[] = []): string {
  return images.length > 0 ? `${revision} (${images.join(", ")})` : revision;
}

/** How an attempt came to go around the steps and the suite. */
export function bypassText({ by, reason }: Bypass, { failure }: Attempt): string {
  return {
    undo: `${failure ? "an undo that did not happen" : "brought back by an undo"}${reason ? `, since ${reason}` : ""}`,
    rollbackWindow: "within the rollback window",
    force: `forced: ${reason}`,
    outage: "kept serving, since stable had no ready pod",
  }[by];
}

export function changeLines({ changes = [], replaces }: Attempt, colors: Colors): string[] {
  return changes.length > 0 ? [colors.dim(plain(`Changed since ${replaces}: ${changes.join("; ")}`))] : [];
}

export function trafficLines({ metadata, status }: SmokeRollout, colors: Colors): string[] {
  const { phase, stableRevision, candidateRevision, weight } = status;
  const heading = `${colors.bold(plain(metadata.name))}  ${phase}`;
  const stable = stableRevision
    ? plain(`stable ${withImages(stableRevision, status.stableImages)}`)
    : "no stable revision";
  const images = status.history.find(({ revision }) => revision === candidateRevision)?.images;
  if (!candidateRevision) return [`${heading}  ${stable}`];
  const filled = Math.min(barWidth, Math.ceil((weight / 100) * barWidth));
  const bar = colors.cyan("█".repeat(filled)) + colors.dim("░".repeat(barWidth - filled));
  return [heading, `candidate ${plain(withImages(candidateRevision, images))} ${weight}% ${bar} ${stable}`];
}

export interface StepState {
  title: string;
  /** `ahead`: the attempt has not come this far. */
  state: Verdict | "running" | "ahead";
  note: string;
  job?: string;
}

/** The run before traffic, and each step. Those that a bypass went around are left out. */
export function stepsOf(attempt: Attempt): StepState[] {
  return [undefined, ...attempt.steps].flatMap((step, index): StepState | [] => {
    const run = attempt.runs.findLast((one) => one.step === index);
    const named = { title: step ? `step ${index}: ${weightAt(attempt, index)}%` : "before traffic", job: run?.job };
    const isHere = index === attempt.step;
    const gates = [step?.hold && `hold ${step.hold}`, step?.approval && "approval"].filter(Boolean).join(", ");
    // The step ended for another reason than its run, such as a customer's conversation or an abort.
    if (isHere && attempt.failure && run?.verdict && run.verdict !== attempt.failure.verdict) {
      const note = run.verdict === "passed" ? "stopped after its run" : "stopped";
      return { ...named, state: attempt.failure.verdict, note };
    }
    if (run?.verdict) {
      const took = run.finishedAt
        ? ` in ${formatDuration(Date.parse(run.finishedAt) - Date.parse(run.startedAt))}`
        : "";
      const waits = isHere && attempt.stage === "waiting" && gates ? `; waiting: ${gates}` : "";
      return { ...named, state: run.verdict, note: `${run.verdict}${took}${waits}` };
    }
    if (attempt.bypass) return [];
    if (!isHere) return { ...named, state: "ahead", note: gates };
    if (attempt.failure) return { ...named, state: "failed", note: "stopped" };
    return { ...named, state: "running", note: stageWords[attempt.stage] ?? attempt.stage };
  });
}

/** `mark` stands before the step in hand. */
export function stepLines(attempt: Attempt, colors: Colors, mark = "›"): string[] {
  const lines = stepsOf(attempt).map(({ title, state, note }) => {
    const text = `${title.padEnd(14)}  ${plain(note)}`.trimEnd();
    if (state === "ahead") return colors.dim(`· ${text}`);
    return `${state === "running" ? colors.cyan(mark) : paint(colors, state, marks[state])} ${text}`;
  });
  return attempt.bypass
    ? [...lines, colors.yellow(plain(`! not tested; ${bypassText(attempt.bypass, attempt)}`))]
    : lines;
}

export function failureLines({ failure, diagnosis }: Attempt, colors: Colors): string[] {
  if (!failure) return [];
  // Where there are findings, the message only repeats the first.
  const message = failure.findings.length > 0 ? "" : ` ${plain(failure.message)}`;
  return [
    "",
    `${paint(colors, failure.verdict, plain(failure.reason))}:${message}`,
    ...failure.findings.map(
      (found) =>
        `  ${paint(colors, found.verdict, marks[found.verdict])} ${plain(`${found.case}: [${found.check}] ${found.message}`)}`,
    ),
    ...(diagnosis ? [`Diagnosis: ${plain(diagnosis.message)}`] : []),
  ];
}

export interface FollowResult {
  name: string;
  ending: Ending;
  revision?: string;
  reading?: RolloutReading;
  progress?: RolloutProgress;
  /** Why nothing will move, when no controller is alive. */
  absence?: string;
}

export function renderFollowResult(
  outcome: FollowResult,
  format: "pretty" | "json" | undefined,
  color: boolean,
): string {
  const { name, ending, revision, reading, progress, absence } = outcome;
  const attempt = progress && attemptIn(progress);
  const status = reading?.rollout.status;
  const live = status && attempt && liveOf(status, attempt);
  // A release that went well needs no word on harm.
  const concerned = !status ? [] : attempt ? harmsIn(status, attempt) : harmsOf(status, [], [revision ?? ""]);
  const harms = concerned.filter((harm) => attempt?.failure || attempt?.undone || isSuspect(harm));
  if (format === "json") {
    const { phase, stableRevision, stableImages, candidateRevision, weight } = status ?? {};
    const { bake, record, stableRun, alarm, watch } = status ?? {};
    const { result, line: message } = ending;
    return plainJson({
      name,
      revision,
      result,
      message,
      warning: absence,
      phase,
      stableRevision,
      stableImages,
      candidateRevision,
      weight,
      attempt,
      live,
      harms,
      ...{ bake, record: record && sumOf(record.parts), stableRun, alarm, silence: watch?.silence },
    });
  }
  const colors = colorsFor(color);
  const verdict = ending.code === 0 ? "passed" : ending.code === 1 ? "failed" : "inconclusive";
  const lines = [
    ...(reading ? trafficLines(reading.rollout, colors) : []),
    ...(attempt
      ? [
          ...changeLines(attempt, colors),
          ...stepLines(attempt, colors),
          ...(live ? liveLines(live, colors, attempt) : []),
          ...failureLines(attempt, colors),
        ]
      : []),
    ...harmLines(harms, colors),
    ...(reading ? [...stableLines(reading.rollout.status, colors), ""] : []),
    ...(absence ? [colors.yellow(plain(absence))] : []),
    paint(colors, verdict, plain(ending.line)),
  ];
  return `${lines.join("\n")}\n`;
}
