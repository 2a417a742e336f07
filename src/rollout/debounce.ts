import { canonicalJson, digest } from "../api/resource/revision.ts";
import { activeAttempt } from "../api/resource/status.ts";
import { elapsed, instant, millis, type Situation } from "./situation.ts";

/** Tracks a change of revision in `status.pending`, and says whether its inputs have been still for long enough. */
export function debounce(situation: Situation): boolean {
  const { status, spec, desired } = situation;
  const attempt = activeAttempt(status);
  const changed = attempt
    ? desired !== attempt.revision || spec.traffic.httpRoute !== attempt.route
    : desired !== (status.failedRevision || status.stableRevision);
  if (desired === undefined || !changed) {
    status.pending = undefined;
    return false;
  }
  const inputs = digest(
    canonicalJson([desired, situation.suite?.hash, spec.steps, spec.traffic.httpRoute, spec.service]),
  );
  if (status.pending?.inputs !== inputs) status.pending = { inputs, since: instant(situation.now) };
  if (!elapsed(situation, status.pending.since, millis(spec.debounce))) return false;

  if (desired !== status.failedRevision) status.failedRevision = "";
  if (!attempt && desired === status.stableRevision) status.pending = undefined;
  return true;
}
