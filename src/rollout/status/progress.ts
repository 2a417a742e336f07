import { outcomeOfRevision } from "../../api/resource/orders.ts";
import type { RolloutReading, SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt, type Condition } from "../../api/resource/status.ts";

/** The revision that a command answers for. It is fixed once, so that a later release cannot pass in its place. */
export interface Subject {
  revision: string;
  /** Earlier attempts say nothing of this release, even those of the same revision. */
  firstAttempt: number;
}

export type RolloutProgress =
  | { is: "pending"; why: string }
  | { is: "refused"; why: string }
  | { is: "under-way"; attempt: Attempt }
  | { is: "promoted"; attempt?: Attempt }
  | { is: "rolled-back"; attempt?: Attempt }
  | { is: "superseded"; by: string; attempt?: Attempt };

export function subjectOf({ rollout: { status }, revision }: RolloutReading): Subject | undefined {
  if (revision === undefined) return undefined;
  return { revision, firstAttempt: activeAttempt(status)?.number ?? (status.history[0]?.number ?? 0) + 1 };
}

export function progressOf(subject: Subject | undefined, reading: RolloutReading): RolloutProgress {
  const { rollout } = reading;
  const { status } = rollout;
  const attempt = status.history.find(({ revision }) => revision === subject?.revision);
  const own = subject && attempt && attempt.number >= subject.firstAttempt ? attempt : undefined;
  if (own && own === activeAttempt(status)) return { is: "under-way", attempt: own };

  if (!subject || reading.revision !== subject.revision) {
    if (own?.outcome === "Promoted") return { is: "promoted", attempt: own };
    if (own?.outcome === "RolledBack") return { is: "rolled-back", attempt: own };
    if (subject && reading.revision) return { is: "superseded", by: reading.revision, attempt: own };
    return refusal(rollout) ?? { is: "pending", why: "Waiting for a ConfigMap that the template refers to" };
  }

  // A ConfigMap's edit leaves the generation as it was, so the generation alone does not make a status current.
  const isCurrent = isObserved(rollout) && status.desiredRevision === subject.revision;
  const outcome = isCurrent ? outcomeOfRevision(rollout, subject.revision) : undefined;
  if (outcome === "rolled-back") return { is: "rolled-back", attempt };
  const refused = refusal(rollout);
  if (refused) return refused;
  const ready = conditionOf(rollout, "Ready");
  // A release that was followed to its promotion keeps that verdict, whatever the alarm says a moment later.
  const isServing = ready?.status === "True" || (own && ready?.reason === "StableFailing");
  if (outcome === "promoted" && isServing) return { is: "promoted", attempt };
  const why =
    isCurrent && status.message ? status.message : `Waiting for the controller to take up ${subject.revision}`;
  return { is: "pending", why };
}

function isObserved({ metadata, status }: SmokeRollout): boolean {
  return status.observedGeneration === metadata.generation;
}

function conditionOf({ status }: SmokeRollout, type: string): Condition | undefined {
  return status.conditions.find((condition) => condition.type === type);
}

function refusal(rollout: SmokeRollout): RolloutProgress | undefined {
  const valid = conditionOf(rollout, "Valid");
  return isObserved(rollout) && valid?.status === "False" ? { is: "refused", why: valid.message } : undefined;
}
