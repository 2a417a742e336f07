// Harm belongs to a revision. Each attempt keeps what was seen while it had customers, and an attempt that leaves the
// history hands that on to `status.earlierHarm`.
import { formerStable } from "../api/resource/interventions.ts";
import type { Attempt, RolloutStatus } from "../api/resource/status.ts";
import type { AttemptWatch, Harm } from "../api/resource/watch.ts";
import { withTraces } from "../api/watch-job.ts";
import { clip } from "../base/text.ts";
import { becameStable, hadTraffic, withAttempt } from "./attempt.ts";
import type { Context } from "./context.ts";
import { watchOf } from "./watch/job.ts";

const maxRevisions = 30;
const maxTextLength = 600;
/** A revision that fails in one of these ways while it has traffic may have done the same to customers. */
const doubtfulReasons = ["CaseFailed", "LiveRegression", "MetricFailed"];

export function totalHarm(parts: readonly (Partial<Harm> | undefined)[]): Harm {
  const sum = (key: "conversations" | "harmed" | "possiblyHarmed"): number =>
    parts.reduce((total, part) => Math.max(0, total + (part?.[key] ?? 0)), 0);
  const first = (key: "finding" | "doubt"): string | undefined => {
    const text = parts.find((part) => part?.[key])?.[key];
    return text && clip(text, maxTextLength);
  };
  const counts = { conversations: sum("conversations"), harmed: sum("harmed"), possiblyHarmed: sum("possiblyHarmed") };
  return { ...counts, finding: first("finding"), doubt: first("doubt") };
}

/** What was seen of an attempt's customers, before and after its promotion. Undefined if it had none. */
export function harmIn(attempt: Attempt): Harm | undefined {
  const { watch, served, failure, undone } = attempt;
  const finding = failure?.reason === "LiveFinding" ? failure.message : undefined;
  const doubt = doubtfulReasons.includes(failure?.reason ?? "") ? failure?.message : undone?.reason;
  // The watch's own doubt is about whether a step may end.
  const harm = counted(totalHarm([{ ...watch, doubt: undefined }, served, { finding, doubt }]));
  return hadTraffic(attempt) || harm.harmed + harm.possiblyHarmed > 0 ? harm : undefined;
}

/** The same, over all of a revision's attempts. */
export function harmBy(status: RolloutStatus, revision: string): Harm | undefined {
  const isOwn = (each: { revision: string }): boolean => each.revision === revision;
  const earlier = status.earlierHarm?.filter(isOwn).map(counted) ?? [];
  const parts = [...earlier, ...status.history.filter(isOwn).reverse().map(harmIn)];
  return parts.some(Boolean) || hasBeenStable(status, revision) ? totalHarm(parts) : undefined;
}

/** The status with only its newest attempts. */
export function trimHistory(status: RolloutStatus, limit: number): RolloutStatus {
  return status.history.slice(limit).reduceRight(
    (sofar, attempt) => {
      const harm = harmIn(attempt);
      return harm ? withEarlier(sofar, attempt.revision, harm) : sofar;
    },
    { ...status, history: status.history.slice(0, limit) },
  );
}

/** Whether what is seen of a revision now is its doing as stable. Up to its promotion, its attempt's watch counts it. */
export function servesAsStable(status: RolloutStatus, revision: string): boolean {
  const latest = status.history.find((each) => each.revision === revision);
  return latest ? becameStable(latest) : hasBeenStable(status, revision);
}

/** Adds what a revision did as stable, to the attempt that made it so. */
export function withServed(status: RolloutStatus, revision: string, more: Partial<Harm>): RolloutStatus {
  const attempt = status.history.find((each) => each.revision === revision && becameStable(each));
  return attempt
    ? withAttempt(status, attempt.number, { served: totalHarm([attempt.served, more]) })
    : withEarlier(status, revision, more);
}

/** An attempt's counts go on from those of the Jobs that watched it before. */
export function withCounts(watch: AttemptWatch, counts: Partial<Harm>): AttemptWatch {
  const { conversations, harmed, possiblyHarmed } = totalHarm([watch.beforeRestart, counts]);
  return { ...watch, conversations, harmed: Math.max(harmed, watch.harmed), possiblyHarmed };
}

/** Keeps what would go with a watch's Job, or with the end of the alarm. */
export function noteHarm(context: Context): RolloutStatus {
  const { status } = context;
  const noted = { ...status, history: status.history.map((attempt) => withFindings(context, attempt)) };
  const causes = status.alarm?.causes ?? [];
  const finding = causes.find(({ reason }) => reason === "LiveFinding")?.message;
  const hasFailed = status.stableRun?.verdict === "failed";
  const doubt = causes.find(
    ({ reason }) => reason === "LiveRegression" || (reason === "RunFailed" && hasFailed),
  )?.message;
  return finding || doubt ? withServed(noted, status.stableRevision, { finding, doubt }) : noted;
}

/** A candidate's last spans, and its ledger, may be read well after an abort, and after the next attempt has begun. */
function withFindings(context: Context, attempt: Attempt): Attempt {
  const { number, revision, watch, failure } = attempt;
  const { harm, progress } = (watch && watchOf(context, attempt)?.log) ?? {};
  const isBack = context.status.history.some(
    (later) => later.number > number && later.revision === revision && hadTraffic(later),
  );
  if (!watch || isBack) return attempt;
  const counts = failure && progress?.counts.revisions[1];
  const latest = counts ? withCounts(watch, counts) : watch;
  const isNews = latest.harmed > watch.harmed || (latest.possiblyHarmed ?? 0) > (watch.possiblyHarmed ?? 0);
  const finding = harm?.reason === "LiveFinding" ? withTraces(harm.message, harm.traceIds) : undefined;
  return { ...attempt, watch: { ...(isNews ? latest : watch), finding: totalHarm([watch, { finding }]).finding } };
}

/** A finding is known before its conversation is counted. */
function counted(harm: Harm): Harm {
  return harm.finding && harm.harmed === 0 ? { ...harm, harmed: 1 } : harm;
}

function hasBeenStable(status: RolloutStatus, revision: string): boolean {
  return revision === status.stableRevision || formerStable(status).some((former) => former.revision === revision);
}

/** Beyond the limit, those that did no harm go first. One that serves, is held down or is being tried never goes. */
function withEarlier(status: RolloutStatus, revision: string, more: Partial<Harm>): RolloutStatus {
  const { earlierHarm = [], stableRevision, failedRevision, history } = status;
  const known = earlierHarm.find((each) => each.revision === revision);
  const all = [{ ...totalHarm([known, more]), revision }, ...earlierHarm.filter((each) => each !== known)];
  const inUse = [stableRevision, failedRevision, ...history.map((each) => each.revision)];
  const rank = (each: (typeof all)[number]): number =>
    inUse.includes(each.revision) ? 0 : counted(each).harmed ? 1 : each.possiblyHarmed || each.doubt ? 2 : 3;
  return { ...status, earlierHarm: all.sort((a, b) => rank(a) - rank(b)).slice(0, maxRevisions) };
}
