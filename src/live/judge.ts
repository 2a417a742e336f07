import {
  type Kind,
  type LiveCounts,
  type LiveFinding,
  type NotJudged,
  parseKind,
  type Regression,
  type StableRecord,
} from "../api/live.ts";
import { defaultWindowMs } from "../api/suite/live.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import type { Verdict } from "../api/verdict.ts";
import { own } from "../base/json.ts";
import { ActionIndex } from "./action-index.ts";
import { Assessor, untried } from "./assessor.ts";
import { actionsIn, type Breach } from "./breaches.ts";
import { Comparison } from "./comparison.ts";
import { type Conversation, Conversations } from "./conversations.ts";
import { Coverage } from "./coverage.ts";
import { addWrites, type LiveAction } from "./duplicates.ts";
import { Findings, type StoredFinding, unknownRevision } from "./findings.ts";
import type { Roles } from "./identity.ts";
import type { LateWrites } from "./late-writes.ts";
import { LiveLedger } from "./ledger.ts";
import type { Limits } from "./limits.ts";
import type { Trial } from "./rate-test.ts";
import { UsualCosts } from "./signals.ts";
import { Tally, usedKey } from "./tally.ts";
import type { Turn } from "./turn.ts";

export interface JudgeOptions {
  rules: LiveRules;
  roles: Roles | undefined;
  baseline: StableRecord | undefined;
  limits: Limits;
  readsLedgers?: boolean;
}

/** A turn in its conversation, with how far judging it has come. */
export interface PlacedTurn {
  turn: Turn;
  conversation: Conversation;
  /** Actions that were read earlier, and have several writes now that this turn's spans have come. */
  joined: LiveAction[];
  /** It, or an earlier reading or part of it, has been counted. */
  isCounted: boolean;
  trial: Trial | undefined;
  /** What the comparison has been told of it, by the readings that were counted. */
  shown: readonly string[];
}

const maxLosses = 20;

/** Takes turns, and keeps all that the verdict rests on. */
export class Judge {
  readonly tally: Tally;
  readonly findings: Findings;
  readonly coverage: Coverage;
  /** The live ledgers that are read, by name. */
  readonly ledgers = new Map<string, LiveLedger>();
  readonly costs = new UsualCosts();
  /** The first parts of the input that were lost, in words. */
  readonly losses: string[] = [];
  /** A conversation that starts before this may have had turns before the first span. */
  warmUntilMs = Number.NEGATIVE_INFINITY;
  readonly #rules: LiveRules;
  readonly #roles: Roles | undefined;
  readonly #assessor: Assessor;
  readonly #index: ActionIndex;
  readonly #conversations: Conversations;
  readonly #comparison: Comparison | undefined;

