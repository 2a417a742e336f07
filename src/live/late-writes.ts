import type { Span } from "../adapters/traces/span.ts";
import { buildTree } from "../adapters/traces/tree.ts";
import { countWrites } from "../adapters/traces/writes.ts";

/** Writes that hang from an absent span, which may be a call's whose spans have been let go. */
export interface LateWrites {
  traceId: string;
  parentId: string;
  /** One for each write, or two for several. */
  ids: string[];
}

export function lateWritesIn(spans: readonly Span[]): LateWrites[] {
  return buildTree(spans).nodes.flatMap((node) => {
    const { traceId, spanId, parentId } = node.span;
    if (node.parent || parentId === undefined) return [];
    const writes = countWrites({ ...node, children: [node] }, () => false, false);
    return writes > 0 ? { traceId, parentId, ids: writes > 1 ? [spanId, "more"] : [spanId] } : [];
  });
}
