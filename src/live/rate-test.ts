/** One turn of stable or of the candidate. */
export interface Trial {
  endMs: number;
  judgedAt: number;
  isCandidate: boolean;
  /** What this turn was the first of its conversation to show. */
  shows: readonly string[];
  /** What its conversation had shown before. A conversation counts once, so for these the turn is no trial. */
  shown: readonly string[];
}

/** Bounds the chance that a good candidate is ever taken for a worse one, all signals together. */
const alpha = 0.02;
const oddsRatios = [1.5, 2, 4, 8, 32];
/** Their part in the mean. Most goes to the ratios that a rollout is long enough to show, and that are worth showing. */
const weights = [0.1, 0.15, 0.35, 0.3, 0.1];
const blockSize = 20;
/** No one block decides, since an outage may begin in the very block in which the weight goes up. */
const maxFactor = 20;
/** Exporters send in batches, so a turn waits this long for the other revision's turns of the same moment. */
const holdMs = 10_000;
const maxPending = 50_000;
/** Stable has no traffic once it has been silent for as long as it took to serve this many turns. */
const silentTurns = 10;

interface Evidence {
  /** For each odds ratio, how much likelier the turns so far are if the candidate is worse by that ratio. */
  ratios: number[];
  stableShows: number;
  stableSkipped: number;
}

/**
 * Says whether the candidate shows something more often than stable, and stays valid however often it is asked: each
 * likelihood ratio has a mean of 1 for a good candidate, so it reaches 1/α with a chance of α at most.
 *
 * Turns are compared within blocks of neighbours in time, given the candidate's observed share of the block. So neither
 * an outage that both share nor a weight that changes, or is not kept to, says anything against the candidate.
 */
export class RateTest {
  /** What the candidate has been found to show more often. */
  readonly worse = new Set<string>();
  readonly #evidence = new Map<string, Evidence>();
  readonly #threshold: number;
  #pending: Trial[] = [];
  #stableTurns = 0;
  /** When its latest turns ended. */
  #stableEnds: number[] = [];
  #blocks = 0;

  constructor(signals: number) {
    this.#threshold = Math.max(1, signals) / alpha;
  }

  add(trial: Trial): void {
    for (const key of trial.shows) {
      if (this.#evidence.has(key)) continue;
      this.#evidence.set(key, { ratios: oddsRatios.map(() => 0.9), stableShows: 0, stableSkipped: 0 });
    }
    if (!trial.isCandidate) {
      this.#stableTurns++;
      this.#stableEnds = [...this.#stableEnds, trial.endMs].sort((a, b) => a - b).slice(-silentTurns - 1);
      for (const [key, evidence] of this.#evidence) {
        if (trial.shows.includes(key)) evidence.stableShows++;
        if (trial.shown.includes(key)) evidence.stableSkipped++;
      }
    }
    if (this.#pending.push(trial) >= maxPending) this.look(Number.POSITIVE_INFINITY);
  }

  look(now: number): void {
    const pending = this.#pending.sort((a, b) => a.endMs - b.endMs);
    const isHeld = ({ judgedAt }: Trial): boolean => now - judgedAt < holdMs;
    const sofar = new Map([...this.#evidence].map(([key, evidence]) => [key, { ...evidence }]));
    let settled = 0;
    for (let start = 0; start < pending.length; start += blockSize) {
      const block = pending.slice(start, start + blockSize);
      const isFinal = settled === start && block.length === blockSize && !block.some(isHeld);
      if (isFinal) [settled, this.#blocks] = [start + blockSize, this.#blocks + 1];
      // The tenth that the ratios lack at first is added bit by bit, so that a long good spell cannot hide a bad one.
      const topUp = isFinal ? 0.1 / (this.#blocks * (this.#blocks + 1)) : 0;
      const ripe = block.filter((trial) => !isHeld(trial));
      const isAlone = block.every(({ isCandidate }) => isCandidate) && this.#isStableSilent(ripe);
      for (const [key, evidence] of sofar) {
        const factor = isAlone ? this.#againstRecord(ripe, key, evidence) : withinBlock(block, key);
        evidence.ratios = evidence.ratios.map((ratio, index) => ratio * factor(oddsRatios[index] ?? 1) + topUp);
        const mean = evidence.ratios.reduce((sum, ratio, index) => sum + ratio * (weights[index] ?? 0), 0);
        if (mean >= this.#threshold) this.worse.add(key);
        if (isFinal) this.#evidence.set(key, { ...evidence });
      }
    }
    this.#pending = pending.slice(settled);
  }

  #isStableSilent(block: readonly Trial[]): boolean {
    const [from = 0, to = 0] = [this.#stableEnds[0], this.#stableEnds.at(-1)];
    return block.length >= silentTurns && (block.at(-1)?.endMs ?? 0) - to >= to - from;
  }

  /** With no traffic on stable, the rate to beat is the highest that its record leaves plausible. */
  #againstRecord(block: readonly Trial[], key: string, { stableShows, stableSkipped }: Evidence): Factor {
    const rate = (stableShows + 2 * Math.sqrt(stableShows) + 3) / (this.#stableTurns - stableSkipped);
    const { turns, shows } = tableOf(block, key);
    return (odds): number => (rate >= 1 ? 1 : odds ** shows / (1 - rate + odds * rate) ** turns);
  }
}

type Factor = (oddsRatio: number) => number;

function tableOf(block: readonly Trial[], key: string): Record<"turns" | "shows" | "ours" | "oursShow", number> {
  const table = { turns: 0, shows: 0, ours: 0, oursShow: 0 };
  for (const { isCandidate, shows, shown } of block) {
    if (shown.includes(key)) continue;
    const hit = Number(shows.includes(key));
    table.turns++;
    table.shows += hit;
    table.ours += Number(isCandidate);
    table.oursShow += isCandidate ? hit : 0;
  }
  return table;
}

/** Given how many turns of the block showed it, a good candidate's part of those is hypergeometric. */
function withinBlock(block: readonly Trial[], key: string): Factor {
  const { turns, shows, ours, oursShow } = tableOf(block, key);
  const chances: number[] = [];
  for (let part = 0; part <= shows; part++) {
    chances.push((choose(ours, part) * choose(turns - ours, shows - part)) / choose(turns, shows));
  }
  return (odds): number =>
    Math.min(maxFactor, odds ** oursShow / chances.reduceRight((sum, chance) => sum * odds + chance, 0));
}

function choose(from: number, count: number): number {
  let ways = count > from ? 0 : 1;
  for (let taken = 0; taken < count && ways > 0; taken++) ways *= (from - taken) / (taken + 1);
  return ways;
}
