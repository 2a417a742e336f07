import { specSchema } from "../../src/api/resource/spec.ts";
import { statusSchema } from "../../src/api/resource/status.ts";

const time = "2026-01-01T00:00:00.000Z";

export const gatedSteps = [{ weight: 5, approval: true }, { weight: 25, approval: true }, { weight: 100 }];

/** An attempt that has passed every step before `step`, and that one too unless it is still testing. */
export function attempt(number: number, revision: string, more: Record<string, unknown> = {}) {
  const { step = 1, stage = "testing" } = more as { step?: number; stage?: string };
  const passes = stage === "testing" || stage === "sizing" || more.failure ? step : step + 1;
  const runs = Array.from({ length: passes }, (_, index) => ({
    ...{ job: `agent-${number}-${index}`, jobUid: "u", purpose: "step", revision, attempt: number, step: index },
    ...{ startedAt: time, finishedAt: "2026-01-01T00:00:12.000Z", verdict: "passed" },
  }));
  const frozen = { suite: "s", excludeTags: [], steps: gatedSteps };
  return { number, revision, ...frozen, step, stage, since: time, startedAt: time, retries: 0, runs, ...more };
}

export const promoted = (number: number, revision: string) =>
  attempt(number, revision, { step: 3, stage: "done", outcome: "Promoted" });

export function rolledBack(number: number, revision: string, failure = {}, more = {}) {
  const findings = [{ case: "refund-once", check: "ledger", verdict: "failed", message: "found 2 refunds" }];
  const cause = { reason: "CaseFailed", verdict: "failed", message: "refund-once failed", findings, ...failure };
  return attempt(number, revision, { step: 2, stage: "done", outcome: "RolledBack", failure: cause, ...more });
}

export function condition(type: string, holds: boolean, message = "") {
  return { type, status: holds ? "True" : "False", reason: type, message, lastTransitionTime: time };
}

/** A reading in which the live inputs come to `revision`. Unless told otherwise, `aaaa` is stable and all is seen. */
export function reading(revision: string | undefined, status = {}, metadata = {}, spec = {}) {
  const current = { phase: "Healthy", observedGeneration: 1, stableRevision: "aaaa", desiredRevision: revision ?? "" };
  const history = [promoted(1, "aaaa")];
  return {
    revision,
    rollout: {
      metadata: { name: "agent", namespace: "shop", uid: "u", generation: 1, resourceVersion: "1", ...metadata },
      spec: specSchema.parse({ template: {}, smoke: { suite: { configMap: "cases" } }, ...spec }),
      status: statusSchema.parse({ ...current, history, conditions: [condition("Ready", true)], ...status }),
    },
  };
}

export const ordered = (orders: Record<string, string>) => ({
  annotations: Object.fromEntries(Object.entries(orders).map(([name, value]) => [`smokegate.dev/${name}`, value])),
});
