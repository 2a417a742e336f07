import { names } from "../api/resource/names.ts";
import { isOrdered } from "../api/resource/orders.ts";
import { type Attempt, activeAttempt, type Failure } from "../api/resource/status.ts";
import type { Action } from "./actions.ts";
import { isOpen, shareOf } from "./attempt.ts";
import { markedFailure, markFor } from "./mark.ts";
import { failure } from "./result.ts";
import { cancelRun, setVerdict } from "./runs.ts";
import { enter, revisionNamed, type Situation, serviceNamed } from "./situation.ts";
import { targetPortOf } from "./traffic.ts";
import { exposureOf } from "./validate.ts";

/** Looks for every cause of a rollback but a missed deadline, which the stages find. */
export function rollBackIfDue(situation: Situation, runFailure: Failure | undefined, settled: boolean): void {
  const attempt = activeAttempt(situation.status);
  if (!attempt || !isOpen(attempt)) return;
  const aborted = isOrdered(situation.rollout, "abort", attempt);
  const cause =
    markedFailure(situation, attempt) ??
    (aborted ? failure("Aborted", "failed", "it was aborted") : undefined) ??
    runFailure ??
    podFailure(situation, attempt) ??
    (settled ? superseded(situation, attempt) : undefined);
  if (!cause) return;
  rollBack(situation, attempt, cause);
  // A finding or an order, once seen, is true for good. A missing Job or pod may be only a cache's lag.
  situation.certain = aborted || cause.findings.length > 0;
}

export function rollBack(situation: Situation, attempt: Attempt, cause: Failure): void {
  const { status } = situation;
  situation.rollback = cuts(situation, attempt, markFor(situation, attempt, cause));
  attempt.failure = cause;
  attempt.outcome = cause.reason === "Superseded" ? "Superseded" : "RolledBack";
  if (attempt.outcome === "RolledBack") status.failedRevision = attempt.revision;
  enter(situation, attempt, "rolling-back");

  const { run } = status;
  if (run?.revision !== attempt.revision || run.verdict) return;
  // A run that has made a finding stops by itself, and may have more to report.
  if (cause.findings.length > 0) setVerdict(situation, run, cause);
  else cancelRun(situation, cause.message);
}

function cuts(situation: Situation, attempt: Attempt, mark: string): Action[] {
  const { observed, rollout, status } = situation;
  const revision = status.stableRevision;
  if (revision === "") return [];
  const actions: Action[] = [];
  if (attempt.route !== undefined && observed.route) actions.push({ type: "cut-route", route: attempt.route, mark });
  const name = attempt.route === undefined ? rollout.metadata.name : names.canaryService(rollout.metadata.name);
  if (serviceNamed(situation, name)) {
    actions.push({ type: "cut-service", name, revision, targetPort: targetPortOf(situation, revision), mark });
  }
  return actions;
}

function podFailure(situation: Situation, attempt: Attempt): Failure | undefined {
  const { observed } = situation;
  const { action, message } = observed.refused ?? {};
  if (action?.type === "create-revision" && action.revision === attempt.revision) {
    return failure("InvalidSpec", "failed", `spec.template was refused: ${message}`);
  }
  const pods = revisionNamed(situation, attempt.revision);
  const exposure = pods?.labels && exposureOf(observed, pods.labels);
  if (exposure) return failure("InvalidSpec", "failed", exposure);
  if (pods?.ready) return undefined;
  const why = pods?.trouble ? `: ${pods.trouble.message}` : "";
  if (shareOf(attempt) > 0) return failure("PodsNotReady", "failed", `none of its pods is ready any more${why}`);
  return pods?.trouble?.hopeless ? failure("PodsNotReady", "failed", `its pods cannot start${why}`) : undefined;
}

function superseded({ desired }: Situation, attempt: Attempt): Failure {
  const change = desired === attempt.revision ? "spec.traffic.httpRoute changed" : `the spec now asks for ${desired}`;
  return failure("Superseded", "inconclusive", change);
}
