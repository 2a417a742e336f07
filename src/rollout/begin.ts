import { releaseAnnotation } from "../api/resource/names.ts";
import { retryOf } from "../api/resource/orders.ts";
import { plannedSteps, type RolloutSpec, suiteKey } from "../api/resource/spec.ts";
import { type Attempt, activeAttempt } from "../api/resource/status.ts";
import { failure } from "./result.ts";
import { rollBack } from "./rollback.ts";
import { cancelRun } from "./runs.ts";
import { instant, type Situation } from "./situation.ts";
import { wantedTargetPort } from "./traffic.ts";

/** Starts an attempt, from the top, for a settled new revision or for a retry. */
export function beginIfDue(situation: Situation, settled: boolean): void {
  const { status, spec, desired, suite } = situation;
  if (activeAttempt(status) || situation.problem || desired === undefined || desired === status.stableRevision) return;
  const latest = status.history[0];
  const retry = latest?.revision === desired ? retryOf(situation.rollout, latest) : undefined;
  if (desired === status.failedRevision) {
    // A run that is still ending may yet report a case that failed.
    if (!retry || (retry === "automatic" && status.run)) return;
  } else if (!settled) {
    return;
  }
  if (suite && !freezeSuite(situation, suite.hash)) return;
  if (status.run?.purpose === "diagnosis") cancelRun(situation, "a new attempt began");

  const now = instant(situation.now);
  const attempt: Attempt = {
    number: (latest?.number ?? 0) + 1,
    revision: desired,
    release: situation.rollout.metadata.annotations?.[releaseAnnotation],
    route: spec.traffic.httpRoute,
    targetPort: wantedTargetPort(spec),
    suite: suite?.hash ?? "",
    excludeTags: spec.smoke.excludeTags,
    steps: status.stableRevision === "" ? [] : plannedSteps(spec.steps),
    step: 0,
    stage: "sizing",
    since: now,
    startedAt: now,
    retries: latest && retry === "automatic" && desired === status.failedRevision ? latest.retries + 1 : 0,
    runs: [],
  };
  status.history = [attempt, ...status.history];
  status.pending = undefined;
  status.failedRevision = "";
  if (!suite) rollBack(situation, attempt, failure("SuiteInvalid", "inconclusive", missingSuite(spec)));
}

/** Whether a frozen copy exists. If not, one is made, provided that the live suite is still the same. */
export function freezeSuite({ observed, suite, actions }: Situation, hash: string): boolean {
  if (observed.suites.includes(hash)) return true;
  if (suite?.hash === hash) actions.push({ type: "freeze-suite", suite: hash, text: suite.text });
  return false;
}

export function missingSuite(spec: RolloutSpec): string {
  return `spec.smoke.suite.configMap: there is no ConfigMap ${spec.smoke.suite.configMap} with the key ${suiteKey}`;
}
