import { slimSpan } from "../adapters/traces/slim.ts";
import type { Span } from "../adapters/traces/span.ts";
import type { LiveCounts, StableRecord } from "../api/live.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import { isSuiteTrace } from "../base/trace-id.ts";
import type { Revisions } from "./identity.ts";
import { Judge } from "./judge.ts";
import { lateWritesIn } from "./late-writes.ts";
import { limits as defaultLimits, type Limits } from "./limits.ts";
import { type OpenTrace, OpenTraces, type Reading } from "./open-traces.ts";
import { turnsIn } from "./turn.ts";

export interface EngineOptions {
  rules: LiveRules;
  revisions: Revisions;
  /** What is known of stable from before. */
  baseline?: StableRecord;
  limits?: Limits;
  /** A conversation that starts within this time may have begun before the spans did. */
  warmUpMs?: number;
  /** The suite's live ledgers are read, so they decide possible duplicates. */
  readsLedgers?: boolean;
}

/**
 * Makes turns of spans, however they arrive, and hands each to the judge when its spans have had their time. It does no
 * I/O and reads no clock. A watch calls `advance` as time passes; a scan never does, so there a turn waits for the end
 * of the input, or for the limits.
 */
export class Engine {
  readonly judge: Judge;
  readonly #options: EngineOptions;
  readonly #limits: Limits;
  /** The attributes that the suite and the flags name. */
  readonly #named: string[];
  readonly #traces = new OpenTraces();
  #waiting: Reading[] = [];
  #isLive = false;
  /** When the spans began: in a watch on our clock, and in a scan on theirs. */
  #originMs = Number.POSITIVE_INFINITY;

  constructor(options: EngineOptions) {
    const { rules, revisions, baseline, readsLedgers, limits = defaultLimits } = options;
    const { match = {}, ...keys } = rules.traces.toolSpans ?? {};
    const named = [revisions.attribute, rules.live?.conversation, rules.live?.user, ...Object.values(keys)];
    this.#named = [...named, ...Object.keys(match)].filter((key) => typeof key === "string");
    this.#options = options;
    this.#limits = limits;
    this.judge = new Judge({ rules, roles: revisions.roles, baseline, limits, readsLedgers });
  }

  add(spans: readonly Span[], now: number): void {
    this.judge.tally.totals.spans += spans.length;
    for (const span of spans) {
      if (!this.#isLive && span.startMs > 0) this.#originMs = Math.min(this.#originMs, span.startMs);
      const full = this.#traces.add(slimSpan(span, this.#named), now);
      if (full) this.#letGo(full, now, "dropped");
    }
    for (const trace of this.#traces.beyond(this.#limits.spanBytes)) {
      if (trace.state === "unread") this.#read(trace, now);
      else this.#letGo(trace, now, "dropped");
    }
    if (this.#waiting.length < this.#limits.sortedTurns) return;
    // In a watch only the older half go early, since the others' earlier turns may still be on their way.
    const middle = this.#waiting[this.#waiting.length >> 1]?.dueAt;
    this.#judgeDue(middle ?? Number.POSITIVE_INFINITY, now);
  }

  advance(now: number): void {
    if (!this.#isLive) this.#originMs = now;
    this.#isLive = true;
    for (const trace of this.#traces.in("unread")) this.#read(trace, now);
    for (const state of ["running", "ended"] as const) {
      for (const trace of this.#traces.silentSince(state, now - this.#limits.spanMs))
        this.#letGo(trace, now, "incomplete");
    }
    this.#judgeDue(now, now);
    this.judge.advance(now);
  }

  /**
   * An unfinished turn is given up only after minutes, and a step that ends sooner must not overlook it. So it counts as
   * not judged for as long as it is silent for much longer than this agent's turns usually are.
   */
  counts(now: number): LiveCounts {
    const since = now - Math.max(this.#quiet, 2 * (this.#traces.silences.value ?? 0));
    const stalled = [...this.#traces.silentSince("running", since)].flatMap(({ reading }) => reading?.placed ?? []);
    return this.judge.snapshot(stalled.filter(({ isCounted }) => !isCounted).map(({ turn }) => turn));
  }

  /** No more spans will come. */
  finish(now: number): void {
    for (const state of ["unread", "running", "ended"] as const) {
      for (const trace of this.#traces.in(state)) this.#letGo(trace, now, "incomplete");
    }
    this.#judgeDue(Number.POSITIVE_INFINITY, now);
    this.judge.finish(now);
  }

  get #quiet(): number {
    return this.#options.rules.traces.quiet;
  }

  #read(trace: OpenTrace, now: number): void {
    const { rules, revisions } = this.#options;
    const former = trace.reading;
    if (former) former.isOutdated = true;
    const spans = isSuiteTrace(trace.id) ? [] : [...trace.spans.values()];
    const turns = turnsIn(spans, rules, revisions, Math.round(now));
    const lateWrites = turns.length > 0 ? [] : lateWritesIn(spans);
    for (const turn of trace.malformed ? turns : []) turn.problem = "malformed";
    const reading: Reading = { turns, lateWrites, dueAt: trace.heardAt + this.#quiet, isOutdated: false };
    trace.reading = reading;
    if (this.#isLive || former?.placed) reading.placed = this.judge.place(turns, former?.placed);
    for (const placed of this.#isLive ? (reading.placed ?? []) : []) this.judge.preview(placed, now);
    const isRunning = turns.some(({ problem }) => problem === "incomplete");
    this.#traces.move(trace, isRunning ? "running" : "ended");
    if (!isRunning && turns.length + lateWrites.length > 0) this.#waiting.push(reading);
  }

  /** Drops a trace's spans. `unfinished` is what to call a turn that has not ended. */
  #letGo(trace: OpenTrace, now: number, unfinished: "incomplete" | "dropped"): void {
    if (trace.state === "unread") this.#read(trace, now);
    this.#traces.remove(trace);
    const { reading, state } = trace;
    if (!reading?.turns.length) this.judge.tally.totals.leftOut++;
    if (!reading || state !== "running") return;
    for (const turn of reading.turns) if (turn.problem === "incomplete") turn.problem = unfinished;
    this.#waiting.push(reading);
  }

  #judgeDue(until: number, now: number): void {
    const isDue = ({ dueAt }: Reading): boolean => dueAt <= until;
    if (!this.#waiting.some(isDue)) return;
    const due = this.#waiting.filter((reading) => isDue(reading) && !reading.isOutdated);
    this.#waiting = this.#waiting.filter((reading) => !isDue(reading));
    const { judge } = this;
    const { revisions, warmUpMs } = this.#options;
    if (warmUpMs) judge.warmUntilMs = this.#originMs + warmUpMs;
    due.sort((a, b) => (a.turns[0]?.startMs ?? 0) - (b.turns[0]?.startMs ?? 0));
    for (const turn of due.flatMap(({ turns }) => turns)) {
      if (!turn.problem && (!revisions.roles || turn.revision === revisions.roles.stable)) judge.costs.add(turn);
    }
    for (const reading of due) {
      reading.placed ??= judge.place(reading.turns);
      for (const placed of reading.placed) judge.judge(placed, now);
    }
    for (const writes of due.flatMap(({ lateWrites }) => lateWrites)) judge.addLateWrites(writes, now);
  }
}
