import { formatDuration } from "../../base/duration.ts";
import { Collected } from "./collected.ts";
import { type Assessment, assess, type Rules } from "./completeness.ts";
import type { TraceFollower, TraceParent, TraceSource, TraceView, TurnEnd } from "./port.ts";
import type { TraceSink } from "./router.ts";

/** Brings one trace's spans to its sink. */
export interface Feed {
  /** Hands over all that has come by now, or says why that is in doubt. It rejects only with the signal's reason. */
  refresh(signal: AbortSignal): Promise<string | undefined>;
  /** Set where new spans are seen only by asking. */
  pollMs?: number;
  /** Why no span may have come, and how to mend that. */
  explainSilence(): string;
  close(): void;
}

export interface FeedSource {
  open(traceId: string, sink: TraceSink, signal: AbortSignal): Promise<Feed>;
  close(): Promise<void>;
}

export interface Patience {
  quiet: number;
  timeout: number;
}

/** Applies the one completeness rule to any source of spans. */
export function following(feeds: FeedSource, rules: Rules & Patience): TraceSource {
  return {
    follow: (parent, onWhole, signal) => new Follower(parent, rules, onWhole).start(feeds, signal),
    close: () => feeds.close(),
  };
}

class Follower {
  readonly #parent: TraceParent;
  readonly #rules: Rules & Patience;
  readonly #onWhole: (view: TraceView) => void;
  readonly #trace = new Collected(() => this.#changed());
  readonly #waiters = new Set<() => void>();
  #assessment: Assessment | undefined;
  #rooted = false;
  #lastChange = 0;
  #turnEnd: number | undefined;
  #deadline = 0;
  #answered = 0;

  constructor(parent: TraceParent, rules: Rules & Patience, onWhole: (view: TraceView) => void) {
    this.#parent = parent;
    this.#rules = rules;
    this.#onWhole = onWhole;
  }

  async start(feeds: FeedSource, signal: AbortSignal): Promise<TraceFollower> {
    const feed = await feeds.open(this.#parent.traceId, this.#trace, signal);
    return {
      complete: (end, stop): Promise<TraceView> => this.#complete(feed, end, stop),
      close: (): void => feed.close(),
    };
  }

  #assess(): Assessment {
    this.#assessment ??= assess(this.#trace.spans, this.#parent.spanId, this.#rules);
    return this.#assessment;
  }

  #changed(): void {
    this.#assessment = undefined;
    this.#lastChange = performance.now();
    this.#rooted ||= this.#trace.spans.some(({ parentId }) => parentId === this.#parent.spanId);
    for (const wake of this.#waiters) wake();
    if (this.#rooted && this.#assess().whole) this.#onWhole(this.#assess().view);
  }

  async #complete(feed: Feed, end: TurnEnd, signal: AbortSignal): Promise<TraceView> {
    const { quiet, timeout } = this.#rules;
    this.#turnEnd ??= performance.now();
    for (let extended = false; ; ) {
      signal.throwIfAborted();
      const asOf = performance.now();
      const doubt = await feed.refresh(signal);
      // A repeated call gets more time only for what is new.
      if (!extended && (this.#answered === 0 || this.#lastChange > this.#answered)) {
        this.#deadline = performance.now() + timeout;
        extended = true;
      }
      const { view, empty, gap, flaw } = this.#assess();
      const spoiled = this.#trace.lost ?? flaw;
      const missing = doubt ?? (empty ? (end.optional ? undefined : feed.explainSilence()) : gap);
      const quietAt = Math.max(this.#turnEnd, this.#lastChange) + quiet;
      const finish = (problem?: string): TraceView => {
        this.#answered = performance.now();
        return problem === undefined ? view : { ...view, problem };
      };
      if (spoiled !== undefined) return finish(`the trace cannot be trusted: ${spoiled}`);
      if (missing === undefined && asOf >= quietAt) return finish();
      // A trace that became whole in time may wait out its quiet beyond the deadline.
      if ((missing === undefined ? this.#lastChange : asOf) > this.#deadline) {
        const restless =
          "spans were still coming. Raise traces.timeout, or stop background work from tracing under the turn";
        const state = empty && doubt === undefined ? "no trace came" : "the trace was not complete";
        return finish(`${state} within ${formatDuration(timeout)}: ${missing ?? restless}`);
      }
      const next = missing === undefined ? quietAt : this.#deadline;
      const pollMs = feed.pollMs ?? (doubt === undefined ? Infinity : 500);
      await this.#changeOr(Math.min(next - performance.now(), pollMs), signal);
    }
  }

  #changeOr(ms: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#waiters.delete(wake);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      const timer = setTimeout(wake, signal.aborted ? 0 : Math.max(0, Math.ceil(ms)));
      this.#waiters.add(wake);
      signal.addEventListener("abort", wake);
    });
  }
}
