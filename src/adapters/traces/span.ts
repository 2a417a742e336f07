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
  name: string;
  startMs: number;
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
}

/** Says from its trace id and links alone whether to read a span. It is asked once for each span. */
export type Wanted = (traceId: string, links: readonly SpanLink[]) => boolean;

/** The data is not a trace, or is beyond a limit. */
export class TraceDataError extends Error {
  override name = "TraceDataError";
}

/** The first of these attributes that has a value. */
export function first(attributes: Attributes, ...keys: string[]): unknown {
  for (const key of keys) if (Object.hasOwn(attributes, key) && (attributes[key] ?? "") !== "") return attributes[key];
  return undefined;
}

export function firstText(attributes: Attributes, ...keys: string[]): string | undefined {
  const value = first(attributes, ...keys);
  return typeof value === "string" ? value : undefined;
}
