import { type Attempt, activeAttempt, type Failure, type RolloutStatus, type Stage } from "../api/resource/status.ts";
import { entering, isOpen, withAttempt } from "./attempt.ts";
import { isSettled } from "./begin.ts";
import { type Context, type Transition, withStatus } from "./context.ts";
import { failure } from "./result.ts";
import { endsAtOnce, failureOf, rollBack } from "./rollback.ts";
import { stageRules } from "./stages.ts";
import { instant, millis } from "./time.ts";

/** Takes the attempt as far as what was seen allows. A failure comes before any stage. */
export function advance(context: Context, attempt: Attempt): Transition {
  const cause = isOpen(attempt) ? (failureOf(context, attempt) ?? superseded(context, attempt)) : undefined;
  return cause ? fail(context, attempt, cause) : followStages(context);
}

function followStages(context: Context): Transition {
  const { status } = context;
  const attempt = activeAttempt(status);
  if (!attempt || attempt.stage === "done") return { status };
  const next = stageRules[attempt.stage](context, attempt);
  if ("wait" in next) return { status, waiting: next };
  if ("fail" in next) return fail(context, attempt, next.fail);
  const moved = "go" in next ? enter(context, attempt, next.go) : withAttempt(status, attempt.number, next.amend);
  return followStages(withStatus(context, moved));
}

/** A rollback's cuts must be seen to have worked, which takes a fresh look. A first revision has nothing to cut. */
function fail(context: Context, attempt: Attempt, cause: Failure): Transition {
  const status = rollBack(context, attempt, cause);
  return status.stableRevision === "" ? followStages(withStatus(context, status)) : { status };
}

function enter(context: Context, attempt: Attempt, stage: Stage): RolloutStatus {
  const step = stage === "sizing" ? attempt.step + 1 : attempt.step;
  const status = withAttempt(context.status, attempt.number, { ...entering(stage, context.now), step });
  if (stage === "switching")
    return { ...status, stableRevision: attempt.revision, stableTargetPort: attempt.targetPort };
  return stage === "done" ? finish(withStatus(context, status), attempt) : status;
}

/** The pods that have lost their traffic start to drain: the candidate's, or after a promotion all the others. */
function finish(context: Context, attempt: Attempt): RolloutStatus {
  const { status, observed, spec, now } = context;
  const outcome = attempt.outcome ?? "Promoted";
  const hasLost = (revision: string): boolean =>
    attempt.failure ? revision === attempt.revision && !endsAtOnce(context, attempt) : revision !== attempt.revision;
  const earlier = status.draining.filter(({ revision }) => revision !== attempt.revision);
  const leaving = observed.revisions
    .filter(
      ({ revision, ready }) => ready > 0 && hasLost(revision) && !earlier.some((old) => old.revision === revision),
    )
    .map(({ revision }) => ({ revision, until: instant(now + millis(spec.traffic.drain)) }));
  return {
    ...withAttempt(status, attempt.number, { outcome, finishedAt: instant(now) }),
    draining: [...earlier, ...leaving],
  };
}

function superseded(context: Context, attempt: Attempt): Failure | undefined {
  const { desired } = context;
  const change = desired === attempt.revision ? "spec.traffic.httpRoute changed" : `the spec now asks for ${desired}`;
  return isSettled(context) ? failure("Superseded", "inconclusive", change) : undefined;
}
