// Whether the serving revision has left its record. As in a CUSUM chart, a trend grows for as long as a rate is off and is
// dropped as soon as it is not, so that a long good spell hides nothing.
import { parseKind, type StableRecord, signalMeanings, signalNames } from "../../api/live.ts";
import { type RuleHashes, turnsFor } from "../../api/record.ts";
import type { Rate, Trend } from "../../api/resource/stable.ts";

/** Likelihood ratios. This test never ends, so it needs far more than a rollout's. */
const thresholds = { always: 1e6, baking: 1e4 };
/** A shorter record says nothing of a rate. Only for `errors` is it filled up with good turns, since those are never usual. */
export const minTurns = 20;
/** Any service fails a request now and then, however clean its record. */
const minOutageRate = 0.005;
/** A tool that stable has hardly used has no usual share. */
const minUses = 10;

const usedTool = (key: string): string | undefined => /^used (.+)/s.exec(key)?.[1];

/** Findings and these signals are the agent's own doing. The others change in an outage too. */
export function isOwnDoing(key: string): boolean {
  return parseKind(key) !== undefined || key === "overLimit" || key === "repeats";
}

export function isUse(key: string): boolean {
  return usedTool(key) !== undefined;
}

export function testedKeys(rules: RuleHashes, ...counted: object[]): string[] {
  const kinds = counted.flatMap(Object.keys).filter(parseKind);
  const others = Object.keys(rules).filter((scope) => isUse(scope) || signalNames.some((name) => name === scope));
  return [...new Set([...kinds, ...others])];
}

export function isComparable(record: StableRecord, key: string): boolean {
  if (isUse(key)) return (record.counts[key] ?? 0) >= minUses;
  return key === "errors" || turnsFor(record, key) >= minTurns;
}

export function rateIn(block: StableRecord, key: string): Rate {
  return { turns: block.turns, events: block.counts[key] ?? 0 };
}

export function usualRate(record: StableRecord, key: string): Rate {
  const [turns, events] = [Math.max(minTurns, turnsFor(record, key)), record.counts[key] ?? 0];
  return {
    turns,
    events: isOwnDoing(key) || isUse(key) ? events : Math.max(events, Math.floor(minOutageRate * turns)),
  };
}

export function extended<T extends Rate>(rate: T, more: Rate): T {
  return { ...rate, turns: rate.turns + more.turns, events: rate.events + more.events };
}

/** The trend after these turns, or one that begins with them if that says more. Undefined if the rate is as usual. */
export function nextTrend(key: string, trend: Trend | undefined, latest: Trend): Trend | undefined {
  return [latest, ...(trend ? [extended(trend, latest)] : [])]
    .filter((each) => isOff(key, each))
    .sort((a, b) => evidenceOf(b) - evidenceOf(a))[0];
}

/** Its odds are so many times the usual ones. For the use of a tool, its share is that many times higher or lower. */
export function isOff(key: string, { turns, events, usual }: Trend, factor = 1.5): boolean {
  if (!isUse(key)) return events * misses(usual) > factor * usual.events * misses({ turns, events });
  const [ours, theirs] = [events * usual.turns, usual.events * turns];
  return ours > factor * theirs || theirs > factor * ours;
}

export function isClear(key: string, trend: Trend, isBaking: boolean): boolean {
  const threshold = isBaking && isOwnDoing(key) ? thresholds.baking : thresholds.always;
  const hasEnough = isUse(key) || trend.events >= (isOwnDoing(key) ? 3 : 5);
  return hasEnough && isOff(key, trend, 2) && evidenceOf(trend) >= threshold;
}

/** How much likelier the counts are if each side has a rate of its own than if they share one. */
export function evidenceOf({ turns, events, usual }: Trend): number {
  const both = extended({ turns, events }, usual);
  return Math.exp(Math.min(100, logLikelihood({ turns, events }) + logLikelihood(usual) - logLikelihood(both)));
}

/** The turns in which a trend that went on would be ten events off the usual. */
export function turnsToTell({ turns, events, usual }: Trend): number {
  const gap = Math.abs(events / Math.max(1, turns) - usual.events / usual.turns);
  return Math.ceil(Math.min(1000, Math.max(minTurns, 10 / gap)));
}

export function describeTrend(key: string, { turns, events, usual }: Trend): string {
  const kind = parseKind(key);
  const signal = signalNames.find((name) => name === key);
  const finding = kind && `a ${kind.isPossible ? "possible " : ""}finding of ${kind.name ?? kind.rule} on ${kind.tool}`;
  const what = finding ?? (signal ? signalMeanings[signal] : `a call of ${usedTool(key)}`);
  const expected = Math.round((turns * usual.events) / usual.turns);
  return `in its last ${turns} turns, ${events} conversations had ${what}, where its record would give ${expected}`;
}

function misses({ turns, events }: Rate): number {
  return Math.max(0, turns - events);
}

function logLikelihood(rate: Rate): number {
  const outcomes = [rate.events, misses(rate)];
  const all = rate.events + misses(rate);
  return outcomes.reduce((sum, count) => sum + (count > 0 ? count * Math.log(count / all) : 0), 0);
}
