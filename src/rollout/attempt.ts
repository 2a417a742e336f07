import { isOrdered } from "../api/resource/orders.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { type Attempt, type RolloutStatus, type Stage, weightAt } from "../api/resource/status.ts";
import { after, instant } from "./time.ts";

/** From here on the candidate is the stable revision, and nothing rolls it back. */
export function isCommitted({ stage }: Attempt): boolean {
  return stage === "switching" || stage === "resetting";
}

export function becameStable(attempt: Attempt): boolean {
  return attempt.outcome === "Promoted" || attempt.bypass?.by === "outage" || isCommitted(attempt);
}

/** From its first step on, a Service that customers come through selects its pods. */
export function hadTraffic(attempt: Attempt): boolean {
  return attempt.step > 0 || becameStable(attempt);
}

export function isUndo({ bypass }: Attempt): boolean {
  return bypass?.by === "undo";
}

/** It can still be promoted, and still be rolled back. */
export function isOpen(attempt: Attempt): boolean {
  return !isCommitted(attempt) && attempt.stage !== "rolling-back" && attempt.stage !== "done";
}

/** Whether conversations may finish on the revision that it replaces. Going back to an earlier one ends them at once. */
export function keepsPins({ failure, bypass }: Attempt): boolean {
  return !failure && (!bypass || bypass.by === "force");
}

/** The share of traffic that the candidate should have now. */
export function shareOf(attempt: Attempt | undefined): number {
  if (!attempt || !(isOpen(attempt) || attempt.stage === "switching")) return 0;
  return weightAt(attempt, attempt.stage === "sizing" ? attempt.step - 1 : attempt.step);
}

export function candidateReplicas(attempt: Attempt, replicas: number): number {
  const share = attempt.stage === "promoting" ? 100 : weightAt(attempt, attempt.step);
  return Math.max(1, Math.ceil((replicas * share) / 100));
}

export function stepName(attempt: Attempt, step = attempt.step): string {
  return step === 0 ? "step 0 (no traffic)" : `step ${step} (${weightAt(attempt, step)}%)`;
}

export function hasPassed({ runs }: Attempt, step: number): boolean {
  return runs.some((run) => run.step === step && run.verdict === "passed");
}

/** A forced promotion overrides a pause from before it. */
export function isPaused(rollout: SmokeRollout, attempt: Attempt): boolean {
  return isOpen(attempt) && !attempt.bypass && isOrdered(rollout, "pause", attempt);
}

/** What keeps an attempt at a step that it has passed. An approval is due only once the step's hold is over. */
export function gateOf(
  rollout: SmokeRollout,
  attempt: Attempt,
  now: number,
): "pause" | "hold" | "approval" | undefined {
  if (attempt.stage !== "waiting" || isOrdered(rollout, "abort", attempt)) return undefined;
  if (isOrdered(rollout, "pause", attempt)) return "pause";
  const { hold, approval } = attempt.steps[attempt.step - 1] ?? {};
  if (hold && now < after(attempt.since, hold)) return "hold";
  return approval ? "approval" : undefined;
}

export function entering(stage: Stage, now: number): Partial<Attempt> {
  return { stage, since: instant(now), clockRestarted: undefined };
}

/** The status with these changes to the attempt of that number. */
export function withAttempt(status: RolloutStatus, number: number, changes: Partial<Attempt>): RolloutStatus {
  return {
    ...status,
    history: status.history.map((each) => (each.number === number ? { ...each, ...changes } : each)),
  };
}
