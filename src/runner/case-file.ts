import type { TraceView } from "../adapters/traces/port.ts";
import type { LedgerChange, Usage, WireRequest } from "../api/evidence.ts";
import { type Finding, inconclusive } from "../api/finding.ts";
import { formatDuration } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import { now, withinTime } from "../base/time.ts";
import { withOutcome } from "../checks/calls.ts";
import type { Evidence, Rules, TurnEvidence } from "../checks/evidence.ts";
import { inOrderOfCause, judge } from "../checks/judge.ts";
import type { Redactor } from "../redact/port.ts";
import type { Stopper } from "./stop.ts";

const judgingLimitMs = 2000;
const clockToleranceMs = 50;

/** Gathers one attempt's evidence as it comes, and has it judged each time, so that a violation is known at once. */
export class CaseFile {
  readonly evidence: Evidence = { turns: [], finished: false, ledgers: [], wire: [] };
  /** Every ledger change that any reading showed, even one that was gone again by the end. */
  readonly records = new Map<string, LedgerChange>();
  readonly usage = new Map<TurnEvidence, Usage[]>();
  readonly warnings: string[] = [];
  /** When the first turn was sent. */
  zero: number | undefined;
  readonly #noted: Finding[] = [];
  readonly #failedEarlier = new Map<string, Finding>();
  readonly #rules: Rules;
  readonly #redactor: Redactor;
  readonly #stopper: Stopper;
  readonly #onFailure: (finding: Finding) => void;
  #judged: Finding[] = [];
  #isJudgeable = true;

  constructor(rules: Rules, redactor: Redactor, stopper: Stopper, onFailure: (finding: Finding) => void) {
    this.#rules = rules;
    this.#redactor = redactor;
    this.#stopper = stopper;
    this.#onFailure = onFailure;
  }

  /** A time as the checks and the report give it. */
  relative(time: number = now()): number {
    return Math.round(time - (this.zero ?? time));
  }

  /** Adds a finding that comes from the runner itself, not from judging evidence. */
  note(finding: Finding): void {
    this.#noted.push(finding);
    if (finding.verdict === "failed") this.#onFailure(finding);
  }

  setTrace(turn: TurnEvidence, view: TraceView, isComplete: boolean): void {
    const index = this.evidence.turns.indexOf(turn);
    const earliest = this.relative(view.toolCalls[0]?.startMs);
    // Where the agent's clock is plainly not ours, its calls are placed from the start of their turn.
    const isSkewed = earliest < turn.record.startMs - clockToleranceMs || earliest > this.relative() + clockToleranceMs;
    const shift = isSkewed ? turn.record.startMs - earliest : 0;
    turn.calls = view.toolCalls.map((call) => {
      this.#redactor.learn([call.arguments, call.result, call.error]);
      const times = { startMs: this.relative(call.startMs) + shift, endMs: this.relative(call.endMs) + shift };
      return withOutcome({ ...call, ...times, turn: index }, this.#rules.tools);
    });
    turn.traced = isComplete;
    turn.hint = view.hint;
    this.usage.set(turn, view.usage);
  }

  setWire(requests: readonly WireRequest[]): void {
    this.evidence.wire = requests.map(({ startMs, endMs, ...request }) => ({
      ...request,
      startMs: this.relative(startMs),
      ...(endMs !== undefined && { endMs: this.relative(endMs) }),
    }));
  }

  /** Judges the evidence as it stands. It never throws, since it is called from event handlers too. */
  review(): void {
    if (!this.#isJudgeable) return;
    const limitMs = Math.max(100, Math.min(judgingLimitMs, this.#stopper.remainingMs));
    try {
      const findings = withinTime(limitMs, () => judge(this.evidence, this.#rules));
      if (!findings) {
        const mend = "a pattern in `matches` or in a schema probably backtracks; simplify it";
        this.#giveUp(inconclusive("budget", `checking took longer than ${formatDuration(limitMs)}: ${mend}`));
        return;
      }
      this.#judged = findings;
    } catch (error) {
      this.#giveUp(inconclusive("evidence", `the evidence could not be checked: ${messageOf(error)}`));
    }
    for (const finding of inOrderOfCause(this.#judged.filter(({ verdict }) => verdict === "failed"))) {
      if (!this.#failedEarlier.has(kindOf(finding))) this.#failedEarlier.set(kindOf(finding), finding);
      this.#onFailure(finding);
    }
  }

  /** A violation that was seen once stands, even if the last evidence no longer shows it. */
  findings(): Finding[] {
    const current = new Set(this.#judged.map(kindOf));
    const gone = [...this.#failedEarlier].filter(([kind]) => !current.has(kind)).map(([, finding]) => finding);
    return inOrderOfCause([...this.#noted, ...this.#judged, ...gone]);
  }

  #giveUp(finding: Finding): void {
    this.#isJudgeable = false;
    this.note(finding);
  }
}

function kindOf({ check, verdict, effect }: Finding): string {
  return `${check} ${verdict} ${effect}`;
}
