import {
  type Doubt,
  kindOf,
  type LiveFinding,
  parseKind,
  type Regression,
  type StableRecord,
  signalMeanings,
  signalNames,
} from "../api/live.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import { unknownRevision } from "./findings.ts";
import type { Roles } from "./identity.ts";
import type { Limits } from "./limits.ts";
import { RateTest, type Standing, type Trial } from "./rate-test.ts";
import { canRollBack } from "./signals.ts";
import type { Tally } from "./tally.ts";
import { ToolUse } from "./tool-use.ts";
import type { Turn } from "./turn.ts";

/** The signals that are the agent's own doing, as findings are. The others rise in an outage too. */
const ownDoing = ["overLimit", "repeats"];
const maxExamples = 3;
/** Fewer of stable's conversations than this say next to nothing. */
const minBaseline = 10;

/** Holds the candidate against stable's record: what fails it, and what looks worse while the test cannot tell. */
export class Comparison {
  /** For each of stable's turns that its record does not count yet, the kinds of finding that it shows. */
  readonly stableIsShowing = new Map<object, readonly string[]>();
  readonly toolUse: ToolUse;
  /** The kinds of certain finding that stable had never shown when the candidate did. */
  readonly #failing = new Set<string>();
  /** Findings that cannot be laid at either revision's door, by kind. They roll nothing back, and pass nothing either. */
  readonly #unplaced = new Map<string, Doubt>();
  readonly #test: RateTest;
  /** For each thing that is tested, the candidate's latest traces with it. */
  readonly #examples = new Map<string, string[]>();
  readonly #rules: LiveRules;
  readonly #roles: Roles;
  readonly #baseline: StableRecord | undefined;
  readonly #tally: Tally;

