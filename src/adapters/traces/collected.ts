import { stringifyJson } from "../../base/json.ts";
import { limits, mebibytes } from "./limits.ts";
import type { TraceSink } from "./otlp/intake.ts";
import type { Span } from "./span.ts";

/** Decides which spans of one trace to keep: each once, and no more than the limits allow. */
export class Admission {
  bytes = 0;
  /** Why some spans are gone for good. The first reason stays. */
  lost: string | undefined;
  readonly #seen = new Map<string, string>();

  /** The span as JSON, if it is to be kept. */
  admit(span: Span): string | undefined {
    const mark = `${span.startMs} ${span.endMs} ${span.status} ${span.name.slice(0, 100)}`;
    const earlier = this.#seen.get(span.spanId);
    if (earlier !== undefined) {
      // An exporter that retries sends the same span again. Anything else under that id would be dropped unseen.
      if (earlier !== mark) this.lost ??= `two different spans have the id ${span.spanId}`;
      return undefined;
    }
    if (this.#seen.size >= limits.traceSpans) this.lost ??= `it has more than ${limits.traceSpans} spans`;
    if (this.#seen.size >= limits.traceSpans || this.bytes > limits.traceBytes) return undefined;
    const text = stringifyJson(span);
    this.bytes += Buffer.byteLength(text);
    if (this.bytes > limits.traceBytes) {
      this.lost ??= `it is larger than ${mebibytes(limits.traceBytes)}`;
      return undefined;
    }
    this.#seen.set(span.spanId, mark);
    return text;
  }
}

/** The spans of one trace so far. */
export class Collected implements TraceSink {
  readonly spans: Span[] = [];
  readonly #admission = new Admission();
  readonly #onChange: () => void;

  constructor(onChange: () => void = () => {}) {
    this.#onChange = onChange;
  }

  get lost(): string | undefined {
    return this.#admission.lost;
  }

  add(spans: readonly Span[]): void {
    const [count, lost] = [this.spans.length, this.lost];
    for (const span of spans) if (this.#admission.admit(span) !== undefined) this.spans.push(span);
    if (this.spans.length > count || this.lost !== lost) this.#onChange();
  }

  lose(reason: string): void {
    if (this.lost !== undefined) return;
    this.#admission.lost = reason;
    this.#onChange();
  }
}
