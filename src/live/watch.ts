import { setTimeout as sleep } from "node:timers/promises";
import { serveOtlp } from "../adapters/traces/otlp/server.ts";
import type { Span } from "../adapters/traces/span.ts";
import type { LiveEvent, Regression, StableRecord } from "../api/live.ts";
import { changedScopes, forgetting, type RuleHashes } from "../api/record.ts";
import { type JobProgress, noCandidate } from "../api/watch-job.ts";
import { now } from "../base/time.ts";
import { Engine, type EngineOptions } from "./engine.ts";
import type { Judge } from "./judge.ts";
import type { LedgerPolls } from "./ledger-polls.ts";
import { jobLimits } from "./limits.ts";
import { ruleHashesOf, servedBy } from "./serving.ts";

export interface SpanSink {
  add(spans: readonly Span[]): void;
  /** An export was refused or dropped, or the connection broke. */
  lose(what: string): void;
}

/** Starts handing spans to the sink. `name` says where they come from. */
export type SpanSource = (sink: SpanSink) => Promise<{ name: string; close(): Promise<void> }>;

export interface WatchOptions extends EngineOptions {
  suite: string;
  source: SpanSource;
  /** Without it, only harm or the signal ends the watch. */
  durationMs?: number;
  signal: AbortSignal;
  /** What the controller knows of stable. With it the watch outlasts any harm, and nobody waits for its last word. */
  job?: { record?: StableRecord; rules?: RuleHashes };
  /** Starts reading the suite's live ledgers, if it has any. */
  poll?(ledgers: Judge["ledgers"]): Promise<LedgerPolls>;
  onEvent(event: LiveEvent): void;
}

/** The longest that a duplicate's span waits to be read. */
const tickMs = 50;
const lookMs = 250;
/** No step waits for a watch that has no candidate, and its log goes on for ever. */
const progressMs = { usual: 1000, betweenReleases: 5000 };

/** A rollout's watch takes about this long to reach the relay, so it misses the first spans of turns that began earlier. */
const connectMs = 3000;

const isoTime = (time: number): string => new Date(time).toISOString();

/** What a watch says as time passes. It reads no clock, so the controller's simulation runs it too. */
export class Watcher {
  readonly engine: Engine;
  readonly #options: EngineOptions & Pick<WatchOptions, "onEvent" | "job">;
  readonly #hashes: RuleHashes;
  #harm: JobProgress["harm"];
  #kindsReported = 0;
  #lookedAt: number;
  #reportedAt: number;