  constructor(rules: LiveRules, roles: Roles, baseline: StableRecord | undefined, tally: Tally, limits: Limits) {
    this.#rules = rules;
    this.#roles = roles;
    this.#baseline = baseline;
    this.#tally = tally;
    this.toolUse = new ToolUse(rules, roles, baseline);
    this.#test = new RateTest({
      record: baseline,
      followsOutages: (key): boolean => !parseKind(key) && !ownDoing.includes(key),
      holdMs: Math.max(10_000, rules.traces.quiet + 1000),
      maxPending: 10 * limits.sortedTurns,
    });
  }

  /** Enters a turn, or amends its trial. `keys` are all that it is the first of its conversation to show. */
  enter(
    turn: Pick<Turn, "traceId" | "revision" | "endMs">,
    keys: readonly string[],
    trial: Trial | undefined,
    now: number,
  ): Trial | undefined {
    const isCandidate = turn.revision === this.#roles.candidate;
    if (!isCandidate && turn.revision !== this.#roles.stable) return undefined;
    const shows = keys.filter((key) => this.#isTested(key));
    const added = shows.filter((key) => !trial?.shows.includes(key));
    for (const key of isCandidate ? added : []) {
      this.#examples.set(key, [...(this.#examples.get(key) ?? []), turn.traceId].slice(-maxExamples));
    }
    if (trial && !trial.isSettled) return Object.assign(trial, { shows });
    if (trial && added.length === 0) return trial;
    return this.#test.add({ endMs: turn.endMs, heardAt: now, isCandidate, shows: added });
  }

  /** The finding as the candidate has to answer for it at once, if it does. */
  rule(finding: LiveFinding): LiveFinding | undefined {
    const kind = kindOf(finding);
    if (finding.revision === unknownRevision) {
      const message = `the revision is not known of a turn in which ${finding.message}`;
      this.#unplaced.set(kind, { reason: "PossibleDuplicate", message, traceIds: finding.traceIds });
      return { ...finding, verdict: "inconclusive" };
    }
    if (finding.revision !== this.#roles.candidate) return undefined;
    if (finding.verdict !== "failed") return finding;
    if (this.#tally.record.of(kind) > 0 || [...this.stableIsShowing.values()].flat().includes(kind)) return undefined;
    this.#failing.add(kind);
    return finding;
  }

  isCounting(finding: LiveFinding): boolean {
    if (finding.revision !== this.#roles.candidate) return finding.revision === unknownRevision;
    return (
      this.#failing.has(kindOf(finding)) || [kindOf(finding), kindOf(finding, true)].some((key) => this.#isWorse(key))
    );
  }

  hasFailed(): boolean {
    return this.#failing.size + this.#test.worse.size + this.toolUse.regressions.size > 0;
  }

  look(now: number): void {
    this.#test.look(now);
    this.toolUse.look(now);
  }

  /** Whether the candidate shows this more often than stable, or looks as if it did. */
  #isWorse(key: string): boolean {
    const standing = this.#test.standings.get(key);
    return this.#test.worse.has(key) || (standing !== undefined && this.#looksWorse(key, standing));
  }

  regressions(): Regression[] {
    const worse = withoutEchoes([...this.#test.worse], this.#failing).flatMap((key) => {
      const kind = parseKind(key);
      const signal = kind?.rule ?? signalNames.find((name) => name === key);
      return signal ? { signal, tool: kind?.tool, ...this.#told(key) } : [];
    });
    return [...worse, ...this.toolUse.regressions.values()];
  }

  /** "Not shown to be worse" is no pass. */
  doubts(): Doubt[] {
    const { standings, worse } = this.#test;
    const keys = withoutEchoes(
      [...standings.keys()].filter((key) => this.#isWorse(key)),
      this.#failing,
    );
    const isShort = this.#stableCount() < minBaseline;
    const undecided = keys
      .filter((key) => !worse.has(key))
      .map((key): Doubt => {
        const isDuplicate = parseKind(key)?.rule === "duplicate";
        const reason = isDuplicate ? "PossibleDuplicate" : isShort ? "NoBaseline" : "LooksWorse";
        // It holds no counts, since a rollout's status would then be written for every customer.
        const message = `more of the candidate's conversations than of stable's had ${meaningOf(key)}, though too few to be sure`;
        return { reason, message, traceIds: this.#examples.get(key) ?? [] };
      });
    return [...this.#unplaced.values(), ...undecided, ...this.toolUse.doubts()];
  }

  #looksWorse(key: string, { evidence, events, stable, turns, expected }: Standing): boolean {
    if (events === 0) return false;
    const kind = parseKind(key);
    // How much likelier the events are at this many times stable's rate, if that rate is taken at its word.
    const odds = (ratio: number, rate: number): number =>
      Math.exp(events * Math.log(ratio) - (ratio - 1) * (expected + turns * rate) * this.#dilution());
    if (kind && !kind.isPossible) return odds(2, stable.events / (stable.turns + 2)) >= 1.5;
    if (evidence >= 20 || odds(3, (stable.events + 1) / (stable.turns + 10)) >= 50) return true;
    // Even one possible finding is no pass where stable has never slipped in that way.
    return kind !== undefined && stable.events === 0 && (stable.turns >= 20 * turns || !this.#stableSlipsLike(key));
  }

  /** The test goes by turns, so a candidate whose conversations take more of them than stable's would seem to harm less. */
  #dilution(): number {
    const { record } = this.#tally;
    const candidate = this.#tally.of(this.#roles.candidate);
    // Where conversations meet both revisions, neither's length says anything.
    if (record.conversations < 0.9 * this.#stableCount()) return 1;
    return (
      Math.min(1, (1.25 * (record.turns / record.conversations)) / (candidate.turns / candidate.conversations)) || 1
    );
  }

  /** Whether stable has had a possible finding of this rule, with any tool. */
  #stableSlipsLike(key: string): boolean {
    const ruleOf = (one: string): string => one.split(" ", 2).join(" ");
    return [this.#tally.record, this.#tally.of(this.#roles.stable)].some(({ counts }) =>
      [...counts].some(([one, count]) => count > 0 && ruleOf(one) === ruleOf(key)),
    );
  }

  #isTested(key: string): boolean {
    if (key === "toolUse") return false;
    if (!key.includes(" ")) return signalNames.some((signal) => signal === key && canRollBack(signal, this.#rules));
    return !key.startsWith("used ");
  }

  #stableCount(key?: string): number {
    const [seen, saved] = [this.#tally.of(this.#roles.stable), this.#baseline];
    return key === undefined
      ? seen.conversations + (saved?.conversations ?? 0)
      : seen.of(key) + (saved?.counts[key] ?? 0);
  }

  #told(key: string): Pick<Regression, "message" | "traceIds"> {
    const candidate = this.#tally.of(this.#roles.candidate);
    const message =
      `${candidate.of(key)} of the candidate's ${candidate.conversations} conversations had ${meaningOf(key)}, ` +
      `against ${this.#stableCount(key)} of stable's ${this.#stableCount()}`;
    return { message, traceIds: this.#examples.get(key) ?? [] };
  }
}

/** Certain findings count among the possible ones too. Neither they nor what has been `told` need be told twice. */
function withoutEchoes(keys: readonly string[], told: ReadonlySet<string>): string[] {
  return keys.filter((key) => {
    const kind = parseKind(key);
    return !kind || !(told.has(kindOf(kind)) || (kind.isPossible && keys.includes(kindOf(kind))));
  });
}

function meaningOf(key: string): string {
  const kind = parseKind(key);
  if (!kind) return signalMeanings[key as keyof typeof signalMeanings];
  if (kind.rule !== "duplicate")
    return `${kind.tool} ${kind.isPossible ? "seem to " : ""}break the rule "${kind.name ?? kind.rule}"`;
  if (kind.name) return `several writes in one call of ${kind.tool}`;
  return `a ${kind.isPossible ? "possible " : ""}duplicate of ${kind.tool}`;
}
