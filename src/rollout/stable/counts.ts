// A watch only counts. What its counts say of the serving revision is decided here and kept in the status, so that
// nothing but the last minute is lost with a watch or a controller.
import { parseKind, type StableRecord } from "../../api/live.ts";
import { changedScopes, combined, noRecord, type RuleHashes, type Served, scopeOf } from "../../api/record.ts";
import type { AlarmCause, ServingWatch, Trend } from "../../api/resource/stable.ts";
import { maxMessageLength, type RolloutStatus } from "../../api/resource/status.ts";
import { withTraces } from "../../api/watch-job.ts";
import { clip } from "../../base/text.ts";
import { type Context, withStatus } from "../context.ts";
import { servesAsStable, withServed } from "../harm.ts";
import type { WatchProgress } from "../observed.ts";
import { instant } from "../time.ts";
import { causesAfter, causesOf, withCauses } from "./alarm.ts";
import { isBaking } from "./bake.ts";
import * as rates from "./rates.ts";
import { harmCounted, sumOf, underRules, withConversations, withPeriod } from "./record.ts";

const writeEveryMs = 60_000;
/** One finding gives no rate to wait for the end of. */
const turnsAfterFinding = 100;
/** At this evidence of more errors, an outage may have begun. */
const outageEvidence = 20;

/** Judges what has come since the counts were last taken. They are taken again if that is bad, or `isForced`, or once a minute. */
export function takeCounts(context: Context, { at, serving }: WatchProgress, isForced: boolean): RolloutStatus {
  const { watch } = context.status;
  if (!watch || !serving || at < (watch.countedAt ?? "")) return context.status;
  const status = withRules(context, serving.rules);
  const blocks = Object.entries(serving.revisions).map(
    ([revision, served]) => [revision, combined(served, watch.counted?.[revision] ?? noRecord, -1)] as const,
  );
  if (!blocks.some(([, block]) => block.turns + Object.keys(block.counts).length > 0)) return status;

  // In the decision that promotes, what came before is still the old revision's, which is past judging.
  const { stableRevision, alarm } = context.rollout.status;
  const block = blocks.find(([revision]) => revision === stableRevision)?.[1] ?? noRecord;
  const examples = serving.revisions[stableRevision]?.examples ?? {};
  const isPromotion = stableRevision !== status.stableRevision;
  const isUnfit = alarm !== undefined || status.formerStable?.[0]?.undone === true;
  const judged = isPromotion
    ? withBlock(status, stableRevision, isUnfit ? undefined : block)
    : judge(withStatus(context, status), block, examples);

  const isFirst = sumOf(status.record?.parts).turns < rates.minTurns && block.turns >= rates.minTurns && !alarm;
  const isLate = isFirst || Date.parse(at) - Date.parse(watch.countedAt ?? watch.readSince ?? at) >= writeEveryMs;
  const isNews = causesOf(judged).some(({ key }) => !causesOf(status).some((known) => known.key === key));
  // The last customers of a revision that was undone are judged after it has gone.
  const hasHarmedLast = blocks.some(([revision, { counts }]) => revision === status.failedRevision && counts.harmed);
  if (!(isForced || isPromotion || isLate || isNews || hasHarmedLast)) return status;
  const served = blocks.filter(([revision]) => servesAsStable(context.rollout.status, revision));
  const told = served.reduce((sofar, [revision, each]) => withServed(sofar, revision, harmCounted(each)), judged);
  const periods = withPeriod(watch.periods, sumOf(served.map(([, each]) => each)), at);
  return { ...told, watch: { ...(told.watch ?? watch), ...countsAt({ at, serving }), periods } };
}

export function countsAt(
  progress?: Pick<WatchProgress, "at" | "serving">,
): Pick<ServingWatch, "countedAt" | "counted"> {
  const all = Object.entries(progress?.serving?.revisions ?? {});
  const counted = Object.fromEntries(all.map(([revision, served]) => [revision, combined(served, noRecord)]));
  return { countedAt: progress?.at, counted: progress && counted };
}

