import type { StableRecord } from "../api/live.ts";
import { turnsFor } from "../api/record.ts";

// Whether the candidate shows something more often than stable. The evidence is a likelihood ratio, which has a mean of
// 1 for a good candidate. So it reaches the threshold with a chance of 1/threshold at most, however often it is looked at.

/** One turn of stable or of the candidate. */
export interface Trial {
  endMs: number;
  heardAt: number;
  isCandidate: boolean;
  /** What this turn was the first of its conversation to show. It may change until the trial is settled. */
  shows: readonly string[];
  isSettled?: boolean;
}

export interface RateTestOptions {
  record: StableRecord | undefined;
  /** What an outage raises, and is therefore compared only with stable's turns of the same moment while there are any. */
  followsOutages(key: string): boolean;
  /** How long a turn waits for its last spans, and for the other revision's turns of the same moment. */
  holdMs: number;
  maxPending: number;
}

const threshold = 300;
/** How many times worse the candidate may be, and each one's part in the mean. */
const ratios = [1.5, 2, 4, 8, 32, 256];
const weights = [0.08, 0.12, 0.33, 0.27, 0.1, 0.1];
const blockSize = 20;
/** No one block decides, since an outage may begin in the very block in which the weight goes up. */
const maxFactor = 20;
/** The record speaks for a moment only once stable has kept to it for this many turns more, or has fallen silent. */
const lookAhead = 10;
/** At this evidence stable is taken to have left its own record. */
const driftThreshold = 10;
const maxMarks = 20;

interface Count {
  turns: number;
  events: number;
}

/** A running count, with what it stood at around each of the latest blocks that had an event. */
interface Series extends Count {
  marks: readonly { before: Count; after: Count }[];
}

interface Evidence {
  stable: Series;
  /** The candidate's turns that are compared with all of stable's. */
  pooled: Series;
  /** For each ratio, the evidence of the turns that are compared within their block. */
  paired: readonly number[];
  /** Of the turns that are not pooled: the candidate's events, and how many stable's rate would have given it. */
  observed: number;
  expected: number;
}

/** The candidate's events beside stable's, for a judgement of what the test cannot yet tell. */
export interface Standing {
  evidence: number;
  events: number;
  stable: Count;
  /** The candidate's turns that the record speaks for, and the events that are to be expected of its others. */
  turns: number;
  expected: number;
}

/**
 * Turns are taken in blocks of neighbours in time. While stable keeps to its record, the candidate is compared with all
 * of that, so two or three rare events are enough. Otherwise it is compared with stable's turns in the same block, so
 * that neither an outage that both share nor a weight that changes says anything against it.
 */
export class RateTest {
  /** What the candidate has been found to show more often. */
  readonly worse = new Set<string>();
  /** As of the last look. */
  standings = new Map<string, Standing>();
  readonly #options: RateTestOptions;
  readonly #settled = new Map<string, Evidence>();
  #pending: Trial[] = [];
  /** Of the settled blocks. `alone` are the candidate's turns while stable had none. */
  #turns = { stable: 0, candidate: 0, alone: 0 };
  #blocks = 0;
  #stableEnds: number[] = [];
  #stableHeardAt = Number.NEGATIVE_INFINITY;

  constructor(options: RateTestOptions) {
    this.#options = options;
  }

