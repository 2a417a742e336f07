import type { ToolCall } from "../../api/evidence.ts";
import { groupsOf } from "../../base/group.ts";
import { plural } from "../../base/text.ts";
import { explainNoCalls, propagate, spanNames } from "./advice.ts";
import { haveSameIdAndResult } from "./calls.ts";
import { isToolSpan } from "./dialects/tool-span.ts";
import type { TraceParent, TraceView } from "./port.ts";
import { type ReadOptions, readSpans } from "./reading.ts";
import { type Span, topSpans } from "./span.ts";

export interface CompletenessRules extends ReadOptions {
  require: readonly { span: string }[];
  missingParents: number;
}

export interface Assessment {
  view: TraceView;
  empty: boolean;
  /** A child of the caller's span is there, no span lacks its parent beyond what the rules allow, and no two calls may be one. */
  whole: boolean;
  /** What is missing, and may still come. */
  gap?: string;
  /** What is wrong for good. */
  flaw?: string;
}

/** Judges the spans of one turn, whose request named `caller` as its parent. Time is not considered here. */
export function assess(
  all: readonly Span[],
  caller: TraceParent,
  rules: CompletenessRules,
  receivedAt: ReadonlyMap<string, number>,
): Assessment {
  const { spans, excused } = attach(withoutCaller(all, caller.spanId), caller, rules);
  const { toolCalls, usage, unread, flaw, lookalike, ...reading } = readSpans(spans, caller.spanId, rules);
  const orphans = reading.orphans.filter(({ spanId }) => !excused.has(spanId));
  const children = spans.filter(({ parentId }) => parentId === caller.spanId).sort((a, b) => a.startMs - b.startMs);
  const received = (id: string): number => receivedAt.get(id) ?? 0;
  const origins = toolCalls.map(({ spanIds: [id] = [] }) => (id ? { id, receivedMs: received(id) } : undefined));
  const [first] = children;
  const top = first && { startMs: first.startMs, endMs: first.endMs, receivedMs: received(first.spanId) };
  const hint = toolCalls.length === 0 && spans.length > 0 ? explainNoCalls(spans) : undefined;
  const view = {
    toolCalls,
    origins,
    top,
    usage,
    spans,
    unread,
    resources: [...new Set(children.map(({ resource }) => resource))],
    hint,
  };
  const absent = rules.require.find((wanted) => !spans.some(({ name }) => name === wanted.span));
  let gap: string | undefined;
  if (children.length === 0) {
    gap =
      `${plural(spans.length, "span")} came (${spanNames(spans)}), but no child of the span that the turn named as ` +
      "its parent. Either the agent's outermost span has not ended, or a proxy in between exports elsewhere, which " +
      `traces.missingParents: 1 allows. ${propagate}`;
  } else if (orphans.length > 0) {
    gap =
      `the parent of ${spanNames(orphans)} never came, so calls may be missing too. Export the spans of every ` +
      "service on the way, filter none out, and raise traces.timeout if that span ends late";
  } else if (lookalike) {
    gap =
      `the span ${spanNames([lookalike])} names a declared tool, but none of its attributes marks a tool call, so calls ` +
      "may have been missed. Set gen_ai.operation.name=execute_tool on it, or describe it in traces.toolSpans";
  } else if (absent) {
    gap = `no span named "${absent.span}" came, which traces.require asks for; there were ${spanNames(spans)}`;
  }
  const whole = children.length > 0 && orphans.length === 0 && !flaw && !mayYetMerge(toolCalls, spans, caller);
  return { view, empty: spans.length === 0, whole, gap, flaw };
}

/** Whether a span that is still to come may show two calls to be one: a span that one links to, or a twin's write. */
function mayYetMerge(calls: readonly ToolCall[], spans: readonly Span[], caller: TraceParent): boolean {
  const present = new Set([caller.spanId, ...spans.map(({ spanId }) => spanId)]);
  const awaitsSpan = ({ outerSpans = [] }: ToolCall): boolean => outerSpans.some(({ spanId }) => !present.has(spanId));
  const isRepeated = (alike: readonly ToolCall[]): boolean =>
    alike.some((call, index) => index > 0 && (awaitsSpan(call) || haveSameIdAndResult(call, alike[index - 1] ?? call)));
  return [...groupsOf(calls, ({ name }) => name).values()].some(isRepeated);
}

/**
 * Where the caller has no child, hangs the agent's top span from it: one that started a new trace and linked back, or one
 * beneath a span that a platform inserted. `excused` are the other spans whose parent may stay missing.
 */
function attach(spans: Span[], caller: TraceParent, rules: CompletenessRules): { spans: Span[]; excused: Set<string> } {
  const loose = topSpans(spans).filter(({ parentId }) => parentId !== undefined);
  const siblings = groupsOf(loose, ({ parentId }) => parentId);
  const isRooted = siblings.delete(caller.spanId);
  const inserted = [...siblings.values()]
    .flatMap((group) => (group.length === 1 ? group : []))
    .filter((span) => rules.missingParents > 0 && mayBeEntry(span, rules))
    .sort((a, b) => a.startMs - b.startMs)
    // A caller's child takes up the first allowance, which is for the span above the agent's and for no other hole.
    .slice(0, Math.max(0, rules.missingParents - Number(isRooted)));
  const linksBack = ({ parentId, links = [] }: Span): boolean =>
    parentId === undefined && links.some(({ spanId }) => spanId === caller.spanId);
  const top = isRooted
    ? undefined
    : (inserted.find(({ traceId }) => traceId === caller.traceId) ?? spans.find(linksBack));
  return {
    spans: spans.map((span) => (span === top ? { ...span, parentId: caller.spanId } : span)),
    excused: new Set(inserted.map(({ spanId }) => spanId)),
  };
}

/** A span beneath an inserted one took a request. Any other lacks a parent of the agent's own, with what that holds. */
function mayBeEntry(span: Span, rules: CompletenessRules): boolean {
  if (span.localParent) return false;
  return "mcp.method.name" in span.attributes || !isToolSpan(span, rules.toolSpans);
}

/** The runner may export spans of its own to the same store. They say nothing of the agent. */
function withoutCaller(spans: readonly Span[], callerId: string): Span[] {
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  for (let span = byId.get(callerId); span; span = byId.get(span.parentId ?? "")) byId.delete(span.spanId);
  return [...byId.values()];
}
