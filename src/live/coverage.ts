import { type Coverage, coverageProblem, noCoverage } from "../api/live.ts";

export interface CoveredTurn {
  startMs: number;
  endMs: number;
  hasSideEffect: boolean;
}

const maxUnfinished = 10_000;

/** How many of the turns that the verdict is about were judged. */
export class CoverageCount {
  counts = noCoverage;
  /** The first and the latest, since those may have been cut by the recording's ends. */
  readonly #unfinished: CoveredTurn[] = [];
  #fromMs = Number.POSITIVE_INFINITY;
  #toMs = Number.NEGATIVE_INFINITY;
  #longestMs = 0;

  add(turn: CoveredTurn, state: "judged" | "unfinished" | "notJudged"): void {
    this.counts = withTurn(this.counts, turn, state === "judged");
    this.#fromMs = Math.min(this.#fromMs, turn.startMs);
    this.#toMs = Math.max(this.#toMs, turn.endMs);
    if (state === "judged") this.#longestMs = Math.max(this.#longestMs, turn.endMs - turn.startMs);
    if (state === "unfinished" && this.#unfinished.push(turn) > maxUnfinished)
      this.#unfinished.splice(maxUnfinished / 4, maxUnfinished / 2);
  }

  /**
   * Says so if more than a tenth were not judged, besides those that the recording's ends have cut: the ones within a
   * turn's time and `exportMs` of an end. A recording that is mostly ends excuses only a few.
   */
  problem(exportMs: number): string | undefined {
    const edgeMs = this.#longestMs + exportMs;
    const cut = this.#unfinished
      .filter(({ startMs, endMs }) => startMs <= this.#fromMs + edgeMs || endMs >= this.#toMs - edgeMs)
      .slice(0, Math.max(2, (this.counts.turns - this.counts.notJudged) / 5));
    const excused = cut.reduce((sofar, turn) => withTurn(sofar, turn, false), noCoverage);
    return coverageProblem(this.counts, 0, excused);
  }
}

export function withTurn(sofar: Coverage, { hasSideEffect }: CoveredTurn, isJudged: boolean): Coverage {
  return {
    turns: sofar.turns + 1,
    notJudged: sofar.notJudged + Number(!isJudged),
    sideEffectTurns: sofar.sideEffectTurns + Number(hasSideEffect),
    sideEffectsNotJudged: sofar.sideEffectsNotJudged + Number(hasSideEffect && !isJudged),
  };
}
