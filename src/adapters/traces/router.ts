import { messageOf } from "../../base/errors.ts";
import { groupsOf } from "../../base/group.ts";
import { formatSize } from "../../base/text.ts";
import { limits } from "./limits.ts";
import { unknownTrace } from "./otlp/fields.ts";
import type { Batch, Refusal, SpanConsumer } from "./otlp/upload.ts";
import { firstText, type Span } from "./span.ts";

export interface TraceSink {
  add(spans: readonly Span[]): void;
  /** Some of the trace's spans may be gone for good: with `service`, only if that service has a span in it. */
  lose(reason: string, service?: string): void;
}

/** What has reached a receiver so far. It explains a trace that never came. */
export interface ReceiverStats {
  wantedSpans: number;
  otherSpans: number;
  /** The latest request that was no export of spans, in words. */
  stray?: string;
}

/** An export with spans that nobody wanted when it came. */
interface UnclaimedExport {
  serial: number;
  /** Of those spans' traces, and of the traces that they link to. */
  fingerprints: Float64Array;
}

/**
 * Hands spans to the turn whose trace they are in, or whose trace theirs links to. A span is exported when it ends, so
 * the one with the link tends to come last. Recent exports are therefore held, undecoded, while any turn is followed.
 */
export class TraceRouter implements SpanConsumer {
  readonly heard: ReceiverStats = { wantedSpans: 0, otherSpans: 0 };
  /** By the turn's own trace id, oldest first. */
  readonly #turns = new Map<string, { sink: TraceSink; since: number; linked: string[] }>();
  /** The turns that each linked trace is part of. */
  readonly #linked = new Map<string, Set<string>>();
  readonly #held = new Map<number, Batch>();
  readonly #heldLimit: number;
  #heldBytes = 0;
  #unclaimed: UnclaimedExport[] = [];
  #serial = 0;

  constructor(heldLimit: number = limits.heldBytes) {
    this.#heldLimit = heldLimit;
  }

  follow(traceId: string, sink: TraceSink): void {
    this.#turns.set(traceId, { sink, since: this.#serial, linked: [] });
  }