  add(trial: Trial): Trial {
    if (this.#pending.length >= this.#options.maxPending) this.look(Number.POSITIVE_INFINITY);
    this.#pending.push(trial);
    if (trial.isCandidate) return trial;
    this.#stableHeardAt = trial.heardAt;
    this.#stableEnds = [...this.#stableEnds, trial.endMs].sort((a, b) => a - b).slice(-lookAhead);
    return trial;
  }

  look(now: number): void {
    const pending = this.#pending.sort((a, b) => a.endMs - b.endMs);
    for (const { shows } of pending) for (const key of shows) this.#track(key);
    const ripeUntil = this.#ripeUntil(now);
    const isRipe = ({ endMs }: Trial): boolean => endMs <= ripeUntil;
    const sofar = new Map(this.#settled);
    let settled = 0;
    for (let start = 0; start < pending.length; start += blockSize) {
      const block = pending.slice(start, start + blockSize);
      const ahead = pending.slice(start, start + 2 * blockSize);
      const isAlone = ahead.every(({ isCandidate }) => isCandidate);
      const isHeld = ahead.some((trial) => !isRipe(trial) || now - trial.heardAt < this.#options.holdMs);
      const isFinal = settled === start && ahead.length === 2 * blockSize && !isHeld;
      // The tenth that the ratios lack at first is added bit by bit, so that a long good spell cannot hide a bad one.
      const topUp = isFinal ? 0.1 / ((this.#blocks + 1) * (this.#blocks + 2)) : 0;
      for (const [key, before] of sofar) {
        const drift = driftOf(extended(before.stable, countOf(ahead, key, false)));
        const isPooled = isAlone || !(drift || this.#options.followsOutages(key));
        const evidence = withBlock(before, block, key, isPooled ? isRipe : undefined, topUp);
        if (isFinal) this.#settled.set(key, evidence);
        sofar.set(key, evidence);
        if (start + blockSize < pending.length && countOf(block, key, true).events === 0) continue;
        const standing = standingOf(evidence, drift);
        this.standings.set(key, standing);
        if (standing.evidence >= threshold) this.worse.add(key);
      }
      if (isFinal) settled += this.#settle(block, isAlone);
    }
    this.#pending = pending.slice(settled);
  }

  #ripeUntil(now: number): number {
    const [from = 0, to = 0] = [this.#stableEnds[0], this.#stableEnds.at(-1)];
    if (now - this.#stableHeardAt >= Math.max(this.#options.holdMs, to - from)) return Number.POSITIVE_INFINITY;
    return this.#stableEnds.length === lookAhead ? from : Number.NEGATIVE_INFINITY;
  }

  #track(key: string): void {
    if (this.#settled.has(key)) return;
    const { record, followsOutages } = this.#options;
    const { stable, candidate, alone } = this.#turns;
    this.#settled.set(key, {
      stable: { turns: stable + (record ? turnsFor(record, key) : 0), events: record?.counts[key] ?? 0, marks: [] },
      pooled: { turns: followsOutages(key) ? alone : candidate, events: 0, marks: [] },
      ...{ paired: ratios.map(() => 0.9), observed: 0, expected: 0 },
    });
  }

  #settle(block: readonly Trial[], isAlone: boolean): number {
    for (const trial of block) {
      trial.isSettled = true;
      this.#turns[trial.isCandidate ? "candidate" : "stable"]++;
    }
    if (isAlone) this.#turns.alone += block.length;
    this.#blocks++;
    return block.length;
  }
}

function countOf(trials: readonly Trial[], key: string, ofCandidate: boolean): Count {
  const count = { turns: 0, events: 0 };
  for (const { isCandidate, shows } of trials) {
    if (isCandidate !== ofCandidate) continue;
    count.turns++;
    if (shows.includes(key)) count.events++;
  }
  return count;
}

function minus(left: Count, right: Count): Count {
  return { turns: left.turns - right.turns, events: left.events - right.events };
}

function extended(series: Series, { turns, events }: Count): Series {
  const before = { turns: series.turns, events: series.events };
  const after = { turns: before.turns + turns, events: before.events + events };
  return { ...after, marks: events > 0 ? [...series.marks, { before, after }].slice(-maxMarks) : series.marks };
}

/** With `isRipe` the candidate's turns are pooled, and without it they are paired with the block's other turns. */
function withBlock(
  { stable, pooled, paired, observed, expected }: Evidence,
  block: readonly Trial[],
  key: string,
  isRipe: ((trial: Trial) => boolean) | undefined,
  topUp: number,
): Evidence {
  const [theirs, ours] = [countOf(block, key, false), countOf(block, key, true)];
  const ripe = isRipe ? countOf(block.filter(isRipe), key, true) : { turns: 0, events: 0 };
  const rest = minus(ours, ripe);
  const factor = isRipe ? (): number => 1 : withinBlock(ours, theirs);
  // Unripe turns are held to stable's rate so far, which makes a step wait for them.
  const usual = isRipe || theirs.turns === 0 ? stable : theirs;
  return {
    stable: extended(stable, theirs),
    pooled: extended(pooled, ripe),
    paired: paired.map((sofar, index) => sofar * factor(ratios[index] ?? 1) + topUp),
    observed: observed + rest.events,
    expected: expected + (rest.turns * usual.events) / Math.max(1, usual.turns),
  };
}

function standingOf({ stable, pooled, paired, observed, expected }: Evidence, drift: Count | undefined): Standing {
  const reference = drift ?? stable;
  // A fifth of the weight goes to fresh starts after each event, again so that a long good spell hides nothing.
  const starts = pooled.marks.map(
    ({ after }) => [minus(pooled, after), 0.2 / (after.events * (after.events + 1))] as const,
  );
  const evidence = mean(
    (ratio, index) =>
      (paired[index] ?? 1) *
      starts.reduce(
        (sum, [since, weight]) => sum + weight * likelihood(since, reference, ratio),
        0.8 * likelihood(pooled, reference, ratio),
      ),
  );
  return { evidence, events: observed + pooled.events, stable: reference, turns: pooled.turns, expected };
}

/** Stable's latest turns, if they show it clearly more often than its earlier ones. */
function driftOf(stable: Series): Count | undefined {
  let [drift, most]: [Count | undefined, number] = [undefined, driftThreshold];
  for (const { before } of stable.marks) {
    const latest = minus(stable, before);
    // Only a rate that has at least doubled can reach the threshold soon, and most have not.
    if (latest.events * before.turns < 2 * before.events * latest.turns) continue;
    const evidence = mean((ratio) => likelihood(latest, before, ratio));
    if (evidence >= most) [drift, most] = [latest, evidence];
  }
  return drift;
}

function mean(of: (ratio: number, index: number) => number): number {
  return ratios.reduce((sum, ratio, index) => sum + (weights[index] ?? 0) * of(ratio, index), 0);
}

/** Given how many events both had, equal rates would share them out as the turns are. */
function likelihood(ours: Count, theirs: Count, ratio: number): number {
  if (ours.turns === 0) return 1;
  const share = ours.turns / (ours.turns + theirs.turns);
  const log = ours.events * Math.log(ratio) - (ours.events + theirs.events) * Math.log(1 - share + ratio * share);
  return Math.exp(Math.min(log, 100));
}

/** Given how many turns of the block showed it, a good candidate's part of those is hypergeometric. */
function withinBlock(ours: Count, theirs: Count): (ratio: number) => number {
  const events = ours.events + theirs.events;
  const chances: number[] = [];
  for (let part = 0; part <= events; part++) {
    chances.push(
      (choose(ours.turns, part) * choose(theirs.turns, events - part)) / choose(ours.turns + theirs.turns, events),
    );
  }
  return (ratio): number =>
    Math.min(maxFactor, ratio ** ours.events / chances.reduceRight((sum, chance) => sum * ratio + chance, 0));
}

function choose(from: number, count: number): number {
  let ways = count > from ? 0 : 1;
  for (let taken = 0; taken < count && ways > 0; taken++) ways *= (from - taken) / (taken + 1);
  return ways;
}
