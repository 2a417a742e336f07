import type { TraceView } from "../adapters/traces/port.ts";
import { placeCalls } from "../adapters/traces/turns.ts";
import { userOf } from "../adapters/traces/user.ts";
import type { Usage, WireRequest } from "../api/evidence.ts";
import { type Finding, inconclusive } from "../api/finding.ts";
import type { Expectation } from "../api/suite/expect.ts";
import { formatDuration } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import { now, withinTime } from "../base/time.ts";
import {
  allCalls,
  type Evidence,
  type ExternalCheck,
  type LedgerEvidence,
  type Rules,
  type TurnEvidence,
} from "../checks/evidence.ts";
import { conclude, inOrderOfCause, type Judgement, judge, kindOf, verdictOf } from "../checks/judge.ts";
import type { Redactor } from "../redact/port.ts";
import type { Cancellation } from "./stop.ts";

const judgingLimitMs = 2000;
const leastJudgingMs = 500;
/** A case with no more calls and requests than this is reviewed at every observation. */
const smallCase = 50;
/** The rest after a review, for each one beyond that, so that reviewing a large case never takes over. */
const restMsPerItem = 0.25;

/** A turn as its sender knows it. `record.startMs` and `record.endMs` are filled in from `sentAt` and `endedAt`. */
export type SentTurn = Omit<TurnEvidence, "calls" | "traced" | "user" | "unread" | "hint"> & {
  sentAt: number;
  endedAt?: number;
};

/** Each replaces what was known of the same thing. Times are milliseconds since 1970. */
type Observation =
  | { kind: "variables"; values: string[] }
  | { kind: "turn"; index: number; turn: SentTurn }
  | { kind: "script"; expect: Expectation | undefined; finished: boolean }
  | { kind: "trace"; index: number; view: TraceView; isComplete: boolean }
  | { kind: "ledger"; ledger: LedgerEvidence }
  | { kind: "wire"; requests: readonly WireRequest[] }
  | { kind: "finding"; finding: Finding }
  | { kind: "report"; check: ExternalCheck; findings: Finding[] }
  | { kind: "stopped"; finding: Finding }
  | { kind: "warning"; text: string };

/** All that those who send and read can do with a case's evidence. */
export type Observe = (observation: Observation) => void;

/** Holds one attempt's evidence. There is one way in, which has it reviewed, and one way out, which concludes. */
export class EvidenceStore {
  readonly #rules: Rules;
  readonly #redactor: Redactor;
  readonly #cancellation: Cancellation;
  readonly #onFailure: (finding: Finding) => void;
  readonly #turns: SentTurn[] = [];
  readonly #traces = new Map<number, { view: TraceView; isComplete: boolean }>();
  readonly #ledgers = new Map<string, LedgerEvidence>();
  readonly #noted: Finding[] = [];
  readonly #reports: Evidence["reports"] = {};
  readonly #warnings: string[] = [];
  readonly #failedEarlier = new Map<string, Finding>();
  readonly #learnt = new WeakSet<object>();
  #script: Pick<Evidence, "expect" | "finished"> = { finished: false };
  #variables: string[] = [];
  #wire: readonly WireRequest[] = [];
  #stopped: Finding | undefined;
  #evidence: Evidence | undefined;
  #timer: NodeJS.Timeout | undefined;
  #nextReviewAt = 0;
  #state: "open" | "unjudgeable" | "closed" = "open";

  constructor(rules: Rules, redactor: Redactor, cancellation: Cancellation, onFailure: (finding: Finding) => void) {
    this.#rules = rules;
    this.#redactor = redactor;
    this.#cancellation = cancellation;
    this.#onFailure = onFailure;
  }

