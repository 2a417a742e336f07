import { isOrdered } from "../../api/resource/orders.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, weightAt } from "../../api/resource/status.ts";
import { exitCodes } from "../../api/verdict.ts";
import { gateOf } from "../attempt.ts";
import type { RolloutProgress } from "./progress.ts";

export interface Ending {
  result: "promoted" | "rolled-back" | "superseded" | "step-passed" | "open" | "timed-out";
  code: number;
  line: string;
}

/** How `status` ends, if it does. */
export function endingOf(progress: RolloutProgress, revision: string): Ending | undefined {
  switch (progress.is) {
    case "promoted":
      return { result: "promoted", code: exitCodes.passed, line: `Revision ${revision} is promoted.` };
    case "rolled-back": {
      const { outcome, undone } = progress.attempt ?? {};
      const why = undone?.reason ? `, since ${undone.reason}` : "";
      const how = outcome === "Promoted" ? ` by an undo${why}; \`smoke rollout retry\` tries it again` : "";
      return { result: "rolled-back", code: exitCodes.failed, line: `Revision ${revision} was rolled back${how}.` };
    }
    case "superseded": {
      const line = `Revision ${revision} was not promoted: ${progress.by} has taken its place.`;
      return { result: "superseded", code: exitCodes.failed, line };
    }
    default:
      return undefined;
  }
}

function stepPassed(attempt: Attempt, step: number): Ending {
  const where = step === 0 ? "before traffic" : `step ${step}, at ${weightAt(attempt, step)}%`;
  return { result: "step-passed", code: exitCodes.passed, line: `Revision ${attempt.revision} passed ${where}.` };
}

/** Whether `promote --wait` gives its order now. It ends a hold, or goes on unseen, only if it can have been run for nothing else. */
export function isOrderDue(rollout: SmokeRollout, attempt: Attempt, isFirstLook: boolean, now: number): boolean {
  const gate = gateOf(rollout, attempt, now);
  if (attempt.watch?.asking || gate === "hold") return isFirstLook && !attempt.steps[attempt.step - 1]?.approval;
  return gate === "approval";
}

/** How `status --until-approval` ends. A gate that has been told to open is no longer one. */
export function approvalEnding(progress: RolloutProgress, rollout: SmokeRollout, now: number): Ending | undefined {
  if (progress.is !== "under-way") return undefined;
  const { attempt } = progress;
  const stays = gateOf(rollout, attempt, now) === "approval" && !isOrdered(rollout, "promote", attempt);
  return stays && !attempt.watch?.asking ? stepPassed(attempt, attempt.step) : undefined;
}

/** How `promote --wait` ends. `from` is where it gave its order, once it has. */
export function promotionEnding(
  progress: RolloutProgress,
  rollout: SmokeRollout,
  revision: string,
  from: Pick<Attempt, "number" | "step"> | undefined,
  now: number,
): Ending | undefined {
  if (progress.is === "rolled-back") {
    const { reason, verdict = "failed" } = progress.attempt?.failure ?? {};
    const ending = endingOf(progress, revision);
    return ending && { ...ending, code: exitCodes[reason === "Aborted" ? "failed" : verdict] };
  }
  if (progress.is !== "under-way") return endingOf(progress, revision);
  const { attempt } = progress;
  if (!from) return undefined;
  if (attempt.number !== from.number) {
    // The approval was for one attempt, and this one has started from the top.
    const { failure } = rollout.status.history.find(({ number }) => number === from.number) ?? {};
    const line = `Revision ${revision} was rolled back, and is being tried again. ${failure?.message ?? ""}`.trim();
    return { result: "rolled-back", code: exitCodes[failure?.verdict ?? "inconclusive"], line };
  }
  if (attempt.failure || attempt.stage === "rolling-back" || isOrdered(rollout, "abort", attempt)) return undefined;
  const next = from.step + 1;
  const passed = attempt.runs.some(({ step, verdict }) => step === next && verdict === "passed");
  // After the last step comes promotion, and a pipeline that ends here should see it through.
  const promotionFollows = next >= attempt.steps.length && !approvalEnding(progress, rollout, now);
  return passed && !promotionFollows && !attempt.watch?.asking ? stepPassed(attempt, next) : undefined;
}
