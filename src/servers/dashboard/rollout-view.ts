import { undoTarget } from "../../api/resource/interventions.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt, type RolloutStatus } from "../../api/resource/status.ts";
import type { RunningCases } from "../../rollout/status/cases.ts";
import type { Difference } from "../../rollout/status/diff.ts";
import { objectionTo } from "../../rollout/status/orders.ts";
import { stepsOf } from "../../rollout/status/view.ts";
import { briefingOf, noteOn, outcomeWords, summaryOf } from "./briefing.ts";
import { liveView, type Sample } from "./live-view.ts";
import {
  type AttemptView,
  type ChangeView,
  type DashboardOrder,
  dashboardOrders,
  type OrderView,
  type PodView,
  type RevisionView,
  type RolloutView,
} from "./views.ts";

/** What is known beside the status. Any of it may be missing, for lack of rights or for a moment. */
export interface Details {
  readOnly: boolean;
  noController?: string;
  pods?: PodView[];
  differences?: Difference[];
  failure?: string;
  cases?: RunningCases;
  samples?: Sample[];
}

const maxChangedLines = 200;
const outcomeTones = { Promoted: "passed", RolledBack: "failed", Superseded: "stopped" } as const;

/** The latest attempt or, after an undo, the one that had promoted what was undone. */
export function shownAttempt(status: RolloutStatus): Attempt | undefined {
  return (
    activeAttempt(status) ??
    status.history.find(({ revision }) => revision === status.failedRevision) ??
    status.history[0]
  );
}

/** Only `promote` is about one step. An abort must not be refused because a step ended meanwhile. */
export function momentOf({ metadata, status: { history } }: SmokeRollout, order: DashboardOrder): string {
  const [latest] = history;
  return [
    metadata.uid,
    latest?.number,
    order === "promote" && latest?.step,
    order === "undo" && latest?.outcome,
  ].join();
}

function ordersFor(rollout: SmokeRollout, now: number): OrderView[] {
  const { status } = rollout;
  const { candidateRevision: candidate, stableRevision: stable, failedRevision: failed } = status;
  const consequences: Record<DashboardOrder, string> = {
    promote: `${candidate} stops waiting and goes on. Its later steps are still tested.`,
    pause: `${candidate} keeps its share of traffic, and takes no further step until it is resumed.`,
    resume: `${candidate} goes on with its steps.`,
    abort: `${candidate} is rolled back now${stable && `, and all traffic returns to ${stable}`}.`,
    retry: `${failed} is tried again from the start, with no traffic until its first run has passed.`,
    undo: `${undoTarget(status)?.revision} takes all traffic from ${stable} as soon as its pods are ready, with no run.`,
  };
  return dashboardOrders.map((order) => ({
    order,
    consequence: consequences[order],
    objection: objectionTo({ order }, { rollout, revision: status.desiredRevision }, now),
    moment: momentOf(rollout, order),
  }));
}

function revisionsOf(status: RolloutStatus, pods: PodView[] | undefined): RevisionView[] {
  const { stableRevision, stableImages, candidateRevision, failedRevision, weight } = status;
  const other = activeAttempt(status) ? candidateRevision : failedRevision;
  const images = status.history.find(({ revision }) => revision === other)?.images;
  return [
    { role: "Stable", revision: stableRevision, weight: 100 - weight, images: stableImages ?? [] },
    { role: activeAttempt(status) ? "Candidate" : "Rolled back", revision: other, weight, images: images ?? [] },
  ]
    .filter(({ revision }) => revision !== "")
    .map((one) => ({ ...one, pods: pods?.filter(({ revision }) => revision === one.revision) }));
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

function attemptView(attempt: Attempt): AttemptView {
  const { number, revision, startedAt, outcome, runs } = attempt;
  return {
    ...{ number, revision, startedAt, note: noteOn(attempt), job: runs.at(-1)?.job },
    outcome: outcome ? outcomeWords[outcome] : "Under way",
    tone: outcome ? outcomeTones[outcome] : "running",
  };
}

export function rolloutView(rollout: SmokeRollout, now: number, details: Details): RolloutView {
  const { status } = rollout;
  const attempt = shownAttempt(status);
  const { title, happened, harm, next } = briefingOf(rollout, now);
  return {
    ...summaryOf(rollout, now),
    briefing: { title, happened, harm, next },
    steps: (attempt ? stepsOf(attempt) : []).map(({ title, note, state, job }) => ({
      title,
      note,
      job,
      tone: state === "ahead" ? "stopped" : state,
    })),
    cases: [...(details.cases?.byName ?? [])].map(([name, { stage, verdict }]) => ({
      name,
      note: verdict ?? stage ?? "waiting",
      tone: verdict ?? (stage ? "running" : "stopped"),
    })),
    revisions: revisionsOf(status, details.pods),
    live:
      status.live && status.live.attempt === attempt?.number
        ? liveView(status.live, details.samples, attempt.stage === "done")
        : undefined,
    changes: details.differences?.map(changeView) ?? [],
    failure: details.failure,
    history: status.history.map(attemptView),
    orders: details.readOnly ? [] : ordersFor(rollout, now),
    noController: details.noController,
  };
}
