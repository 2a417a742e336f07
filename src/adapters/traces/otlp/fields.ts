import { hash } from "node:crypto";
import { inspect } from "node:util";
import { parseJson } from "../../../base/json.ts";
import { clip } from "../../../base/text.ts";
import { limits } from "../limits.ts";
import { type Attributes, type Span, type SpanLink, TraceDataError } from "../span.ts";

export const traceIdBytes = 16;
export const spanIdBytes = 8;

/** Hex in either case or base64 becomes lower-case hex. An empty or all-zero id is no id. What is not an id gives null. */
export function idOf(text: unknown, bytes: number): string | undefined | null {
  if (text === undefined || text === null || text === "") return undefined;
  if (typeof text !== "string") return null;
  // Tempo and Jaeger leave out leading zeros. Base64 of an id has padding or is longer than these short forms.
  const isHex = text.length <= bytes * 2 && !/[^0-9a-fA-F]/.test(text);
  const hex = isHex ? text.toLowerCase().padStart(bytes * 2, "0") : Buffer.from(text, "base64").toString("hex");
  if (hex.length !== bytes * 2) return null;
  return zeros.startsWith(hex) ? undefined : hex;
}

const zeros = "0".repeat(traceIdBytes * 2);

/** The start of the trace id that is made up for a span that has none. */
export const unknownTrace = "bad0bad0bad0bad0";

/** An id for a span that lacks one. It comes from the span's content, so that an export that is sent again repeats it. */
function madeUpId(content: object): string {
  const whole = content instanceof Buffer ? content : inspect(content, { depth: 5, breakLength: Infinity });
  return hash("sha1", whole).slice(0, spanIdBytes * 2);
}

/** `content` is the span as it was sent. */
export function traceIdOf(given: unknown, content: object): string {
  return idOf(given, traceIdBytes) ?? unknownTrace + madeUpId(content);
}

/** A span that has only its ids so far. */
export function newSpan(traceId: string, id: unknown, parent: unknown, content: object): Span {
  const [spanId, parentId] = [idOf(id, spanIdBytes), idOf(parent, spanIdBytes)];
  const span: Span = {
    traceId,
    spanId: spanId ?? madeUpId(content),
    parentId: parentId ?? undefined,
    name: "",
    startMs: 0,
    endMs: 0,
    status: "unset",
    statusMessage: "",
    attributes: {},
    events: [],
    resource: {},
    dropped: 0,
  };
  if (!spanId || parentId === null || traceId.startsWith(unknownTrace)) span.damaged = true;
  return span;
}

/** Reads the rest of a span. What is not valid there costs that span alone, and not its export. */
export function fillSpan(span: Span, fill: () => void): Span {
  try {
    fill();
  } catch (error) {
    if (!(error instanceof TraceDataError)) throw error;
    span.damaged = true;
    span.dropped++;
  }
  return span;
}

/** Tracers write links to spans that do not exist, and one of those is no fault. */
export function linkTo(trace: unknown, span: unknown): SpanLink[] {
  const [traceId, spanId] = [idOf(trace, traceIdBytes), idOf(span, spanIdBytes)];
  return traceId && spanId !== null ? [{ traceId, spanId: spanId ?? "" }] : [];
}

/** Bit 8 of a span's flags says that the tracer knows whether the parent is remote, and bit 9 that it is. */
export function setRelations(span: Span, links: SpanLink[], flags = 0, isServer = false): Span {
  if (links.length > 0) span.links = links;
  if ((flags & 0x300) === 0x100) span.localParent = true;
  else if (span.parentId && (isServer || flags & 0x200)) span.remoteParent = true;
  return span;
}

export function setAttribute(into: Attributes, key: string, value: unknown): void {
  // Assignment would run the setter of a key named __proto__.
  if (key === "__proto__")
    Object.defineProperty(into, key, { value, enumerable: true, writable: true, configurable: true });
  else into[key] = value;
}

/** A 64-bit integer, exact even where a double would round it. */
export function integerOf(value: unknown): unknown {
  return typeof value === "string" && /^-?(0|[1-9]\d{0,19})$/.test(value) ? parseJson(value) : value;
}

/** An ISO 8601 time, to the microsecond, since calls are put in order by it. With no zone it is UTC. */
export function isoMs(value: unknown): number {
  const text = typeof value === "string" ? value : "";
  const [, seconds, fraction = "", zone = "Z"] = /^([\d-]{10}[T ][\d:]{8})(\.\d+)?(Z|[+-][\d:]+)?$/.exec(text) ?? [];
  const ms = Date.parse(`${seconds}${zone}`) + Number(`0${fraction}`) * 1000;
  if (Number.isNaN(ms)) throw new TraceDataError(`"${clip(text, 40)}" is not a time such as 2026-01-31T10:00:00Z`);
  return ms;
}

export function checkDepth(depth: number): void {
  if (depth > limits.valueDepth) {
    throw new TraceDataError(`an attribute is nested more than ${limits.valueDepth} levels deep`);
  }
}

/** An empty value takes two bytes to send and far more to hold, so the size of a body is not enough of a bound. */
export function checkCount(count: number): void {
  if (count > limits.bodyValues) throw new TraceDataError(`it holds more than ${limits.bodyValues} values`);
}
