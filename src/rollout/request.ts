import { readOrder, retryOf } from "../api/resource/orders.ts";
import { activeAttempt, type RolloutStatus } from "../api/resource/status.ts";
import type { JobSpec } from "./actions.ts";
import type { Context } from "./context.ts";
import { stableJob } from "./stable/runs.ts";
import { missingSuite } from "./suites.ts";

/** The id of a `smoke run --rollout` that has had no answer yet. */
export function openRequest({ rollout, status }: Context): string | undefined {
  const order = readOrder(rollout, "run");
  // It may have been made while the attempt that it is meant for was still being debounced.
  const recent = order && [0, 1].includes((status.history[0]?.number ?? 0) - order.attempt);
  return recent && order.id !== status.request?.id ? order.id : undefined;
}

/** A request tests the revision that the spec asks for, never another in its place: that pass would mislead. */
export function requestJob(context: Context): JobSpec | undefined {
  const { status, desired, suite } = context;
  if (!openRequest(context)) return undefined;
  const attempt = activeAttempt(status);
  if (attempt) {
    if (status.pending || attempt.setback || (attempt.stage !== "testing" && attempt.stage !== "waiting"))
      return undefined;
    const { revision, number, step, excludeTags } = attempt;
    return { purpose: "request", revision, attempt: number, step, suite: attempt.suite, excludeTags, cases: [] };
  }
  return desired === status.stableRevision && suite ? stableJob(context, "request") : undefined;
}

/** Answers a request for which there will be nothing to run. */
export function refuseFutileRequest(context: Context): RolloutStatus {
  const { status, spec, desired, suite, problem } = context;
  if (!openRequest(context) || activeAttempt(status)) return status;
  if (problem) return refuseRequest(context, problem.reason, problem.message);
  const latest = status.history[0];
  if (latest && desired === status.failedRevision && !retryOf(context.rollout, latest)) {
    return refuseRequest(context, "NoCandidate", `there is no candidate: revision ${desired} was rolled back`);
  }
  return desired === status.stableRevision && !suite
    ? refuseRequest(context, "SuiteInvalid", missingSuite(spec))
    : status;
}

export function refuseRequest(context: Context, reason: string, message: string): RolloutStatus {
  return { ...context.status, request: { id: openRequest(context) ?? "", verdict: "inconclusive", reason, message } };
}