  unfollow(traceId: string): void {
    for (const id of this.#turns.get(traceId)?.linked ?? []) {
      this.#linked.get(id)?.delete(traceId);
      if (this.#linked.get(id)?.size === 0) this.#linked.delete(id);
    }
    this.#turns.delete(traceId);
    const [oldest] = this.#turns.values();
    const since = oldest?.since ?? Infinity;
    this.#unclaimed = this.#unclaimed.filter(({ serial }) => serial >= since);
    this.#evict((serial) => serial < since);
  }

  take(batch: Batch): void {
    const passed = new Set<string>();
    let joined = this.#deliver(batch, (ids, isWanted) => {
      this.heard[isWanted ? "wantedSpans" : "otherSpans"]++;
      if (!isWanted) for (const id of ids) passed.add(id);
    });
    if (this.#turns.size > 0 && passed.size > 0) {
      this.#unclaimed.push({ serial: this.#serial, fingerprints: Float64Array.from(passed, fingerprint) });
      this.#held.set(this.#serial++, batch);
      this.#heldBytes += batch.bytes;
    }
    // Catching up may find further links.
    while (joined.length > 0) joined = this.#catchUp(joined);
    this.#evict(() => this.#heldBytes > this.#heldLimit);
  }

  refuse({ message, seen, hidesSpans }: Refusal, userAgent: string): void {
    this.heard.stray = `an export was refused: ${message}`;
    const reason = `an export that may have held some of its spans was refused: ${message}`;
    // An SDK exports for one service. A collector's export may go on with any.
    const service = hidesSpans && !/collector|otelcol|alloy/i.test(userAgent) ? soleService(seen) : undefined;
    for (const [traceId, { sink, linked }] of this.#turns) {
      if ([traceId, ...linked].some((id) => mentions(seen, id))) sink.lose(reason);
      else if (hidesSpans) sink.lose(reason, service);
    }
  }

  stray(description: string): void {
    this.heard.stray = description;
  }

  #turnsOf(traceId: string): string[] {
    return this.#turns.has(traceId) ? [traceId] : [...(this.#linked.get(traceId) ?? [])];
  }

  /** Gives the traces that its links have made part of a turn. */
  #deliver(batch: Batch, onSpan?: (traceIds: string[], isWanted: boolean) => void): string[] {
    const joined: string[] = [];
    const spans = batch.spans((traceId, links) => {
      // One turn may link to the turn before it, and is still a turn of its own.
      const turns = this.#turns.has(traceId) ? [] : links.flatMap((link) => this.#turnsOf(link.traceId));
      for (const turn of turns) if (this.#join(traceId, turn)) joined.push(traceId);
      const isWanted = this.#turnsOf(traceId).length > 0;
      onSpan?.([traceId, ...links.map((link) => link.traceId)], isWanted);
      return isWanted || traceId.startsWith(unknownTrace);
    });
    // A span that has a parent and no trace id may be of any turn in which its service takes part.
    for (const { traceId, parentId, resource } of spans) {
      if (parentId === undefined || !traceId.startsWith(unknownTrace)) continue;
      for (const { sink } of this.#turns.values())
        sink.lose("a span that may be one of its own has no valid trace id", firstText(resource, "service.name"));
    }
    for (const [traceId, own] of groupsOf(spans, (span) => span.traceId)) {
      for (const turn of this.#turnsOf(traceId)) this.#turns.get(turn)?.sink.add(own);
    }
    return joined;
  }

  #join(traceId: string, turnId: string): boolean {
    const [turn, turns] = [this.#turns.get(turnId), this.#linked.get(traceId) ?? new Set<string>()];
    if (!turn || turns.has(turnId)) return false;
    if (turn.linked.length >= limits.linkedTraces) {
      turn.sink.lose(`more than ${limits.linkedTraces} other traces link to it`);
      return false;
    }
    turn.linked.push(traceId);
    this.#linked.set(traceId, turns.add(turnId));
    return true;
  }

  /** Delivers what came of these traces before their links did. Sinks drop repeats. */
  #catchUp(traceIds: readonly string[]): string[] {
    const wanted = new Map(traceIds.map((id) => [fingerprint(id), id]));
    return this.#unclaimed.flatMap(({ serial, fingerprints }) => {
      const found = fingerprints.filter((mark) => wanted.has(mark));
      if (found.length === 0) return [];
      const batch = this.#held.get(serial);
      let cause = `only the last ${formatSize(this.#heldLimit)} of exports are held`;
      try {
        if (batch) return this.#deliver(batch);
      } catch (error) {
        cause = `their export cannot be read: ${messageOf(error)}`;
      }
      for (const turn of [...found].flatMap((mark) => this.#turnsOf(wanted.get(mark) ?? ""))) {
        this.#turns.get(turn)?.sink.lose(`spans of a linked trace came before its link, and ${cause}`);
      }
      return [];
    });
  }

  /** Oldest first, for as long as the test holds. */
  #evict(isDue: (serial: number) => boolean): void {
    for (const [serial, batch] of this.#held) {
      if (!isDue(serial)) return;
      this.#held.delete(serial);
      this.#heldBytes -= batch.bytes;
    }
  }
}

/** Small enough to keep for every trace that passes, long after its export has been let go. Ids end in random digits. */
function fingerprint(traceId: string): number {
  return Number.parseInt(traceId.slice(-13), 16);
}

function mentions(body: Buffer, traceId: string): boolean {
  const raw = Buffer.from(traceId, "hex");
  const hex = traceId.replace(/^0+/, "");
  const forms = [raw, hex, hex.toUpperCase(), raw.toString("base64").slice(0, 21), raw.toString("base64url")];
  return forms.some((form) => body.includes(form));
}

/** The service whose export this is the start of. Undefined unless it names exactly one. */
function soleService(start: Buffer): string | undefined {
  const text = start.toString("latin1");
  const inJson = [...text.matchAll(/"service\.name",\s*"value":\s*\{\s*"stringValue":\s*"([ !#-[\]-~]+)"/g)];
  // The key, the tag and length of its value, and the tag and length of the string in that.
  const inProtobuf = [...text.matchAll(/\n\fservice\.name\p{Cc}.\n(.)(?=([ -~]{1,125}))/gsu)];
  const names = new Set([
    ...inJson.map(([, name]) => name),
    ...inProtobuf.map(([, size = "", rest = ""]) =>
      rest.length >= size.charCodeAt(0) ? rest.slice(0, size.charCodeAt(0)) : undefined,
    ),
  ]);
  const resources = text.split("service.name").length - 1;
  return names.size === 1 && resources === inJson.length + inProtobuf.length ? [...names][0] : undefined;
}
