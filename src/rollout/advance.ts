import { formerStable } from "../api/resource/interventions.ts";
import { drainOf } from "../api/resource/spec.ts";
import { type Attempt, activeAttempt, type Failure, type RolloutStatus, type Stage } from "../api/resource/status.ts";
import { entering, isOpen, isUndo, keepsPins, withAttempt } from "./attempt.ts";
import { isSettled } from "./begin.ts";
import { type Context, type Transition, withStatus } from "./context.ts";
import { isExcused, isSoleServer, rerun, takeOver, waitOut } from "./excuses.ts";
import { displacement } from "./interventions.ts";
import { failure } from "./result.ts";
import { endsAtOnce, failuresOf, rollBack, rollbackCause } from "./rollback.ts";
import { cancelRun } from "./runs.ts";
import { bakeAfter } from "./stable/bake.ts";
import { withoutRevision } from "./stable/record.ts";
import { stageRules } from "./stages.ts";
import { instant, millis } from "./time.ts";

/** Takes the attempt as far as what was seen allows. A failure comes before any stage. */
export function advance(seen: Context, before: Attempt): Transition {
  if (!isOpen(before)) return followStages(seen);
  const attempt = { ...before, ...rerun(seen, before), ...takeOver(seen, before) };
  const context = withStatus(seen, withAttempt(seen.status, attempt.number, attempt));
  const cause = rollbackCause(context, attempt);
  if (cause) return fail(seen, before, cause);

  const successor = displacement(context) ?? superseded(context, attempt);
  if (successor && !isSoleServer(context, attempt)) return fail(seen, before, successor);
  // A change of route brings no other revision that could take over from it.
  if (successor && (context.desired !== attempt.revision || displacement(context))) return standIn(context, attempt);

  const [excused] = failuresOf(context, attempt);
  return excused ? { status: context.status, waiting: waitOut(attempt, excused) } : followStages(context);
}

function followStages(context: Context): Transition {
  const { status } = context;
  const attempt = activeAttempt(status);
  if (!attempt || attempt.stage === "done") return { status };
  const next = stageRules[attempt.stage](context, attempt);
  if ("wait" in next) return { status, waiting: next };
  if ("fail" in next) {
    return isExcused(context, attempt, next.fail)
      ? { status, waiting: waitOut(attempt, next.fail) }
      : fail(context, attempt, next.fail);
  }
  const moved = "go" in next ? enter(context, attempt, next.go) : withAttempt(status, attempt.number, next.amend);
  return followStages(withStatus(context, moved));
}

/** A rollback's cuts must be seen to have worked, which takes a fresh look. A first revision has nothing to cut. */
function fail(context: Context, attempt: Attempt, cause: Failure): Transition {
  const status = rollBack(context, attempt, cause);
  return status.stableRevision === "" ? followStages(withStatus(context, status)) : { status };
}

/** The only revision that can serve takes dead stable's place, so that its successor has something to take over from. */
function standIn(context: Context, attempt: Attempt): Transition {
  const stopped = cancelRun(context.status, "another revision is to follow", context.now);
  const status = withAttempt(stopped, attempt.number, { bypass: { by: "outage" }, setback: undefined });
  return followStages(withStatus(context, enter(withStatus(context, status), attempt, "switching")));
}

function enter(context: Context, attempt: Attempt, stage: Stage): RolloutStatus {
  const step = stage === "sizing" ? attempt.step + 1 : attempt.step;
  const status = withAttempt(context.status, attempt.number, { ...entering(stage, context.now), step });
  if (stage === "switching") return commit(withStatus(context, status), attempt);
  return stage === "done" ? finish(withStatus(context, status), attempt) : status;
}

/** The candidate becomes stable. After an undo, what the spec asks for is held down like a rolled-back revision. */
function commit(context: Context, before: Attempt): RolloutStatus {
  const attempt = activeAttempt(context.status) ?? before;
  const { revision, targetPort, images, bypass } = attempt;
  const undone = isUndo(attempt) || undefined;
  const { desired } = context;
  const status = undone ? withUndone(context, attempt) : context.status;
  const { stableRevision: old, failedRevision: failed, stableStoodIn: stoodIn, stableSuite: suite } = status;
  const former = {
    revision: old,
    targetPort: status.stableTargetPort,
    images: status.stableImages,
    suite,
    undone,
    stoodIn,
  };
  const holdsOld = undone && (desired === old || failed === "" || failed === revision);
  return {
    ...status,
    stableRevision: revision,
    stableTargetPort: targetPort,
    stableImages: images,
    stableSuite: attempt.suite,
    stableStoodIn: bypass?.by === "outage" || undefined,
    bake: bakeAfter(context, attempt),
    // What was said of the old revision is not held against the new one.
    ...{ alarm: undefined, recoveredAt: undefined, stableRun: undefined },
    watch: status.watch && { ...status.watch, trends: undefined, downSince: undefined },
    formerStable: old === "" ? [] : [former, ...formerStable(status)],
    failedRevision: holdsOld ? old : failed,
  };
}

/** The revision's conversations leave the record, and the attempt that promoted it says what became of it. */
function withUndone({ status: before, now }: Context, undo: Attempt): RolloutStatus {
  const { stableRevision, record, history } = before;
  const status = { ...before, record: record && withoutRevision(record, stableRevision) };
  const promotion = history.find(({ revision }) => revision === stableRevision);
  const undone = { attempt: undo.number, at: instant(now), reason: undo.bypass?.reason };
  return promotion ? withAttempt(status, promotion.number, { undone }) : status;
}

/** The pods that have lost their traffic start to drain: the candidate's, or after a promotion all the others. */
function finish(context: Context, attempt: Attempt): RolloutStatus {
  const { status, observed, spec, now } = context;
  const hasLost = (revision: string): boolean =>
    attempt.failure
      ? revision === attempt.revision && !endsAtOnce(context, attempt)
      : revision !== attempt.revision && revision !== status.restart?.trial;
  const pinned = spec.traffic.affinity && keepsPins(attempt) ? attempt.replaces : undefined;
  const earlier = status.draining.filter(({ revision }) => revision !== attempt.revision);
  const [drain, propagation] = [millis(drainOf(spec)), millis(spec.traffic.propagation)];
  // Kept-alive connections through a plain Service go on reaching the pods of what was undone.
  const isUrgent = isUndo(attempt) && !context.router.weighted;
  const until = instant(now + (isUrgent ? Math.min(drain, propagation) : drain));
  const leaving = observed.revisions
    .filter(
      ({ revision, ready }) => ready > 0 && hasLost(revision) && !earlier.some((old) => old.revision === revision),
    )
    .map(({ revision }) => ({ revision, until, pinned: revision === pinned || undefined }));
  const ended = withAttempt(status, attempt.number, { ...outcomeOf(attempt), finishedAt: instant(now) });
  return { ...ended, draining: [...earlier, ...leaving] };
}

function outcomeOf({ outcome = "Promoted", bypass }: Attempt): Partial<Attempt> {
  if (bypass?.by !== "outage") return { outcome };
  const why = "it serves until the next revision does, since stable had no ready pod";
  return { outcome: "Superseded", failure: failure("Superseded", "inconclusive", why) };
}

function superseded(context: Context, attempt: Attempt): Failure | undefined {
  const { desired } = context;
  const change = desired === attempt.revision ? "spec.traffic.httpRoute changed" : `the spec now asks for ${desired}`;
  return isSettled(context) && !isUndo(attempt) ? failure("Superseded", "inconclusive", change) : undefined;
}
