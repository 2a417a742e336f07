import { proposedTools } from "../adapters/traces/dialects/proposals.ts";
import { readSpans } from "../adapters/traces/reading.ts";
import { callerOf, httpMethodOf, httpStatusOf, type Span, topSpans } from "../adapters/traces/span.ts";
import { isModelOrAgent, roleOf } from "../adapters/traces/usage.ts";
import { userOf } from "../adapters/traces/user.ts";
import type { NotJudged, Signal } from "../api/live.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import { groupsOf } from "../base/group.ts";
import { withOutcome } from "../checks/action.ts";
import { type Preparation, preparationsBy } from "../checks/prerequisites.ts";
import { type Lookup, lookupBy } from "../checks/requires.ts";
import { type LiveCall, liveCallOf, sensitiveIn } from "./call.ts";
import { conversationIdsOf, type RevisionOf, type Revisions } from "./identity.ts";
import { sizeOf } from "./limits.ts";
import { signalsOfCalls } from "./signals.ts";

/** All that is kept of what one revision did in one trace. */
export interface Turn {
  traceId: string;
  revision: string | undefined;
  user: string | undefined;
  conversationIds: readonly string[];
  linkedTraces: readonly string[];
  startMs: number;
  endMs: number;
  calls: LiveCall[];
  preparations: readonly Preparation[];
  /** What `requires` reads of its results. */
  lookups: readonly Lookup[];
  /** Why `calls` may not be all of them. */
  problem: NotJudged | undefined;
  /** The declared tools that may have run, by spans that cannot be read as their call. */
  unread: readonly string[];
  /** Those that it shows by itself. */
  signals: Signal[];
  tokens: number;
  spans: number;
  /** What a report of its findings must not show. */
  sensitive: readonly unknown[];
  /** Roughly the memory that it takes. */
  bytes: number;
}

/** What the spans of one trace say so far: one turn, unless two revisions took part. A health check, say, has none. */
export function turnsIn(unordered: readonly Span[], rules: LiveRules, revisions: Revisions, heardAt: number): Turn[] {
  const { tools, traces, live } = rules;
  const isCompared = (span: Span): boolean => Object.values(revisions.roles ?? {}).includes(revisions.of(span));
  const spans = withoutCallingAgent(
    unordered.toSorted((a, b) => a.startMs - b.startMs),
    isCompared,
  );
  const tops = topSpans(spans);
  const options = { toolSpans: traces.toolSpans, tools: Object.keys(tools) };
  const { toolCalls, usage, unread, flaw } = readSpans(spans, callerOf(tops), options);

  const inCalls = new Set(toolCalls.flatMap(({ spanIds = [] }) => spanIds));
  const modelSpans = spans.filter((span) => !inCalls.has(span.spanId) && isModelOrAgent(span));
  const lead = spans.find((span) => span === modelSpans[0] || inCalls.has(span.spanId));
  const conversationIds = conversationIdsOf(spans, live);
  const unreadTools = [...new Set(unread.flatMap(({ tools }) => tools))];
  // A release may fail before its agent starts, and then the request's own span is all there is.
  const isFailedRequest = (): boolean => tops.some((span) => isWrite(span) && hasFailed(span));
  if (!lead && conversationIds.length === 0 && unreadTools.length === 0 && !isFailedRequest()) return [];

  const isStep = (span: Span): boolean =>
    span.localParent ||
    inCalls.has(span.spanId) ||
    (modelSpans.includes(span) && !isAgent(span) && !modelSpans.some(({ parentId }) => parentId === span.spanId));
  const isLeads = (span: Span): boolean => !lead || serviceOf(span) === serviceOf(lead);
  // Where the revisions that are compared are a tool service's, its turn is the part of the trace that it served.
  const isServed =
    !spans.some((span) => isLeads(span) && isCompared(span)) &&
    spans.some((span) => inCalls.has(span.spanId) && isCompared(span));
  const isAllTheTrace = isWhole(tops, isStep, traces.missingParents);
  const hasEnded =
    isAllTheTrace || (modelSpans.length === 0 && tops.every((top) => top.remoteParent && isCompared(top)));
  const user = userOf(spans, live?.user);
  const linkedTraces = spans.flatMap(({ links = [] }) => links.map(({ traceId }) => traceId));
  const served = isServed ? spans.filter(isCompared) : [];
  const shares = isServed ? groupsOf(served, revisions.of) : byRevision(spans, isLeads, revisions.of);
  const all = toolCalls.map((call) => withOutcome(call, tools));
  return [...shares].map(([revision, part], index): Turn => {
    const isOurs = (id = ""): boolean => (shares.size === 1 && !isServed) || part.some(({ spanId }) => spanId === id);
    const ended = all.filter(({ spanIds = [] }) =>
      isOurs(isServed ? served.find(({ spanId }) => spanIds.includes(spanId))?.spanId : spanIds[0]),
    );
    const { traceId = "", startMs = 0 } = part[0] ?? {};
    const origin = { traceId, revision, user, heardAt, loose: isAllTheTrace ? [] : tops };
    const calls = ended.map((call) => liveCallOf(call, rules, origin));
    const entry = part.find((span) => lead && serviceOf(span) === serviceOf(lead));
    const ours = modelSpans.filter(({ spanId }) => isOurs(spanId));
    const isOuter = (span: Span): boolean =>
      span === entry || tops.includes(span) || (isAgent(span) && ours.includes(span));
    const signals = signalsOfCalls(ended, tools);
    if (part.some((span) => hasFailed(span) && isOuter(span) && !inCalls.has(span.spanId))) signals.push("errors");
    if (ours.flatMap(proposedTools).some((tool) => !calls.some(({ name }) => tool.endsWith(name))))
      signals.push("proposedNotTaken");
    const known = isServed && index === 0 ? all : ended;
    const preparations = known.flatMap((call) => preparationsBy(call, tools));
    const lookups = known.flatMap((call) => lookupBy(call, tools) ?? []);
    const sensitive = sensitiveIn(ended, rules);
    return {
      traceId,
      revision,
      user,
      conversationIds,
      linkedTraces,
      startMs,
      endMs: part.reduce((latest, { endMs }) => Math.max(latest, endMs), 0),
      calls,
      preparations,
      lookups,
      problem: flaw !== undefined ? "malformed" : hasEnded ? undefined : "incomplete",
      unread: unreadTools,
      signals,
      tokens: index === 0 && !isServed ? usage.reduce((sum, used) => sum + used.inputTokens + used.outputTokens, 0) : 0,
      spans: part.length,
      sensitive,
      bytes: calls.reduce(
        (sum, { bytes }) => sum + bytes,
        800 + sizeOf(sensitive) + sizeOf(lookups) + 150 * preparations.length,
      ),
    };
  });
}