  constructor({ rules, roles, baseline, limits, readsLedgers }: JudgeOptions) {
    this.#rules = rules;
    this.#roles = roles;
    this.tally = new Tally(roles, baseline, rules.tools, limits);
    this.findings = new Findings(limits);
    this.coverage = new Coverage(rules, roles);
    const times = { window: rules.live?.window ?? defaultWindowMs, quiet: rules.traces.quiet };
    for (const [name, config] of Object.entries((readsLedgers && rules.live?.ledgers) || {}))
      this.ledgers.set(name, new LiveLedger(name, config, times, limits));
    this.#index = new ActionIndex(times.window, limits);
    this.#conversations = new Conversations(limits);
    this.#comparison = roles && new Comparison(rules, roles, baseline, this.tally, limits);
    this.#assessor = new Assessor({
      rules,
      roles,
      limits,
      index: this.#index,
      conversations: this.#conversations,
      tally: this.tally,
      findings: this.findings,
      comparison: this.#comparison,
      ledgerOf: (tool): LiveLedger | undefined => this.#ledgerOf(tool),
    });
  }

  /** Spans are gone, and nobody knows how many turns with them. */
  lose(what: string): void {
    this.tally.totals.gaps++;
    if (this.losses.length < maxLosses && !this.losses.includes(what)) this.losses.push(what);
  }

  /** Puts one trace's turns where later ones will be compared with them, in place of its `former` reading. */
  place(turns: readonly Turn[], former: readonly PlacedTurn[] = []): PlacedTurn[] {
    for (const placed of former) {
      for (const action of actionsIn([placed.turn])) {
        this.#index.remove(action);
        this.#ledgerOf(action.tool)?.remove(action);
      }
      this.#conversations.withdraw(placed.turn, placed.conversation);
      this.#comparison?.stableIsShowing.delete(placed);
    }
    const traceId = turns[0]?.traceId ?? "";
    const letGo = this.#conversations.ofTrace(traceId)?.turns.findLast((one) => one.traceId === traceId);
    return turns.map((turn) => {
      const isRest = letGo?.revision !== undefined && continues(turn, letGo);
      if (isRest) turn.revision = letGo.revision;
      const conversation = this.#conversations.place(turn);
      const joined = this.#index.addTurn(turn, conversation);
      for (const action of actionsIn([turn])) this.#ledgerOf(action.tool)?.add(action);
      const { isCounted = isRest, trial, shown = [] } = former.find((one) => one.turn.revision === turn.revision) ?? {};
      return { turn, conversation, joined, isCounted, trial, shown };
    });
  }

  /** Notes what holds whatever spans are yet to come, so that a rollback need not wait for the turn to end. */
  preview(placed: PlacedTurn, now: number): void {
    const { turn, conversation } = placed;
    // A tool's own server may export first, and its spans do not tell the agent's revision.
    if (turn.revision === undefined) return;
    const holds = (breach: Breach): boolean =>
      breach.isCertain && !breach.mayBeCleared && (breach.rule !== "undeclaredTools" || !turn.problem);
    const { keys, inherited } = this.#assessor.assess(placed, holds, now);
    const isStablesOwn = this.#assessor.isStablesOwn(turn.revision, conversation);
    if (isStablesOwn && keys.includes("harmed")) this.#comparison?.stableIsShowing.set(placed, keys);
    if (turn.problem || placed.isCounted) return;
    const fresh = untried(keys, conversation).filter((key) => !inherited.includes(key));
    placed.trial = this.#comparison?.enter(turn, fresh, placed.trial, now);
  }

  /** Judges a turn whose spans have had their time. The calls of one that is not whole are judged too. */
  judge(placed: PlacedTurn, now: number): void {
    const { turn, conversation, isCounted } = placed;
    const isWarmingUp = conversation.startMs < this.warmUntilMs;
    let problem = turn.problem ?? this.#revisionProblem(turn);
    const holds = ({ rule, isCertain }: Breach): boolean => {
      const restsOnAbsence = rule !== "duplicate" && !isCertain;
      if (restsOnAbsence && isWarmingUp) problem ??= "earlierTurnsUnseen";
      return !restsOnAbsence || !(turn.problem || isWarmingUp);
    };
    const { keys, inherited, isBlank, unevaluated } = this.#assessor.assess(placed, holds, now);
    if (isBlank || unevaluated.length > 0) problem ??= "notRecorded";
    for (const { message, needsTurn } of unevaluated)
      if (!(needsTurn && turn.problem)) this.coverage.doubt(turn, message);
    const isInQuestion = turn.revision !== this.#roles?.stable || !this.#roles;
    for (const action of actionsIn([turn])) this.#ledgerOf(action.tool)?.confirm(action, !turn.problem, isInQuestion);
    if (this.coverage.noteUnread(turn)) problem ??= "malformed";
    if (actionsIn([turn]).some((action) => this.#index.mayRepeatForgotten(action))) this.coverage.noteForgotten(turn);
    this.#comparison?.stableIsShowing.delete(placed);
    placed.isCounted = true;
    if (!isCounted) this.coverage.add(turn, problem);
    const isShown = !problem || isCounted || keys.includes("suspect");
    const all = [
      ...keys,
      ...this.costs.signalsOf(turn),
      ...turn.calls.map(({ name }) => usedKey(this.tally.toolName(name))),
    ];
    const revision = turn.revision ?? unknownRevision;
    if (!isShown) return;
    const fresh = untried(all, conversation).filter((key) => !inherited.includes(key));
    this.tally.count(conversation, revision, all, Number(!isCounted));
    if (!this.#revisionProblem(turn)) this.#comparison?.toolUse.add(turn, conversation, now);
    if (isCounted && fresh.length === 0) return;
    placed.shown = placed.shown.concat(fresh);
    placed.trial = this.#comparison?.enter(turn, placed.shown, placed.trial, now);
  }

  addLateWrites({ traceId, parentId, ids }: LateWrites, now: number): void {
    const action = this.#index.ofTrace(traceId).find(({ spanIds }) => spanIds.includes(parentId));
    if (action && addWrites(action, ids)) this.#assessor.reassess(action, now);
  }

  /** Rules on the findings that are new, and gives those that the candidate has to answer for at once. */
  rule(): LiveFinding[] {
    const found = this.findings.takeNew().map(({ finding }) => finding);
    return this.#comparison ? found.flatMap((finding) => this.#comparison?.rule(finding) ?? []) : found;
  }

  /** Whether a finding counts against the candidate or, where no revisions were named, at all. */
  isCounting({ finding }: StoredFinding): boolean {
    return this.#comparison?.isCounting(finding) ?? true;
  }

  /** All that the candidate has been found to show more often than stable. */
  regressions(now: number): Regression[] {
    this.#comparison?.look(now);
    return this.#comparison?.regressions() ?? [];
  }

  advance(now: number): void {
    this.#index.expire(now);
    this.#askLedgers(now, now);
  }

  /** No more spans and no more readings will come. */
  finish(now: number): void {
    this.#askLedgers(Number.POSITIVE_INFINITY, now);
  }

  /** `stalled` are unfinished turns whose spans have stopped coming. */
  snapshot(stalled: readonly Turn[] = []): LiveCounts {
    const record = this.#roles && this.tally.record.toRecord();
    return {
      ...structuredClone(this.tally.totals),
      forgotten: this.#conversations.forgotten,
      ...this.coverage.snapshot(stalled),
      revisions: this.tally.revisions(),
      stableToo: Object.keys(record?.counts ?? {}).flatMap((key) => {
        const { isPossible = true, ...kind } = parseKind(key) ?? {};
        return isPossible ? [] : (kind as Kind);
      }),
      record,
      doubts: [
        ...this.coverage.doubts.values(),
        ...[...this.ledgers.values()].flatMap((ledger) => ledger.doubts()),
        ...(this.#comparison?.doubts() ?? []),
      ],
    };
  }

  /** As of the last call of `rule` and of `regressions`. */
  verdict(): Verdict {
    const { revisions, gaps, doubts = [] } = this.snapshot();
    const judged = revisions.filter(({ role }) => !this.#roles || role === "candidate");
    const isFailed = this.#comparison
      ? this.#comparison.hasFailed()
      : this.findings.all.some(({ finding }) => finding.verdict === "failed");
    if (isFailed) return "failed";
    const isWhole = judged.some(({ conversations }) => conversations > 0) && gaps === 0 && !this.coverage.problem();
    return isWhole && doubts.length === 0 && (this.#roles || this.findings.all.length === 0)
      ? "passed"
      : "inconclusive";
  }

  #askLedgers(asOf: number, now: number): void {
    for (const ledger of this.ledgers.values())
      for (const breach of ledger.decide(asOf)) this.#assessor.noteLate(breach, now);
  }

  #ledgerOf(tool: string): LiveLedger | undefined {
    const rule = own(this.#rules.tools, tool);
    return rule?.sideEffect ? this.ledgers.get(rule.ledger ?? "") : undefined;
  }

  #revisionProblem({ revision }: Turn): NotJudged | undefined {
    return !this.#roles || Object.values(this.#roles).includes(revision) ? undefined : "unknownRevision";
  }
}

/** Spans that come after their trace was let go are more of its last turn, unless they make a whole turn that follows it. */
function continues(turn: Turn, last: Turn): boolean {
  return turn.problem !== undefined || turn.startMs < last.endMs;
}
