import { first, type Span } from "../adapters/traces/span.ts";
import { valuesOf } from "../adapters/traces/user.ts";
import type { Suite } from "../api/suite/suite.ts";
import { asText } from "../base/json.ts";
import { clip } from "../base/text.ts";

// Whose turn a trace is: which revision's, which user's, and of which conversation.

/** The revision that made a span; undefined if the span does not tell. */
export type RevisionOf = (span: Span) => string | undefined;

export interface Roles {
  stable: string;
  candidate: string;
}

export interface Revisions {
  of: RevisionOf;
  /** The two that are compared. Without them, every finding counts, whoever made it. */
  roles?: Roles;
  /** The span attribute that `of` may read. */
  attribute?: string;
}

export function byAttribute(attribute: string): Revisions {
  const of: RevisionOf = (span) => {
    const value = first(span.resource, attribute) ?? first(span.attributes, attribute);
    return value === undefined ? undefined : clip(asText(value), 200);
  };
  return { of, attribute };
}

const conversationKeys = [
  "gen_ai.conversation.id",
  "session.id",
  "gcp.vertex.agent.session_id",
  "langfuse.session.id",
  "langsmith.metadata.thread_id",
  "traceloop.association.properties.session_id",
  "ai.telemetry.metadata.sessionId",
];

type Settings = Suite["live"];

/** A framework may make a new id for each run while the application's stays, so a turn has all that it names. */
export function conversationIdsOf(spans: readonly Span[], live: Settings): string[] {
  return valuesOf(spans, live?.conversation === undefined ? conversationKeys : [live.conversation]);
}

export function areDifferentUsers(left: { user?: string }, right: { user?: string }): boolean {
  return left.user !== undefined && right.user !== undefined && left.user !== right.user;
}
