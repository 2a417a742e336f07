import { randomBytes, timingSafeEqual } from "node:crypto";
import { Admission } from "../../adapters/traces/collected.ts";
import { mebibytes } from "../../adapters/traces/limits.ts";
import type { Heard, TraceSink } from "../../adapters/traces/otlp/intake.ts";
import type { Span } from "../../adapters/traces/span.ts";

/** The bytes that all registrations hold together. */
export interface Room {
  used: number;
  size: number;
}

/** One trace that a runner has asked for. */
export class Registration implements TraceSink {
  readonly token = randomBytes(24).toString("base64url");
  /** Each is called once, at the next news. */
  readonly waiters = new Set<() => void>();
  /** Spans as JSON, so that what they cost is known exactly. */
  readonly #spans: string[] = [];
  readonly #admission = new Admission();
  readonly #room: Room;
  readonly #heardBefore: Heard;
  #bytes = 0;

  constructor(room: Room, heard: Heard) {
    this.#room = room;
    this.#heardBefore = { ...heard };
  }

  opensWith(token: unknown): boolean {
    const given = Buffer.from(typeof token === "string" ? token : "");
    return given.length === this.token.length && timingSafeEqual(given, Buffer.from(this.token));
  }

  add(spans: readonly Span[]): void {
    const before = this.#spans.length;
    for (const span of spans) {
      if (this.#admission.lost !== undefined) break;
      const text = this.#admission.admit(span);
      if (text === undefined) continue;
      const bytes = Buffer.byteLength(text);
      if (this.#room.used + bytes > this.#room.size) {
        this.lose(`the relay dropped spans, since it already holds its limit of ${mebibytes(this.#room.size)}`);
        break;
      }
      this.#room.used += bytes;
      this.#bytes += bytes;
      this.#spans.push(text);
    }
    if (this.hasNews(before)) this.#wake();
  }

  lose(reason: string): void {
    this.#admission.lost ??= reason;
    this.#wake();
  }

  hasNews(after: number): boolean {
    return this.#spans.length > after || this.#admission.lost !== undefined;
  }

  /** A `RelayPage`, as JSON. */
  page(after: number, now: Heard): string {
    const heard: Heard = {
      wantedSpans: now.wantedSpans - this.#heardBefore.wantedSpans,
      otherSpans: now.otherSpans - this.#heardBefore.otherSpans,
      stray: now.stray,
    };
    const rest = JSON.stringify({ next: this.#spans.length, lost: this.#admission.lost, heard });
    return `{"spans":[${this.#spans.slice(after).join(",")}],${rest.slice(1)}`;
  }

  free(): void {
    this.#room.used -= this.#bytes;
    this.#bytes = 0;
    this.lose("its registration with the relay ended");
  }

  #wake(): void {
    for (const wake of this.waiters) wake();
  }
}