/**
 * Only spans that have ended are exported, so the steps of a running turn hang from a span that is absent. So does a
 * finished turn whose caller exports elsewhere, but that has one span at its top for each request.
 */
function isWhole(tops: readonly Span[], isStep: (span: Span) => boolean, missingParents: number): boolean {
  const hanging = tops.filter(({ parentId }) => parentId !== undefined);
  const holes = new Set(hanging.map(({ parentId }) => parentId)).size - (hanging.length === tops.length ? 1 : 0);
  if (holes > missingParents || hanging.some(isStep)) return false;
  return (
    hanging.length < tops.length || hanging.length === 1 || hanging.every((span) => isAgent(span) || isWrite(span))
  );
}

/** An agent that another service's agent calls answers only for its own spans, and for those beneath them. */
function withoutCallingAgent(spans: Span[], isCompared: (span: Span) => boolean): Span[] {
  const first = spans.find(isModelOrAgent);
  const own = first && !isCompared(first) && spans.find((span) => isModelOrAgent(span) && isCompared(span));
  if (!own || serviceOf(own) === serviceOf(first)) return spans;
  const children = groupsOf(spans, ({ parentId }) => parentId);
  const kept = new Set(spans.filter(isCompared));
  for (const { spanId } of kept) for (const child of children.get(spanId) ?? []) kept.add(child);
  return spans.filter((span) => kept.has(span));
}

function serviceOf({ resource }: Span): unknown {
  return resource["service.name"];
}

/** A gateway and a tool's server have versions of their own, so only the spans of the agent's service are asked. */
function byRevision(
  spans: Span[],
  isLeads: (span: Span) => boolean,
  revisionOf: RevisionOf,
): Map<string | undefined, Span[]> {
  const shares = new Map<string | undefined, Span[]>();
  const before: Span[] = [];
  let current: Span[] | undefined;
  for (const span of spans) {
    const revision = isLeads(span) ? revisionOf(span) : undefined;
    if (revision !== undefined) {
      current = shares.get(revision) ?? before.splice(0);
      shares.set(revision, current);
    }
    (current ?? before).push(span);
  }
  return shares.size > 0 ? shares : shares.set(undefined, spans);
}

function isAgent(span: Span): boolean {
  return roleOf(span) === "agent";
}

function isWrite(span: Span): boolean {
  return /^(POST|PUT)\b/.test(httpMethodOf(span) ?? span.name);
}

function hasFailed(span: Span): boolean {
  const code = httpStatusOf(span);
  return code >= 500 || (span.status === "error" && code < 400);
}
