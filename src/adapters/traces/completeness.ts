import { plural } from "../../base/text.ts";
import { explainNoCalls, propagate, spanNames } from "./advice.ts";
import type { TraceView } from "./port.ts";
import { type ReadOptions, readSpans } from "./reading.ts";
import type { Span } from "./span.ts";

export interface Rules extends ReadOptions {
  require: readonly { span: string }[];
}

export interface Assessment {
  view: TraceView;
  empty: boolean;
  /** A child of the caller's span is there, and no span lacks its parent. */
  whole: boolean;
  /** What is missing, and may still come. */
  gap?: string;
  /** What is wrong for good. */
  flaw?: string;
}

/** Judges the spans of one turn, whose request named `callerId` as its parent. Time is not considered here. */
export function assess(all: readonly Span[], callerId: string, rules: Rules): Assessment {
  const spans = withoutCaller(all, callerId);
  const { toolCalls, usage, unread, orphans, flaw, lookalike } = readSpans(spans, callerId, rules);
  const children = spans.filter(({ parentId }) => parentId === callerId);
  const hint = toolCalls.length === 0 && spans.length > 0 ? explainNoCalls(spans) : undefined;
  const view = { toolCalls, usage, unread, resources: [...new Set(children.map(({ resource }) => resource))], hint };
  const absent = rules.require.find((wanted) => !spans.some(({ name }) => name === wanted.span));
  let gap: string | undefined;
  if (children.length === 0) {
    gap =
      `${plural(spans.length, "span")} came (${spanNames(spans)}), but no child of the span that the turn named as ` +
      `its parent. Either the agent's outermost span has not ended, or a proxy in between exports elsewhere. ${propagate}`;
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
  return { view, empty: spans.length === 0, whole: children.length > 0 && orphans.length === 0 && !flaw, gap, flaw };
}

/** The runner may export spans of its own to the same store. They say nothing of the agent. */
function withoutCaller(spans: readonly Span[], callerId: string): Span[] {
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  for (let span = byId.get(callerId); span; span = byId.get(span.parentId ?? "")) byId.delete(span.spanId);
  return [...byId.values()];
}
