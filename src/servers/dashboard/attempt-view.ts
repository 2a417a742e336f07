import type { SmokeRollout } from "../../api/resource/rollout.ts";
import type { Attempt, RolloutStatus } from "../../api/resource/status.ts";
import { becameStable, isUndo } from "../../rollout/attempt.ts";
import { harmIn } from "../../rollout/harm.ts";
import type { RunningCases } from "../../rollout/status/cases.ts";
import type { Difference } from "../../rollout/status/diff.ts";
import { liveOf } from "../../rollout/status/live.ts";
import { attemptStory, noteOn, outcomeOf } from "../../rollout/status/story.ts";
import { stepsOf } from "../../rollout/status/view.ts";
import { liveView, type Sample } from "./live-view.ts";
import type { AttemptSummary, AttemptView, ChangeView } from "./views.ts";

/** What is known of an attempt beside the status. Any of it may be missing, for lack of rights or for a moment. */
export interface AttemptDetails {
  differences?: Difference[];
  failure?: string;
  cases?: RunningCases;
  samples?: Sample[];
}

const maxChangedLines = 200;

/** An undo is shown by the change that it is to take back, so that a line which still serves never looks removed. */
export function comparedIn(attempt: Attempt): AttemptView["compared"] {
  const { revision, replaces } = attempt;
  if (!replaces) return undefined;
  return isUndo(attempt) ? { from: revision, to: replaces } : { from: replaces, to: revision };
}

function changesTitle({ stableRevision }: RolloutStatus, attempt: Attempt): string {
  if (!isUndo(attempt)) return "What changed";
  if (becameStable(attempt)) return "The change that was undone";
  return `The change that ${attempt.replaces === stableRevision ? "still serves" : "was not undone"}`;
}

function changeView({ subject, lines }: Difference): ChangeView {
  const rest = lines.length > maxChangedLines ? [" … smoke rollout diff shows the rest"] : [];
  const shown = [...lines.slice(0, maxChangedLines), ...rest].filter(
    (line, at) => line[0] !== "\\" && (at > 0 || line[0] !== "@"),
  );
  return {
    title: subject,
    lines: shown.map((line) => ({
      change: line[0] === "+" ? "added" : line[0] === "-" ? "removed" : "same",
      text: line[0] === "@" ? "…" : line.slice(1),
    })),
  };
}

export function attemptSummary(attempt: Attempt): AttemptSummary {
  const { number, revision, startedAt } = attempt;
  const { harmed = 0, possiblyHarmed = 0 } = harmIn(attempt) ?? {};
  return { number, revision, startedAt, ...outcomeOf(attempt), note: noteOn(attempt), harmed, possiblyHarmed };
}

export function attemptView(
  rollout: SmokeRollout,
  attempt: Attempt,
  now: number,
  details: AttemptDetails,
): AttemptView {
  const { status } = rollout;
  const live = liveOf(status, attempt);
  // Without the revisions, the attempt still knows which parts differed.
  const stored = isUndo(attempt) ? [] : attempt.changes?.map((subject) => ({ subject, lines: [] }));
  return {
    ...attemptSummary(attempt),
    isNewest: attempt === status.history[0],
    wasStable: becameStable(attempt),
    story: attemptStory(rollout, attempt, now),
    steps: stepsOf(attempt).map(({ state, ...step }) => ({ ...step, tone: state === "ahead" ? "stopped" : state })),
    cases: [...(details.cases?.byName ?? [])].map(([name, { stage, verdict }]) => ({
      name,
      note: verdict ?? stage ?? "waiting",
      tone: verdict ?? (stage ? "running" : "stopped"),
    })),
    live: live && liveView(live, details.samples, attempt.stage === "done"),
    changesTitle: changesTitle(status, attempt),
    compared: comparedIn(attempt),
    changes: (details.differences ?? stored ?? []).map(changeView),
    failure: details.failure,
  };
}