  constructor(options: EngineOptions & Pick<WatchOptions, "onEvent" | "job">, startedAt: number) {
    const { record, rules = {} } = options.job ?? {};
    this.#hashes = options.job ? ruleHashesOf(options.rules) : {};
    const baseline = record && forgetting(record, changedScopes(rules, this.#hashes));
    this.#options = options.job ? { ...options, baseline, limits: jobLimits, warmUpMs: connectMs } : options;
    this.engine = new Engine(this.#options);
    this.engine.advance(startedAt);
    this.#lookedAt = startedAt;
    this.#reportedAt = options.job ? Number.NEGATIVE_INFINITY : startedAt;
  }

  /** False once the candidate has failed, unless this is a rollout's watch. */
  tick(time: number): boolean {
    const { job, revisions, onEvent } = this.#options;
    const { judge } = this.engine;
    this.engine.advance(time);
    this.#reportFindings();
    if (this.#harm && !job) return false;
    const kinds = [...judge.findings.latest.values()].reduce((sum, { size }) => sum + size, 0);
    const isNews = job !== undefined && kinds > this.#kindsReported;
    if (time - this.#lookedAt < lookMs && !isNews) return true;
    this.#lookedAt = time;
    // Progress would read as "no harm so far", so it waits for the test.
    const [regression] = judge.regressions(time);
    if (regression && !job) return false;
    if (regression && !this.#harm) this.#reportRegression(regression);
    const everyMs = revisions.roles?.candidate === noCandidate ? progressMs.betweenReleases : progressMs.usual;
    if (time - this.#reportedAt < everyMs && !isNews) return true;
    [this.#reportedAt, this.#kindsReported] = [time, kinds];
    onEvent({ event: "watch-progress", ...this.#progress(time) });
    return true;
  }

  finish(time: number): void {
    const { judge } = this.engine;
    this.engine.finish(time);
    this.#reportFindings();
    for (const regression of judge.regressions(Number.POSITIVE_INFINITY)) this.#reportRegression(regression);
    this.#options.onEvent({ event: "watch-finished", verdict: judge.verdict(), ...this.#progress(time) });
  }

  #reportFindings(): void {
    for (const finding of this.engine.judge.rule()) {
      const { verdict, message, traceIds } = finding;
      if (verdict === "failed") this.#harm ??= { reason: "LiveFinding", message, traceIds };
      this.#options.onEvent({ event: "live-finding", ...finding });
    }
  }

  #reportRegression(regression: Regression): void {
    this.#harm ??= { reason: "LiveRegression", message: regression.message, traceIds: regression.traceIds };
    this.#options.onEvent({ event: "live-regression", ...regression });
  }

  /** A turn's spans have `quiet` to be exported, and then it waits as long again for the last of them. */
  #progress(time: number): Omit<Extract<LiveEvent, { event: "watch-progress" }>, "event"> & Partial<JobProgress> {
    const { job, rules, revisions, baseline } = this.#options;
    const { judge } = this.engine;
    const ledgers = [...judge.ledgers.values()].map(({ judgedUntil }) => judgedUntil);
    const judgedUntil = isoTime(Math.min(time - 2 * rules.traces.quiet, ...ledgers));
    const progress = { at: isoTime(time), judgedUntil, counts: this.engine.counts(time) };
    if (!job || !revisions.roles) return progress;
    const serving = { rules: this.#hashes, revisions: servedBy(judge, revisions.roles, baseline) };
    return { ...progress, harm: this.#harm, serving };
  }
}

/** Judges spans as they come, until the first harm, the end of its time, or the signal. */
export async function watch(options: WatchOptions): Promise<Judge> {
  const { durationMs, signal, onEvent } = options;
  const started = now();
  const watcher = new Watcher({ ...options, readsLedgers: options.poll !== undefined }, started);
  const { engine } = watcher;
  const { judge } = engine;
  const polls = await options.poll?.(judge.ledgers);
  try {
    const source = await options.source({ add: (spans) => engine.add(spans, now()), lose: (what) => judge.lose(what) });
    onEvent({ event: "watch-started", at: isoTime(started), suite: options.suite, source: source.name });
    const end = now() + (durationMs ?? Number.POSITIVE_INFINITY);
    let hasFailed = false;
    try {
      do {
        await sleep(tickMs);
        hasFailed = !watcher.tick(now());
      } while (!hasFailed && !signal.aborted && now() < end);
    } finally {
      await source.close();
    }
    if (signal.aborted && durationMs !== undefined && now() < end)
      judge.lose("the watch was stopped before the end of --for");
    engine.advance(now());
    if (!hasFailed && !options.job) await polls?.drain();
  } finally {
    await polls?.close();
  }
  watcher.finish(now());
  return judge;
}

/** Takes the exports of agents or of a collector. A port of 0 is any that is free, and the source's name says which. */
export function listening(http: string, grpc?: string): SpanSource {
  return async (sink) => {
    const server = await serveOtlp(
      {
        take: (batch) => sink.add(batch.spans(() => true)),
        refuse: ({ message }) => sink.lose(`an export was refused: ${message}`),
      },
      { http, grpc, advice: "Choose another address with --listen or --listen-grpc" },
    );
    const bound = (address: string, port: number | undefined): string => address.replace(/\d+$/, String(port));
    const name = bound(http, server.port) + (grpc === undefined ? "" : ` and ${bound(grpc, server.grpcPort)} (gRPC)`);
    return { name, close: server.close };
  };
}
