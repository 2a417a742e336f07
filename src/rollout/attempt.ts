import { type Attempt, weightAt } from "../api/resource/status.ts";

/** From here on the candidate is the stable revision, and nothing rolls it back. */
export function isCommitted({ stage }: Attempt): boolean {
  return stage === "switching" || stage === "resetting";
}

/** It can still be promoted, and still be rolled back. */
export function isOpen(attempt: Attempt): boolean {
  return !isCommitted(attempt) && attempt.stage !== "rolling-back" && attempt.stage !== "done";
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
