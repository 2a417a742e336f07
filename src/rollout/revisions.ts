import { formerStable } from "../api/resource/interventions.ts";
import { activeAttempt, type RolloutStatus } from "../api/resource/status.ts";
import type { Action } from "./actions.ts";
import { candidateReplicas, isCommitted, isOpen } from "./attempt.ts";
import { fingerprintOf, versionedContents } from "./changes.ts";
import { type Context, revisionNamed } from "./context.ts";
import { trimHistory } from "./harm.ts";
import type { ObservedRevision } from "./observed.ts";
import { endsAtOnce } from "./rollback.ts";
import { currentJob } from "./runs.ts";
import { instant, millis } from "./time.ts";
import { frontsOf } from "./traffic.ts";

/** Drops what is past its time or its limit, so that its objects are no longer kept. */
export function expire({ status, spec, now }: Context): RolloutStatus {
  const draining = status.draining.flatMap((entry) => {
    if (now < Date.parse(entry.until)) return entry;
    // The pods outlast their pins by as long as the gateway may take to let go of those.
    const until = now + millis(spec.traffic.propagation);
    return entry.pinned && until > now ? { revision: entry.revision, until: instant(until) } : [];
  });
  return {
    ...trimHistory(status, spec.historyLimit),
    draining,
    formerStable: formerStable(status).slice(0, Math.max(spec.historyLimit - 1, spec.rollbackWindow)),
  };
}

/** Gives stable and the candidate their pods, and takes the others' away once nothing can reach them. */
export function revisionActions(context: Context): Action[] {
  const { status, spec, observed } = context;
  const attempt = activeAttempt(status);
  const sizes = new Map(status.stableRevision === "" ? [] : [[status.stableRevision, spec.replicas]]);
  if (attempt && isOpen(attempt)) {
    const kept = isDraining(context, attempt.revision) ? revisionNamed(context, attempt.revision)?.replicas : 0;
    sizes.set(attempt.revision, Math.max(kept ?? 0, candidateReplicas(attempt, spec.replicas)));
  }
  const spare = observed.revisions.filter((pods) => !sizes.has(pods.revision) && !isNeeded(context, pods));
  return [
    ...[...sizes].flatMap(([revision, replicas]) => resize(context, revision, replicas)),
    ...spare.flatMap((pods) => retire(context, pods)),
  ];
}

/** The spec may move on, and then nothing else says what stable is made of. */
export function backupActions(context: Context): Action[] {
  const pods = revisionNamed(context, context.status.stableRevision);
  return pods?.backup === "missing" && !pods.incomplete ? [{ type: "back-up-revision", revision: pods.revision }] : [];
}

function resize(context: Context, revision: string, wanted: number): Action[] {
  const { spec } = context;
  const pods = revisionNamed(context, revision);
  const replicas = isUnderTest(context, revision) ? Math.max(wanted, pods?.replicas ?? 0) : wanted;
  if ((!pods || pods.incomplete) && revision === context.desired) {
    const configMaps = versionedContents(context);
    return [
      {
        type: "create-revision",
        revision,
        replicas,
        template: spec.template,
        configMaps,
        fingerprint: fingerprintOf(context, revision),
      },
    ];
  }
  if (pods?.incomplete && pods.backup === "kept") return [{ type: "restore-revision", revision }];
  const scales = pods && pods.replicas !== replicas && !(pods.incomplete && pods.replicas === 0);
  return scales ? [{ type: "scale-revision", revision, replicas }] : [];
}

function retire({ status }: Context, { revision, replicas }: ObservedRevision): Action[] {
  if (replicas > 0) return [{ type: "scale-revision", revision, replicas: 0 }];
  const isKept = [...status.history, ...formerStable(status)].some((past) => past.revision === revision);
  return isKept ? [] : [{ type: "delete-revision", revision }];
}

/** Any of its pods may hold a turn of the run, a conversation or spans that are not exported yet. */
function isUnderTest({ status }: Context, revision: string): boolean {
  const attempt = activeAttempt(status);
  const isNext = attempt?.revision === revision && attempt.stage === "testing";
  return isNext || status.run?.revision === revision;
}

function isNeeded(context: Context, { revision }: ObservedRevision): boolean {
  const attempt = activeAttempt(context.status);
  const fronts = frontsOf(context);
  if (revision === context.status.restart?.trial) return true;
  // A run that has failed still has its fixtures to tear down.
  if (currentJob(context)?.jobSpec.trial === revision) return true;
  if (fronts.some((service) => service.revision === revision)) return true;
  if (fronts.some(({ endpoints }) => endpoints.includes(revision))) return true;
  if (context.spec.traffic.route && context.observed.route?.own?.stamps?.pinned.includes(revision)) return true;
  if (attempt?.revision === revision) return !endsAtOnce(context, attempt);
  // The old stable revision starts to drain only when the promotion is complete.
  return isDraining(context, revision) || (attempt !== undefined && isCommitted(attempt));
}

function isDraining({ status }: Context, revision: string): boolean {
  return status.draining.some((entry) => entry.revision === revision);
}
