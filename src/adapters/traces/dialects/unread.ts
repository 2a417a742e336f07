import type { UnreadSpan } from "../../../api/evidence.ts";
import { firstText } from "../span.ts";
import type { SpanNode } from "../tree.ts";
import { isNoCall } from "./table.ts";
import type { ToolSpan } from "./tool-span.ts";

export function unreadSpans(
  nodes: readonly SpanNode[],
  tools: ReadonlyMap<SpanNode, ToolSpan>,
  declared: readonly string[],
): UnreadSpan[] {
  const isInCall = (node?: SpanNode): boolean => node !== undefined && (tools.has(node) || isInCall(node.parent));
  return nodes.flatMap((node) => {
    const { name, attributes, startMs } = node.span;
    const named = declared.filter((tool) => tool === firstText(attributes, "gen_ai.tool.name", "tool.name"));
    return named.length === 0 || isInCall(node) || isNoCall(node.span) ? [] : [{ name, tools: named, startMs }];
  });
}