  readonly add: Observe = (observation) => {
    if (this.#state === "closed") return;
    this.#store(observation);
    this.#evidence = undefined;
    if (now() >= this.#nextReviewAt) this.#review();
    else this.#timer ??= setTimeout(() => this.#review(), this.#nextReviewAt - now());
  };

  get evidence(): Evidence {
    this.#evidence ??= this.#assemble();
    return this.#evidence;
  }

  /** When the first turn was sent. */
  get zero(): number | undefined {
    return this.#turns[0]?.sentAt;
  }

  get usage(): Usage[] {
    return [...this.#traces.values()].flatMap(({ view }) => view.usage);
  }

  /** Judges all that has come, and takes nothing more. */
  close(): Judgement {
    const earlier = [...this.#failedEarlier.values()];
    const judgement = this.#guarded((evidence) => conclude(evidence, this.#rules, earlier)) ?? this.#unjudged(earlier);
    clearTimeout(this.#timer);
    this.#state = "closed";
    return { ...judgement, warnings: [...judgement.warnings, ...this.#warnings] };
  }

  /** Reports each violation that the evidence shows by now. */
  #review(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const findings = this.#guarded((evidence) => judge(evidence, this.#rules)) ?? [];
    const items = allCalls(this.#evidence?.turns ?? []).length + this.#wire.length;
    this.#nextReviewAt = now() + Math.max(0, items - smallCase) * restMsPerItem;
    for (const finding of inOrderOfCause(findings.filter(({ verdict }) => verdict === "failed"))) {
      if (!this.#failedEarlier.has(kindOf(finding))) this.#failedEarlier.set(kindOf(finding), finding);
      this.#onFailure(finding);
    }
  }

  #announce(findings: readonly Finding[]): void {
    for (const finding of findings) if (finding.verdict === "failed") this.#onFailure(finding);
  }

  #store(observation: Observation): void {
    switch (observation.kind) {
      case "variables":
        this.#variables = observation.values;
        break;
      case "turn":
        // No reading so far can be the last, when one more turn is sent.
        for (const [key, ledger] of observation.index in this.#turns ? [] : this.#ledgers) {
          if (ledger.turn === undefined) this.#ledgers.set(key, { ...ledger, final: false });
        }
        this.#turns[observation.index] = observation.turn;
        break;
      case "script":
        this.#script = { expect: observation.expect, finished: observation.finished };
        break;
      case "trace":
        this.#traces.set(observation.index, observation);
        break;
      case "ledger":
        this.#ledgers.set(`${observation.ledger.turn} ${observation.ledger.ledger}`, observation.ledger);
        break;
      case "wire":
        this.#wire = observation.requests;
        break;
      case "finding":
        this.#noted.push(observation.finding);
        this.#announce([observation.finding]);
        break;
      case "report":
        this.#reports[observation.check] = observation.findings;
        this.#announce(observation.findings);
        break;
      case "stopped":
        this.#stopped = observation.finding;
        break;
      case "warning":
        this.#warnings.push(observation.text);
    }
  }

  /** The evidence as the checks take it: on one clock, which starts with the first turn. */
  #assemble(): Evidence {
    const relative = (time: number): number => Math.round(time - (this.zero ?? time));
    const traces = this.#turns.map((_, index) => this.#traces.get(index));
    for (const call of traces.flatMap((trace) => trace?.view.toolCalls ?? [])) {
      if (!this.#learnt.has(call)) this.#redactor.learn([call.arguments, call.result, call.wrappedResult, call.error]);
      this.#learnt.add(call);
    }
    const placed = placeCalls(
      this.#turns.map(({ sentAt, endedAt }, index) => ({
        sentMs: sentAt,
        endedMs: endedAt,
        view: traces[index]?.view,
      })),
    );
    return {
      ...this.#script,
      epochMs: this.zero,
      variables: this.#variables,
      turns: this.#turns.map(({ sentAt, endedAt = sentAt, ...turn }, index) => ({
        ...turn,
        record: { ...turn.record, startMs: relative(sentAt), endMs: relative(endedAt) },
        calls: (placed[index] ?? []).map((call) => ({
          ...call,
          startMs: relative(call.startMs),
          endMs: relative(call.endMs),
          turn: index,
        })),
        // An earlier turn's trace may hold calls of this one.
        traced: traces.slice(0, index + 1).every((trace) => trace?.isComplete),
        user: userOf(
          traces[index]?.view.spans?.toSorted((a, b) => a.startMs - b.startMs) ?? [],
          this.#rules.live?.user,
        ),
        unread: traces[index]?.view.unread,
        hint: traces[index]?.view.hint,
      })),
      ledgers: [...this.#ledgers.values()].map(({ changes, ...ledger }) => ({
        ...ledger,
        changes: changes.map((change) => ({ ...change, seenMs: Math.max(0, relative(change.seenMs)) })),
      })),
      wire: this.#wire.map(({ startMs, endMs, ...request }) => ({
        ...request,
        startMs: relative(startMs),
        ...(endMs !== undefined && { endMs: relative(endMs) }),
      })),
      noted: [...this.#noted],
      reports: { ...this.#reports },
      stopped: this.#stopped,
    };
  }

  /** Never throws. Where it gives nothing, a finding says why. */
  #guarded<T>(work: (evidence: Evidence) => T): T | undefined {
    if (this.#state !== "open") return undefined;
    let finding: Finding;
    try {
      const { evidence } = this;
      const allowedMs = Math.max(leastJudgingMs, Math.min(judgingLimitMs, this.#cancellation.remainingMs));
      const limitMs = allowedMs + allCalls(evidence.turns).length;
      const result = withinTime(limitMs, () => work(evidence));
      if (result) return result;
      const mend = "a pattern in `matches` or in a schema probably backtracks; simplify it";
      finding = inconclusive("budget", `checking took longer than ${formatDuration(limitMs)}: ${mend}`);
    } catch (error) {
      finding = inconclusive("evidence", `the evidence could not be checked: ${messageOf(error)}`);
    }
    this.#state = "unjudgeable";
    this.add({ kind: "finding", finding });
    return undefined;
  }

  #unjudged(earlier: readonly Finding[]): Judgement {
    const findings = inOrderOfCause([...this.#noted, ...Object.values(this.#reports).flat(), ...earlier]);
    return { ...verdictOf(findings), findings, warnings: [], calls: [] };
  }
}
