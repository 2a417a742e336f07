import type { ToolCall, UnreadSpan, Usage } from "../../api/evidence.ts";
import { clip, plural } from "../../base/text.ts";
import { mergeCalls } from "./calls.ts";
import { adoptClaudeServerSpans } from "./dialects/claude.ts";
import { adoptSuspendedSteps } from "./dialects/mastra.ts";
import { readToolSpans, type ToolSpan, type ToolSpansConfig } from "./dialects/tool-span.ts";
import { findLookalike, unreadSpans } from "./dialects/unread.ts";
import type { Span } from "./span.ts";
import { alignClocks, buildTree, type SpanNode } from "./tree.ts";
import { isModelOrAgent, usageOf } from "./usage.ts";

export interface ReadOptions {
  toolSpans?: ToolSpansConfig;
  /** The names of the suite's tools. */
  tools?: readonly string[];
}

export interface ParsedTrace {
  toolCalls: ToolCall[];
  usage: Usage[];
  unread: UnreadSpan[];
  /** Spans whose parent is absent, and is not the caller's span either. */
  orphans: Span[];
  /** Why these spans cannot be trusted, however many more may come. */
  flaw?: string;
  /** A span that bears a declared tool's name, but that no dialect reads as a call. */
  lookalike?: Span;
}

/** What the spans of one trace say. `callerId` is the span that the trace hangs from, which is not among them. */
export function readSpans(
  spans: readonly Span[],
  callerId: string | undefined,
  options: ReadOptions = {},
): ParsedTrace {
  const { nodes, flaw } = buildTree(adoptClaudeServerSpans(adoptSuspendedSteps(spans)));
  alignClocks(nodes);
  const tools = readToolSpans(nodes, options.toolSpans);
  const isDetached = ({ top }: SpanNode): boolean => top !== "" && top !== callerId;
  const toolCalls = mergeCalls(nodes, tools, options.tools ?? [], isDetached);
  return {
    toolCalls,
    usage: usageOf(nodes, (node) => tools.has(node)),
    unread: unreadSpans(nodes, tools, toolCalls, options.tools ?? []),
    orphans: nodes.filter((node) => !node.parent && isDetached(node)).map(({ span }) => span),
    flaw: flaw ?? nodes.map((node) => blindSpot(node.span, tools.get(node))).find(Boolean),
    lookalike: findLookalike(nodes, tools, toolCalls, options.tools ?? []),
  };
}

function blindSpot(span: Span, tool: ToolSpan | undefined): string | undefined {
  if (span.damaged)
    return `the span "${clip(span.name, 60)}" is not valid: its ids, times or attributes cannot be read`;
  const { "n8n.node.type": node, "n8n.node.type_version": version } = span.attributes;
  if (/\.agent(Tool)?$/.test(String(node)) && Number(version) < 3) {
    return (
      `version ${version} of n8n's AI Agent node traces one span for all the calls of a tool that it makes at once, ` +
      "which hides duplicates. Replace the node with a new one"
    );
  }
  if (mayHideACall(span, tool)) {
    return (
      `the tracer dropped ${plural(span.dropped, "attribute")} of the span "${clip(span.name, 60)}", which may have ` +
      "told of a tool call or of its failure. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT in the agent"
    );
  }
  if (!tool?.unnamed) return undefined;
  return (
    `the span "${clip(span.name, 60)}" is a tool call that does not name its tool, so it could be any of them. ` +
    "Set gen_ai.tool.name on it, or use an instrumentation that does"
  );
}

/** Long conversations overflow the attribute limit on model spans all the time, and that hides nothing. */
function mayHideACall(span: Span, tool: ToolSpan | undefined): boolean {
  if (span.dropped === 0) return false;
  if (tool) return tool.outcome === "succeeded" && tool.result === undefined && span.status !== "ok";
  const known = /^(llm\.|(http\.request\.|http\.)method$|db\.system|(openinference|traceloop|langsmith)\.span\.kind$)/;
  return !isModelOrAgent(span) && !Object.keys(span.attributes).some((key) => known.test(key));
}