/** What was counted under other rules says nothing now: not in the record, the alarm, or against a revision that bakes. */
function withRules({ status, now }: Context, rules: RuleHashes): RolloutStatus {
  const { record, watch, bake } = status;
  const changed = record ? changedScopes(record.rules, rules) : [];
  if (record && changed.length === 0) return status;
  const causes = causesOf(status).filter(({ key, calm }) => !calm || !changed.includes(scopeOf(key)));
  return {
    ...withCauses(status, causes, now),
    record: underRules(record, rules, changed),
    watch: watch && { ...watch, trends: undefined },
    bake: bake && { ...bake, excused: [...new Set([...bake.excused, ...changed])] },
  };
}

function judge({ status, now }: Context, block: StableRecord, examples: Served["examples"]): RolloutStatus {
  const { watch, bake } = status;
  const record = sumOf(status.record?.parts);
  const trends: Record<string, Trend> = {};
  const raised: AlarmCause[] = [];
  const firsts: Record<string, number> = {};
  for (const key of rates.testedKeys(status.record?.rules ?? {}, block.counts, watch?.trends ?? {})) {
    // While a candidate has traffic, stable's own conversations are mostly the short ones.
    if (causesOf(status).some((cause) => cause.key === key) || (rates.isUse(key) && status.weight > 0)) continue;
    const latest = { ...rates.rateIn(block, key), usual: rates.usualRate(record, key) };
    const trend = rates.isComparable(record, key) && rates.nextTrend(key, watch?.trends?.[key], latest);
    const { message = key, traceIds = [] } = examples[key] ?? {};
    const raise = (reason: AlarmCause["reason"], text: string, usual: Trend["usual"], needed: number): void => {
      // A record with no event is too short to say that there will never be one.
      const calm = { turns: 0, events: 0, usual: { ...usual, events: usual.events || 1 }, needed, since: instant(now) };
      raised.push({ key, reason, message: clip(withTraces(text, traceIds), maxMessageLength), calm });
    };
    if (parseKind(key)?.isPossible === false && latest.events > 0 && latest.usual.events === 0) {
      firsts[key] = 1;
      raise("LiveFinding", message, latest.usual, turnsAfterFinding);
    } else if (trend && rates.isClear(key, trend, isBaking(status, now))) {
      raise("LiveRegression", rates.describeTrend(key, trend), trend.usual, rates.turnsToTell(trend));
    } else if (trend) trends[key] = trend;
  }

  // Certain findings count among the possible ones too, and need not be told twice.
  const all = [...causesAfter(status, block, now), ...raised];
  const causes = all.filter(({ key }) => !all.some((other) => key === `possible ${other.key}`));
  const mayBeOutage = ["errors", "toolErrors"].some(
    (key) =>
      causes.some((cause) => cause.key === key) || (trends[key] && rates.evidenceOf(trends[key]) > outageEvidence),
  );
  // A model that tries again after an error leaves possible findings in any outage.
  const isItsFault = ({ key }: AlarmCause): boolean =>
    rates.isOwnDoing(key) && !bake?.excused.includes(scopeOf(key)) && !(mayBeOutage && parseKind(key)?.isPossible);
  const failure = bake?.failure ?? (isBaking(status, now) ? raised.find(isItsFault)?.message : undefined);
  // A first finding came before the alarm. It joins the record, so that a model's rare slip is a rate from then on.
  const isFit = !status.alarm && causes.length === Object.keys(firsts).length;
  const fit = isFit ? { ...block, counts: { ...block.counts, ...firsts } } : undefined;
  return {
    ...withCauses(withBlock(status, status.stableRevision, fit), causes, now),
    watch: watch && { ...watch, trends },
    bake: bake && { ...bake, failure },
  };
}

function withBlock(status: RolloutStatus, revision: string, block: StableRecord | undefined): RolloutStatus {
  return status.record && block ? { ...status, record: withConversations(status.record, revision, block) } : status;
}
