import { limits as traceLimits } from "../adapters/traces/limits.ts";
import type { Span } from "../adapters/traces/span.ts";
import type { PlacedTurn } from "./judge.ts";
import type { LateWrites } from "./late-writes.ts";
import { sizeOf } from "./limits.ts";
import { Decile } from "./signals.ts";
import type { Turn } from "./turn.ts";

/** A trace is `unread` from each new span until it is read. It is `running` if its turn has not ended. */
export type TraceState = "unread" | "running" | "ended";

export interface OpenTrace {
  id: string;
  state: TraceState;
  spans: Map<string, Span>;
  bytes: number;
  /** When its latest span arrived. */
  heardAt: number;
  /** Two different spans have one id. */
  malformed: boolean;
  /** What its spans said when they were last read. */
  reading: Reading | undefined;
}

export interface Reading {
  turns: Turn[];
  /** Of a trace that is no turn. */
  lateWrites: LateWrites[];
  /** Undefined until a scan gets to them. */
  placed?: PlacedTurn[];
  dueAt: number;
  /** Its trace has been read again. */
  isOutdated: boolean;
}

/** The traces that more spans may come for, with each span once. */
export class OpenTraces {
  /** The times that running traces have gone without a span before another came. */
  readonly silences = new Decile();
  readonly #byId = new Map<string, OpenTrace>();
  readonly #byState = { unread: new Set<OpenTrace>(), running: new Set<OpenTrace>(), ended: new Set<OpenTrace>() };
  readonly #bytes = { unread: 0, running: 0, ended: 0 };

  /** Gives the span's trace if that can take no more. */
  add(span: Span, now: number): OpenTrace | undefined {
    const trace = this.#byId.get(span.traceId) ?? this.#open(span.traceId, now);
    const twin = trace.spans.get(span.spanId);
    if (twin && twin.name === span.name && Math.abs(twin.endMs - span.endMs) < 1) return undefined;
    if (trace.state === "running") this.silences.add(now - trace.heardAt);
    this.move(trace, "unread");
    trace.heardAt = now;
    trace.malformed ||= twin !== undefined;
    if (twin) return undefined;
    const bytes = 400 + sizeOf(span.attributes) + sizeOf(span.events);
    trace.spans.set(span.spanId, span);
    trace.bytes += bytes;
    this.#bytes.unread += bytes;
    return trace.spans.size >= traceLimits.traceSpans ? trace : undefined;
  }

  /** Oldest first. */
  in(state: TraceState): ReadonlySet<OpenTrace> {
    return this.#byState[state];
  }

  *silentSince(state: TraceState, time: number): Generator<OpenTrace> {
    for (const trace of this.#byState[state]) {
      if (trace.heardAt > time) return;
      yield trace;
    }
  }

  /**
   * For as long as the traces take more than this, the next that the caller should read or remove. Those that have
   * ended give their room up first, since little is lost with them.
   */
  *beyond(bytes: number): Generator<OpenTrace> {
    const held = this.#bytes;
    const oldest = { unread: this.in("unread").values(), running: this.in("running").values() };
    while (held.unread + held.running + held.ended > bytes) {
      const next =
        held.ended > 0 ? this.in("ended").values() : oldest[held.unread > held.running ? "unread" : "running"];
      const trace = next.next().value;
      if (!trace) return;
      yield trace;
    }
  }

  move(trace: OpenTrace, state: TraceState): void {
    if (trace.state === state) return;
    this.#unlist(trace);
    trace.state = state;
    this.#byState[state].add(trace);
    this.#bytes[state] += trace.bytes;
  }

  remove(trace: OpenTrace): void {
    this.#unlist(trace);
    this.#byId.delete(trace.id);
  }

  #unlist(trace: OpenTrace): void {
    this.#byState[trace.state].delete(trace);
    this.#bytes[trace.state] -= trace.bytes;
  }

  #open(id: string, now: number): OpenTrace {
    const trace: OpenTrace = {
      id,
      state: "unread",
      spans: new Map(),
      bytes: 0,
      heardAt: now,
      malformed: false,
      reading: undefined,
    };
    this.#byId.set(id, trace);
    this.#byState.unread.add(trace);
    return trace;
  }
}
