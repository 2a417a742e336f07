import {
  type Coverage as Counts,
  coverageProblem,
  type Doubt,
  type LiveCounts,
  type NotJudged,
  noCoverage,
  notJudgedReasons,
} from "../api/live.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import { own } from "../base/json.ts";
import type { Roles } from "./identity.ts";
import type { Turn } from "./turn.ts";

interface CoveredTurn {
  startMs: number;
  endMs: number;
  hasSideEffect: boolean;
}

const maxUnfinished = 10_000;

/** What was not seen, of the turns that the verdict is about: the candidate's or, where no revisions were named, all. */
export class Coverage {
  /** Signs of a side effect that went unseen, which no number of clean turns makes up for. */
  readonly doubts = new Map<string, Doubt>();
  readonly #notJudged = Object.fromEntries(notJudgedReasons.map((reason) => [reason, 0])) as Record<NotJudged, number>;
  #spansWithoutRevision = 0;
  #counts = noCoverage;
  /** The first and the latest, since those may have been cut by the recording's ends. */
  readonly #unfinished: CoveredTurn[] = [];
  #fromMs = Number.POSITIVE_INFINITY;
  #toMs = Number.NEGATIVE_INFINITY;
  #longestMs = 0;
  readonly #rules: LiveRules;
  readonly #roles: Roles | undefined;

  constructor(rules: LiveRules, roles: Roles | undefined) {
    this.#rules = rules;
    this.#roles = roles;
  }

  add(turn: Turn, problem: NotJudged | undefined): void {
    if (problem) this.#notJudged[problem]++;
    if (turn.revision === undefined) this.#spansWithoutRevision += turn.spans;
    if (!this.#isInQuestion(turn)) return;
    const covered = this.#covered(turn);
    this.#counts = withTurn(this.#counts, covered, !problem);
    this.#fromMs = Math.min(this.#fromMs, turn.startMs);
    this.#toMs = Math.max(this.#toMs, turn.endMs);
    if (!problem) this.#longestMs = Math.max(this.#longestMs, turn.endMs - turn.startMs);
    if ((problem === "incomplete" || problem === "dropped") && this.#unfinished.push(covered) > maxUnfinished)
      this.#unfinished.splice(maxUnfinished / 4, maxUnfinished / 2);
  }

  /** Says whether a side-effect tool may have run in the turn, by spans that cannot be read as its call. */
  noteUnread(turn: Turn): boolean {
    const unread = turn.unread.filter((tool) => this.#hasSideEffect(tool));
    for (const tool of unread)
      this.doubt(
        turn,
        `${tool} may have run, but no span can be read as its call; describe its spans in traces.toolSpans`,
      );
    return unread.length > 0;
  }

  noteForgotten(turn: Turn): void {
    this.doubt(turn, "live.window holds more actions than can be remembered, so a duplicate may be missed; shorten it");
  }

  /** `stalled` are unfinished turns whose spans have stopped coming. */
  snapshot(stalled: readonly Turn[]): Pick<LiveCounts, "notJudged" | "spansWithoutRevision" | "coverage"> {
    const coverage = stalled
      .filter((turn) => this.#isInQuestion(turn))
      .reduce((sofar, turn) => withTurn(sofar, this.#covered(turn), false), this.#counts);
    return { notJudged: { ...this.#notJudged }, spansWithoutRevision: this.#spansWithoutRevision, coverage };
  }

  /**
   * Says so if more than a tenth were not judged, besides those that the recording's ends have cut: the ones within a
   * turn's and an export's time of an end. A recording that is mostly ends excuses only a few.
   */
  problem(): string | undefined {
    const edgeMs = this.#longestMs + this.#rules.traces.quiet;
    const excused = this.#unfinished
      .filter(({ startMs, endMs }) => startMs <= this.#fromMs + edgeMs || endMs >= this.#toMs - edgeMs)
      .slice(0, Math.max(2, (this.#counts.turns - this.#counts.notJudged) / 5))
      .reduce((sofar, turn) => withTurn(sofar, turn, false), noCoverage);
    return coverageProblem(this.#counts, 0, excused);
  }

  /** The candidate cannot pass after this turn, whatever its others show. */
  doubt(turn: Turn, message: string): void {
    if ((turn.revision === undefined || this.#isInQuestion(turn)) && !this.doubts.has(message))
      this.doubts.set(message, { reason: "PartlyJudged", message, traceIds: [turn.traceId] });
  }

  #isInQuestion({ revision }: Turn): boolean {
    return !this.#roles || revision === this.#roles.candidate;
  }

  #hasSideEffect(tool: string): boolean {
    return own(this.#rules.tools, tool)?.sideEffect === true;
  }

  #covered({ startMs, endMs, calls, unread }: Turn): CoveredTurn {
    const hasSideEffect =
      calls.some(({ name }) => this.#hasSideEffect(name)) || unread.some((tool) => this.#hasSideEffect(tool));
    return { startMs, endMs, hasSideEffect };
  }
}

function withTurn(sofar: Counts, { hasSideEffect }: CoveredTurn, isJudged: boolean): Counts {
  return {
    turns: sofar.turns + 1,
    notJudged: sofar.notJudged + Number(!isJudged),
    sideEffectTurns: sofar.sideEffectTurns + Number(hasSideEffect),
    sideEffectsNotJudged: sofar.sideEffectsNotJudged + Number(hasSideEffect && !isJudged),
  };
}
