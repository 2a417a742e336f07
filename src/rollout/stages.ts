import { names } from "../api/resource/names.ts";
import { isOrdered } from "../api/resource/orders.ts";
import { type Attempt, activeAttempt, type Failure, type Stage } from "../api/resource/status.ts";
import { candidateReplicas, shareOf } from "./attempt.ts";
import { isOverdue } from "./deadline.ts";
import { resetting, rollingBack, switching } from "./endings.ts";
import { openRequest } from "./request.ts";
import { failure } from "./result.ts";
import { rollBack } from "./rollback.ts";
import { elapsed, enter, millis, revisionNamed, type Situation } from "./situation.ts";
import { isWeightUnset, routeLack, selects, serviceLack, wantedTargetPort } from "./traffic.ts";

/** Each either enters a later stage or says what it is waiting for. */
const handlers: Record<Exclude<Stage, "done">, (situation: Situation, attempt: Attempt) => void> = {
  sizing,
  shifting,
  propagating,
  testing,
  waiting,
  promoting,
  switching,
  resetting,
  "rolling-back": rollingBack,
};

export function advance(situation: Situation): void {
  const attempt = activeAttempt(situation.status);
  while (attempt && attempt.stage !== "done") {
    const { stage } = attempt;
    situation.waitingFor = undefined;
    handlers[stage](situation, attempt);
    // A rollback's cuts must be seen to have worked, which takes a fresh look.
    if (attempt.stage === stage || situation.rollback.length > 0) return;
  }
}

function sizing(situation: Situation, attempt: Attempt): void {
  // Nothing has been tested yet, so a wrong port can still be mended.
  if (attempt.step === 0 && !situation.problem && situation.desired === attempt.revision) {
    attempt.targetPort = wantedTargetPort(situation.spec);
  }
  if (isHeld(situation, attempt) || lacksPods(situation, attempt)) return;
  if (attempt.step > 0 && attempt.route !== undefined && lacksTraffic(situation, attempt)) return;
  enter(situation, attempt, attempt.step === 0 ? "testing" : "shifting");
}

function shifting(situation: Situation, attempt: Attempt): void {
  if (!lacksTraffic(situation, attempt)) enter(situation, attempt, "propagating");
}

function propagating(situation: Situation, attempt: Attempt): void {
  if (elapsed(situation, attempt.since, millis(situation.spec.traffic.propagation)))
    enter(situation, attempt, "testing");
  else situation.waitingFor = "traffic to follow";
}

function testing(situation: Situation, attempt: Attempt): void {
  const passed = attempt.runs.some((run) => run.step === attempt.step && run.verdict === "passed");
  if (passed) enter(situation, attempt, "waiting");
  else situation.waitingFor = "the suite's verdict";
}

function waiting(situation: Situation, attempt: Attempt): void {
  const { hold, approval } = attempt.steps[attempt.step - 1] ?? {};
  if (isHeld(situation, attempt)) return;
  if (situation.status.run || openRequest(situation)) {
    situation.waitingFor = "the run that was asked for";
    return;
  }
  if (!isOrdered(situation.rollout, "promote", attempt)) {
    if (hold && !elapsed(situation, attempt.since, millis(hold))) situation.waitingFor = `the end of its ${hold} hold`;
    else if (approval) situation.waitingFor = "approval: smoke rollout promote";
    if (situation.waitingFor) return;
  }
  const last = attempt.step === attempt.steps.length;
  if (!last) attempt.step++;
  enter(situation, attempt, last ? "promoting" : "sizing");
}

function promoting(situation: Situation, attempt: Attempt): void {
  if (isHeld(situation, attempt) || lacksPods(situation, attempt)) return;
  situation.status.stableRevision = attempt.revision;
  situation.status.stableTargetPort = attempt.targetPort;
  enter(situation, attempt, "switching");
}

/** A pause or an unsettled edit keeps the traffic where it is. Neither counts against the progress deadline. */
function isHeld(situation: Situation, attempt: Attempt): boolean {
  const { rollout, status } = situation;
  if (isOrdered(rollout, "pause", attempt)) situation.waitingFor = "smoke rollout resume";
  else if (status.pending) situation.waitingFor = "an edit to settle";
  else if (attempt.stage !== "waiting" && (rollout.status.phase === "Paused" || rollout.status.pending)) {
    enter(situation, attempt, attempt.stage);
  }
  return situation.waitingFor !== undefined;
}

function lacksPods(situation: Situation, attempt: Attempt): boolean {
  const needed = candidateReplicas(attempt, situation.spec.replicas);
  const pods = revisionNamed(situation, attempt.revision);
  const ready = pods?.ready ?? 0;
  const own = names.revision(situation.rollout.metadata.name, attempt.revision);
  const lack =
    ready < needed
      ? `its pods to be ready (${ready} of ${needed}${pods?.trouble ? `; ${pods.trouble.message}` : ""})`
      : serviceLack(situation, own, attempt.revision);
  const unmade = (pods?.replicas ?? 0) < needed || !selects(situation, own, attempt.revision);
  return awaits(situation, attempt, { lack, unmade }, { reason: "PodsNotReady", verdict: "failed" });
}

function lacksTraffic(situation: Situation, attempt: Attempt): boolean {
  const { name } = situation.rollout.metadata;
  const routed = attempt.route !== undefined;
  const [front, share] = [routed ? names.canaryService(name) : name, shareOf(attempt)];
  const lack = (routed ? routeLack(situation, share) : undefined) ?? serviceLack(situation, front, attempt.revision);
  const unmade = isWeightUnset(situation, share) || !selects(situation, front, attempt.revision);
  return awaits(situation, attempt, { lack, unmade }, { reason: "RouteNotReady", verdict: "inconclusive" });
}

/** Waits for what is lacking, up to the progress deadline, and then rolls back. */
function awaits(
  situation: Situation,
  attempt: Attempt,
  { lack, unmade }: { lack?: string; unmade: boolean },
  { reason, verdict }: Pick<Failure, "reason" | "verdict">,
): boolean {
  if (lack === undefined) return false;
  const deadline = situation.spec.progressDeadline;
  if (isOverdue(situation, attempt, unmade)) {
    rollBack(situation, attempt, failure(reason, verdict, `it waited ${deadline} for ${lack}`));
  } else {
    situation.waitingFor = lack;
  }
  return true;
}
