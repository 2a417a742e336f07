import * as z from "zod";
import { isOrdered } from "../api/resource/orders.ts";
import {
  type Attempt,
  activeAttempt,
  type Failure,
  failureSchema,
  type RolloutStatus,
} from "../api/resource/status.ts";
import { jsonOrText } from "../base/json.ts";
import type { Decision } from "./actions.ts";
import { entering, isUndo, shareOf, withAttempt } from "./attempt.ts";
import { type Context, revisionNamed, serviceNamed } from "./context.ts";
import { relayDiagnosis } from "./diagnosis.ts";
import { isExcused } from "./excuses.ts";
import { failure } from "./result.ts";
import { cancelRun, withVerdict } from "./runs.ts";
import { targetPortOf } from "./traffic.ts";
import { exposureOf } from "./validate.ts";
import { liveFailure, liveReasons } from "./watch/evidence.ts";

/** A mark travels in the write that cuts the traffic, so a controller that dies before its status is written loses nothing. */
const markSchema = z.object({ uid: z.string(), attempt: z.number(), failure: failureSchema });

/** All that speaks against an open attempt, whatever its stage. The stages find missed deadlines. */
export function failuresOf(context: Context, attempt: Attempt): Failure[] {
  return [
    isOrdered(context.rollout, "abort", attempt) ? failure("Aborted", "failed", "it was aborted") : undefined,
    liveFailure(context, attempt),
    attempt.setback,
    podFailure(context, attempt),
  ].filter((cause) => cause !== undefined);
}

/** The failure that rolls it back. One that has already cut the traffic is past excusing. */
export function rollbackCause(context: Context, attempt: Attempt): Failure | undefined {
  return (
    markedFailure(context, attempt) ?? failuresOf(context, attempt).find((cause) => !isExcused(context, attempt, cause))
  );
}

export function rollBack({ status: before, desired, now }: Context, attempt: Attempt, cause: Failure): RolloutStatus {
  const outcome = cause.reason === "Superseded" ? "Superseded" : "RolledBack";
  const diagnosis = relayDiagnosis(cause);
  const changes = { ...entering("rolling-back", now), setback: undefined, failure: cause, diagnosis };
  // An undo that fails must not release the revision which is being held down.
  const staysDown = outcome === "RolledBack" && (!isUndo(attempt) || desired === attempt.revision);
  const status = {
    ...withAttempt(before, attempt.number, { ...changes, outcome }),
    failedRevision: staysDown ? attempt.revision : before.failedRevision,
  };
  const { run } = status;
  if (run?.revision !== attempt.revision || run.verdict) return status;
  // A run that has made a finding stops by itself, and may have more to report.
  return cause.findings.length > 0 ? withVerdict(status, run, cause) : cancelRun(status, cause.message, now);
}

/** The writes that take the traffic away, if it is this decision that rolls the attempt back. */
export function cutsOf(context: Context): Pick<Decision, "rollback" | "certain"> {
  const { rollout, status, router } = context;
  const attempt = activeAttempt(status);
  const cause = attempt?.failure;
  if (!cause || activeAttempt(rollout.status)?.failure) return { rollback: [], certain: false };
  // A finding or an order, once seen, is true for good. A missing Job or pod may be only a cache's lag.
  const certain =
    isOrdered(rollout, "abort", attempt) || cause.findings.length > 0 || liveReasons.includes(cause.reason);
  const revision = status.stableRevision;
  if (revision === "") return { rollback: [], certain };
  const short = { ...cause, findings: cause.findings.slice(0, 1) };
  const mark = JSON.stringify({ uid: rollout.metadata.uid, attempt: attempt.number, failure: short });
  const name = router.candidateService;
  const cutService = {
    type: "cut-service",
    name,
    revision,
    targetPort: targetPortOf(context, revision),
    mark,
  } as const;
  return {
    rollback: [...router.cut(attempt.revision, mark), ...(serviceNamed(context, name) ? [cutService] : [])],
    certain,
  };
}

/** Kept-alive connections through a plain Service, or someone else's, would go on reaching the pods. */
export function endsAtOnce({ router }: Context, attempt: Attempt): boolean {
  return !router.weighted || attempt.failure?.reason === "InvalidSpec";
}

/** A mark from a later attempt counts too: it shows that this one is over. */
export function markedFailure({ observed, rollout }: Context, attempt: Attempt): Failure | undefined {
  return [observed.route, ...observed.services]
    .map((object) => (object?.mark ? markSchema.safeParse(jsonOrText(object.mark)).data : undefined))
    .find((mark) => mark?.uid === rollout.metadata.uid && mark.attempt >= attempt.number)?.failure;
}

function podFailure(context: Context, attempt: Attempt): Failure | undefined {
  const { observed } = context;
  const { action, message } = observed.refused ?? {};
  if (action?.type === "create-revision" && action.revision === attempt.revision) {
    return failure("InvalidSpec", "failed", `spec.template was refused: ${message}`);
  }
  const pods = revisionNamed(context, attempt.revision);
  const exposure = pods?.labels && exposureOf(observed, pods.labels);
  if (exposure) return failure("InvalidSpec", "failed", exposure);
  if (pods?.ready) return undefined;
  const why = pods?.trouble ? `: ${pods.trouble.message}` : "";
  if (shareOf(attempt) > 0) return failure("PodsNotReady", "failed", `none of its pods is ready any more${why}`);
  return pods?.trouble?.hopeless ? failure("PodsNotReady", "failed", `its pods cannot start${why}`) : undefined;
}
