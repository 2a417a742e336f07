import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { activeAttempt, type RolloutStatus } from "../../api/resource/status.ts";
import { sentence } from "../../base/text.ts";
import { isCommitted, isUndo } from "../../rollout/attempt.ts";
import { harmOnRecord } from "../../rollout/status/harm.ts";
import { recordText } from "../../rollout/status/stable.ts";
import { presentStory, rolloutStories } from "../../rollout/status/story.ts";
import { attemptSummary } from "./attempt-view.ts";
import { ordersFor, stateOf } from "./orders.ts";
import type { AttemptView, PodView, RevisionView, RolloutSummary, RolloutView, StableView } from "./views.ts";

interface Details {
  readOnly: boolean;
  noController?: string;
  pods?: PodView[];
  attempt?: AttemptView;
}

export function summaryOf(rollout: SmokeRollout, now: number): RolloutSummary {
  const { namespace, name } = rollout.metadata;
  const { phase, weight, history } = rollout.status;
  const { title = phase, happened = "", tone = "running" } = rolloutStories(rollout, now)[0] ?? {};
  const ended = history.find(({ outcome }) => outcome);
  return {
    ...{ namespace, name, phase, weight },
    tone: phase === "Healthy" && tone !== "running" ? "passed" : tone,
    needsPerson: phase !== "Healthy" && (tone === "failed" || tone === "inconclusive"),
    last: ended && { ...attemptSummary(ended), at: ended.finishedAt ?? ended.since },
    headline: tone === "passed" ? title : `${title}. ${happened}`,
  };
}

function revisionsOf(status: RolloutStatus, pods: PodView[] | undefined): RevisionView[] {
  const { stableRevision, stableImages, failedRevision } = status;
  const active = activeAttempt(status);
  const candidate = active && !active.failure && !isCommitted(active) ? active : undefined;
  const [other, weight] = candidate ? [candidate.revision, status.weight] : [failedRevision, 0];
  const images = status.history.find(({ revision }) => revision === other)?.images;
  const role = !candidate ? "Stopped" : isUndo(candidate) ? "Coming back" : "Candidate";
  return [
    { role: "Stable", revision: stableRevision, weight: 100 - weight, images: stableImages ?? [] },
    { role, revision: other === stableRevision ? "" : other, weight, images: images ?? [] },
  ]
    .filter(({ revision }) => revision !== "")
    .map((one) => ({ ...one, pods: pods?.filter(({ revision }) => revision === one.revision) }));
}

function stableView({ spec, status }: SmokeRollout): StableView | undefined {
  const { stableRevision, alarm, bake, record, stableRun, watch } = status;
  if (stableRevision === "") return undefined;
  const periods = watch?.periods ?? [];
  const shares = (["errors", "possiblyHarmed", "harmed"] as const).map((key) =>
    periods.map((period) => Math.min(100, (100 * period[key]) / Math.max(1, period.conversations))),
  );
  return {
    alarm: alarm && { since: alarm.since, causes: alarm.causes.map(({ message }) => sentence(message)) },
    recoveredAt: status.recoveredAt,
    bake: bake && { until: bake.until, replaces: bake.replaces },
    record: spec.watch && (record ? `${recordText(status)}.` : "None yet."),
    silence: watch?.silence && sentence(watch.silence.message),
    series: [periods.map(({ until }) => Date.parse(until) / 1000), ...shares],
    every: spec.smoke.every,
    run: stableRun && { at: stableRun.at, verdict: stableRun.verdict, job: stableRun.job },
  };
}

export function rolloutView(rollout: SmokeRollout, now: number, details: Details): RolloutView {
  const { status } = rollout;
  return {
    ...summaryOf(rollout, now),
    present: presentStory(rollout),
    attempt: details.attempt,
    stable: stableView(rollout),
    revisions: revisionsOf(status, details.pods),
    harms: harmOnRecord(status),
    history: status.history.map(attemptSummary),
    orders: details.readOnly ? [] : ordersFor(rollout, now),
    state: stateOf(rollout),
    noController: details.noController,
  };
}
