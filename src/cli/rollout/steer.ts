import { orderPatch } from "../../api/resource/orders.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt } from "../../api/resource/status.ts";
import { exitCodes } from "../../api/verdict.ts";
import { parseDuration } from "../../base/duration.ts";
import { UsageError } from "../../base/errors.ts";
import { poll } from "../../kubernetes/client/poll.ts";
import type { Rollouts } from "../../kubernetes/client/rollouts.ts";
import { plain } from "../../reports/plain.ts";
import { isOrderDue, promotionEnding } from "../../rollout/status/ending.ts";
import { answerTo, type Order, objectionTo } from "../../rollout/status/orders.ts";
import { type FollowOptions, follow } from "./follow.ts";

/** How long the controller gets to show that it has acted. */
const answerMs = 15_000;

/** Gives an order, and says what came of it. */
export async function steer(rollouts: Rollouts, name: string, order: Order): Promise<void> {
  let rollout = await rollouts.read(name);
  if (!rollout) throw rollouts.missing(name);
  if (order === "abort" || order === "pause") rollout = await onceBegun(rollouts, rollout);
  const objection = objectionTo(order, rollout);
  const given = rollout.status.history[0];
  if (objection || !given) throw new UsageError(`cannot ${order} ${name}: ${objection}`);
  await rollouts.annotate(rollout, {
    ...(order === "promote" ? orderPatch("resume", rollout.status) : {}),
    ...orderPatch(order, rollout.status),
  });

  rollouts.deadline = performance.now() + answerMs;
  const look = async (): Promise<ReturnType<typeof answerTo>> => {
    const now = await rollouts.read(name);
    return now && answerTo(order, given, now.status);
  };
  const answer = await poll(look, { deadline: rollouts.deadline });
  if (answer?.tooLate) process.exitCode = exitCodes.failed;
  if (answer) process.stdout.write(`${plain(answer.line)}\n`);
  else
    process.stderr.write(`warning: the order to ${order} is recorded, but the controller has not carried it out yet\n`);
}

/** An order names its attempt, so one that closely follows an apply waits for that attempt to begin. */
async function onceBegun(rollouts: Rollouts, rollout: SmokeRollout): Promise<SmokeRollout> {
  if (activeAttempt(rollout.status)) return rollout;
  const deadline = performance.now() + (parseDuration(rollout.spec.debounce) ?? 0) + answerMs;
  const look = async (): Promise<SmokeRollout | undefined> => {
    const sight = await rollouts.look(rollout.metadata.name);
    if (!sight) return rollout;
    const { status } = sight.rollout;
    const isAtRest = [undefined, status.stableRevision, status.failedRevision].includes(sight.revision);
    return isAtRest || activeAttempt(status) ? sight.rollout : undefined;
  };
  const begun = await poll(look, { deadline });
  if (!begun) throw new Error("a new revision is waiting, but the controller has not begun it; no order was given");
  return begun;
}

/** Waits for the live revision to stop at a step, lets it take one more, and ends with that step's verdict. */
export function promoteAndWait(rollouts: Rollouts, name: string, options: Omit<FollowOptions, "judge">): Promise<void> {
  let from: Attempt | undefined;
  let sent = false;
  let isFirstLook = true;
  return follow(rollouts, name, {
    ...options,
    async judge(standing, { rollout, revision: live }, revision) {
      const attempt = standing.is === "under-way" && live === revision ? standing.attempt : undefined;
      // `from` is fixed before the patch, so that a lost answer cannot lead to a second step.
      if (attempt && isOrderDue(rollout, attempt, isFirstLook)) from ??= attempt;
      isFirstLook = false;
      if (!sent && from && attempt?.number === from.number && attempt.step === from.step) {
        await rollouts.annotate(rollout, orderPatch("promote", rollout.status));
        sent = true;
      }
      return promotionEnding(standing, rollout, revision, from);
    },
  });
}
