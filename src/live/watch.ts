import { setTimeout as sleep } from "node:timers/promises";
import { serveOtlp } from "../adapters/traces/otlp/server.ts";
import type { Span } from "../adapters/traces/span.ts";
import type { LiveEvent } from "../api/live.ts";
import { now } from "../base/time.ts";
import { Engine, type EngineOptions } from "./engine.ts";
import type { Judge } from "./judge.ts";
import type { LedgerPolls } from "./ledger-polls.ts";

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
  /** Nobody waits for its last word, so it does not wait for its ledgers' either. */
  isJob?: boolean;
  /** Starts reading the suite's live ledgers, if it has any. */
  poll?(ledgers: Judge["ledgers"]): Promise<LedgerPolls>;
  onEvent(event: LiveEvent): void;
}

/** The longest that a duplicate's span waits to be read. */
const tickMs = 50;
const lookMs = 250;
const progressMs = 1000;

const isoTime = (time: number): string => new Date(time).toISOString();

/** What a watch says as time passes. It reads no clock, so the controller's simulation runs it too. */
export class Watcher {
  readonly engine: Engine;
  readonly #onEvent: (event: LiveEvent) => void;
  readonly #quiet: number;
  #lookedAt: number;
  #reportedAt: number;

  constructor(options: EngineOptions & Pick<WatchOptions, "onEvent">, startedAt: number) {
    this.engine = new Engine(options);
    this.engine.advance(startedAt);
    this.#onEvent = options.onEvent;
    this.#quiet = options.rules.traces.quiet;
    this.#lookedAt = this.#reportedAt = startedAt;
  }

  /** False once the candidate has failed. */
  tick(time: number): boolean {
    this.engine.advance(time);
    if (this.#reportFindings()) return false;
    if (time - this.#lookedAt < lookMs) return true;
    this.#lookedAt = time;
    // Progress would read as "no harm so far", so it waits for the test.
    if (this.engine.judge.regressions(time).length > 0) return false;
    if (time - this.#reportedAt < progressMs) return true;
    this.#reportedAt = time;
    this.#onEvent({ event: "watch-progress", ...this.#progress(time) });
    return true;
  }

  finish(time: number): void {
    const { judge } = this.engine;
    this.engine.finish(time);
    this.#reportFindings();
    for (const regression of judge.regressions(Number.POSITIVE_INFINITY))
      this.#onEvent({ event: "live-regression", ...regression });
    this.#onEvent({ event: "watch-finished", verdict: judge.verdict(), ...this.#progress(time) });
  }

  #reportFindings(): boolean {
    const findings = this.engine.judge.rule();
    for (const finding of findings) this.#onEvent({ event: "live-finding", ...finding });
    return findings.some(({ verdict }) => verdict === "failed");
  }

  /** A turn's spans have `quiet` to be exported, and then it waits as long again for the last of them. */
  #progress(time: number): Omit<Extract<LiveEvent, { event: "watch-progress" }>, "event"> {
    const ledgers = [...this.engine.judge.ledgers.values()].map(({ judgedUntil }) => judgedUntil);
    const judgedUntil = isoTime(Math.min(time - 2 * this.#quiet, ...ledgers));
    return { at: isoTime(time), judgedUntil, counts: this.engine.counts(time) };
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
    if (!hasFailed && !options.isJob) await polls?.drain();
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
