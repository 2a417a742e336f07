import { readOrder, retryOf } from "../api/resource/orders.ts";
import { activeAttempt } from "../api/resource/status.ts";
import type { JobSpec } from "./actions.ts";
import { missingSuite } from "./begin.ts";
import type { Situation } from "./situation.ts";

/** The id of a `smoke run --rollout` that has had no answer yet. */
export function openRequest({ rollout, status }: Situation): string | undefined {
  const order = readOrder(rollout, "run");
  // It may have been made while the attempt that it is meant for was still being debounced.
  const recent = order && [0, 1].includes((status.history[0]?.number ?? 0) - order.attempt);
  return recent && order.id !== status.request?.id ? order.id : undefined;
}

/** A request tests the revision that the spec asks for, never another in its place: that pass would mislead. */
export function requestBrief(situation: Situation): JobSpec | undefined {
  const { status, spec, desired, suite, problem } = situation;
  if (!openRequest(situation)) return undefined;
  const attempt = activeAttempt(status);
  if (attempt) {
    if (status.pending || (attempt.stage !== "testing" && attempt.stage !== "waiting")) return undefined;
    const { revision, number, step, excludeTags } = attempt;
    return { purpose: "request", revision, attempt: number, step, suite: attempt.suite, excludeTags, cases: [] };
  }
  const latest = status.history[0];
  if (problem) return refuseRequest(situation, problem.reason, problem.message);
  if (latest && desired === status.failedRevision && !retryOf(situation.rollout, latest)) {
    return refuseRequest(situation, "NoCandidate", `there is no candidate: revision ${desired} was rolled back`);
  }
  if (desired !== status.stableRevision) return undefined;
  if (!suite) return refuseRequest(situation, "SuiteInvalid", missingSuite(spec));
  const { excludeTags } = spec.smoke;
  return { purpose: "request", revision: desired, attempt: 0, step: 0, suite: suite.hash, excludeTags, cases: [] };
}

export function refuseRequest(situation: Situation, reason: string, message: string): undefined {
  situation.status.request = { id: openRequest(situation) ?? "", verdict: "inconclusive", reason, message };
}
