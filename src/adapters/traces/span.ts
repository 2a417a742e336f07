import { isExactNumber } from "../../base/json.ts";

export type Attributes = Record<string, unknown>;

export interface SpanEvent {
  name: string;
  atMs: number;
  attributes: Attributes;
}

export interface SpanLink {
  traceId: string;
  spanId: string;
}

/** Plain data, whatever format it came in. Ids are lower-case hex, and times are milliseconds since 1970. */
export interface Span {
  traceId: string;
  spanId: string;
  parentId?: string;
  /** Set where the tracer says that the parent is in the same process. */
  localParent?: true;
  /** Set where it serves a request of another process. */
  remoteParent?: true;
  name: string;
  startMs: number;
  /** Zero if it never ended. */
  endMs: number;
  status: "unset" | "ok" | "error";
  statusMessage: string;
  attributes: Attributes;
  events: SpanEvent[];
  /** Absent when there is none. */
  links?: SpanLink[];
  resource: Attributes;
  /** How many attributes the sender left out. */
  dropped: number;
  /** Part of it was not valid. An id that was not is made up, and `dropped` is not zero if more than ids was lost. */
  damaged?: true;
}

/** Says from its trace id and links alone whether to read a span. It is asked once for each span. */
export type Wanted = (traceId: string, links: readonly SpanLink[]) => boolean;

/** The data is not a trace, or is beyond a limit. */
export class TraceDataError extends Error {
  override name = "TraceDataError";
}

/** The first of these attributes that has a value. */
export function first(attributes: Attributes, ...keys: string[]): unknown {
  for (const key of keys) {
    const value = attributes[key];
    if (value !== undefined && value !== null && value !== "" && Object.hasOwn(attributes, key)) return value;
  }
  return undefined;
}

export function firstText(attributes: Attributes, ...keys: string[]): string | undefined {
  const value = first(attributes, ...keys);
  return typeof value === "string" ? value : undefined;
}

/** Zero for anything that is not a finite number. */
export function numberOf(value: unknown): number {
  if (value === undefined) return 0;
  if (typeof value === "number") return Number.isFinite(value) ? value : 0;
  const number = typeof value === "object" && !isExactNumber(value) ? 0 : Number(String(value));
  return Number.isFinite(number) ? number : 0;
}

export function httpMethodOf({ attributes }: Span): string | undefined {
  return firstText(attributes, "http.request.method", "http.method");
}

/** Zero where none is recorded. */
export function httpStatusOf({ attributes }: Span): number {
  return numberOf(first(attributes, "http.response.status_code", "http.status_code"));
}

/** The spans whose parent is not among these, or that have none. */
export function topSpans(spans: readonly Span[]): Span[] {
  const ids = new Set(spans.map(({ spanId }) => spanId));
  return spans.filter(({ parentId = "" }) => !ids.has(parentId));
}

/** The caller's span is rarely exported with the rest, so without a root the first absent parent is taken to be it. */
export function callerOf(tops: readonly Span[]): string | undefined {
  return tops.some(({ parentId }) => parentId === undefined) ? undefined : tops[0]?.parentId;
}
