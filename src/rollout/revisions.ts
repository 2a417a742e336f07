import { configMapNamed, versionedConfigMaps } from "../api/resource/revision.ts";
import { activeAttempt } from "../api/resource/status.ts";
import { candidateReplicas, isCommitted, isOpen } from "./attempt.ts";
import { endsAtOnce } from "./endings.ts";
import type { ObservedRevision } from "./observed.ts";
import { elapsed, revisionNamed, type Situation } from "./situation.ts";
import { frontsOf } from "./traffic.ts";

/** Gives stable and the candidate their pods, and takes the others' away once nothing can reach them. */
export function sizeRevisions(situation: Situation): void {
  const { status, spec, observed, actions } = situation;
  const attempt = activeAttempt(status);
  const candidate = attempt && isOpen(attempt) ? attempt : undefined;
  status.draining = status.draining.filter(({ until }) => !elapsed(situation, until, 0));

  if (status.stableRevision !== "") size(situation, status.stableRevision, spec.replicas);
  if (candidate) {
    const kept = isDraining(situation, candidate.revision) ? revisionNamed(situation, candidate.revision)?.replicas : 0;
    size(situation, candidate.revision, Math.max(kept ?? 0, candidateReplicas(candidate, spec.replicas)));
  }
  for (const pods of observed.revisions) {
    const { revision } = pods;
    if (revision === status.stableRevision || revision === candidate?.revision || isNeeded(situation, pods)) continue;
    if (pods.replicas > 0) actions.push({ type: "scale-revision", revision, replicas: 0 });
    else if (!status.history.some((past) => past.revision === revision)) {
      actions.push({ type: "delete-revision", revision });
    }
  }
}

/** The live suite stays too: it is frozen just before the attempt or run that names it is recorded. */
export function dropSuites({ observed, status, suite, actions }: Situation): void {
  const running = observed.jobs.find(({ name }) => name === status.run?.job);
  const needed = [status.history[0]?.suite, running?.jobSpec.suite, suite?.hash];
  for (const hash of observed.suites) if (!needed.includes(hash)) actions.push({ type: "delete-suite", suite: hash });
}

function size(situation: Situation, revision: string, wanted: number): void {
  const { spec, observed, actions } = situation;
  const pods = revisionNamed(situation, revision);
  const replicas = isUnderTest(situation, revision) ? Math.max(wanted, pods?.replicas ?? 0) : wanted;
  if ((!pods || pods.incomplete) && revision === situation.desired) {
    const found = versionedConfigMaps(spec).map((name) => [name, configMapNamed(observed.configMaps, name)]);
    const configMaps = Object.fromEntries(found.filter(([, data]) => data));
    actions.push({ type: "create-revision", revision, replicas, template: spec.template, configMaps });
  } else if (pods && pods.replicas !== replicas && !(pods.incomplete && pods.replicas === 0)) {
    actions.push({ type: "scale-revision", revision, replicas });
  }
}

/** Any of its pods may hold a turn of the run, a conversation or spans that are not exported yet. */
function isUnderTest({ status }: Situation, revision: string): boolean {
  const attempt = activeAttempt(status);
  const isNext = attempt?.revision === revision && attempt.stage === "testing";
  return isNext || status.run?.revision === revision;
}

function isNeeded(situation: Situation, { revision }: ObservedRevision): boolean {
  const attempt = activeAttempt(situation.status);
  const fronts = frontsOf(situation);
  if (fronts.some((service) => service.revision === revision)) return true;
  if (fronts.some(({ endpoints }) => endpoints.includes(revision))) return true;
  if (attempt?.revision === revision) return !endsAtOnce(attempt);
  // The old stable revision starts to drain only when the promotion is complete.
  return isDraining(situation, revision) || (attempt !== undefined && isCommitted(attempt));
}

function isDraining({ status }: Situation, revision: string): boolean {
  return status.draining.some((entry) => entry.revision === revision);
}
