import { first, type Span } from "../adapters/traces/span.ts";
import { asText } from "../base/json.ts";
import { clip } from "../base/text.ts";

/** The revision that made a span; undefined if the span does not tell. */
export type RevisionOf = (span: Span) => string | undefined;

export interface Revisions {
  of: RevisionOf;
  /** The two that are compared. Without them, every finding counts, whoever made it. */
  roles?: { stable: string; candidate: string };
}

export function byAttribute(name: string): RevisionOf {
  return (span) => {
    const value = first(span.resource, name) ?? first(span.attributes, name);
    return value === undefined ? undefined : clip(asText(value), 200);
  };
}
