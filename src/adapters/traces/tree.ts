import { groupsOf } from "../../base/group.ts";
import { limits } from "./limits.ts";
import { first, httpMethodOf, httpStatusOf, type Span, topSpans } from "./span.ts";

export interface SpanNode {
  span: Span;
  parent?: SpanNode;
  children: SpanNode[];
  /** The id of the absent span that this one hangs from, directly or not. Empty beneath a span with no parent. */
  top: string;
  depth: number;
}

export interface Tree {
  /** Every span once, parents before their children. */
  nodes: SpanNode[];
  /** Why the spans are no true tree, if they are not. */
  flaw?: string;
}

/** Span ids must be distinct. Tracers round a start to the millisecond, so a tie goes to the span that was sent first. */
export function buildTree(spans: readonly Span[]): Tree {
  const sorted = spans.toSorted((a, b) => a.startMs - b.startMs);
  const byParent = groupsOf(sorted, ({ parentId }) => parentId);

  const nodes: SpanNode[] = [];
  const placed = new Set<Span>();
  let flaw: string | undefined;
  const grow = (root: Span): void => {
    placed.add(root);
    let next = nodes.push({ span: root, children: [], top: root.parentId ?? "", depth: 1 }) - 1;
    for (let parent = nodes[next]; parent; parent = nodes[++next]) {
      for (const span of byParent.get(parent.span.spanId) ?? []) {
        if (placed.has(span)) continue;
        placed.add(span);
        // Cutting the tree here keeps every walk over it short.
        const cut = parent.depth >= limits.spanDepth;
        if (cut) flaw ??= `its spans are nested more than ${limits.spanDepth} deep`;
        const node: SpanNode = cut
          ? { span, children: [], top: parent.span.spanId, depth: 1 }
          : { span, parent, children: [], top: parent.top, depth: parent.depth + 1 };
        node.parent?.children.push(node);
        nodes.push(node);
      }
    }
  };
  for (const span of topSpans(sorted)) grow(span);
  for (const span of sorted) {
    if (placed.has(span)) continue;
    flaw ??= "the parent links of some spans form a loop";
    grow(span);
  }
  return { nodes, flaw };
}

/** The node and all beneath it. */
export function nodesBeneath(node: SpanNode, into: SpanNode[] = []): SpanNode[] {
  into.push(node);
  for (const child of node.children) nodesBeneath(child, into);
  return into;
}

export function sameProcess(a: Span, b: Span): boolean {
  return ["service.name", "service.instance.id", "host.name", "process.pid"].every(
    (key) => a.resource[key] === b.resource[key],
  );
}

/** Puts each service's spans on its caller's clock, by the least shift that fits them into the call. Parents come first. */
export function alignClocks(nodes: readonly SpanNode[]): void {
  const shifts = new Map<SpanNode, number>();
  for (const node of nodes) {
    const { span, parent } = node;
    if (!parent) continue;
    const shift = sameProcess(span, parent.span) ? shifts.get(parent) : shiftInto(parent.span, span);
    if (!shift) continue;
    shifts.set(node, shift);
    const events = span.events.map((event) => ({ ...event, atMs: event.atMs && event.atMs + shift }));
    node.span = { ...span, startMs: span.startMs + shift, endMs: span.endMs && span.endMs + shift, events };
  }
}

/** Work never starts before it is asked for. It may well end later, unless its caller waited for it. */
function shiftInto(caller: Span, span: Span): number {
  return Math.max(caller.startMs - span.startMs, waited(caller) ? Math.min(0, caller.endMs - span.endMs) : 0);
}

function waited(span: Span): boolean {
  const request = httpMethodOf(span) ?? first(span.attributes, "rpc.system", "mcp.method.name");
  return request !== undefined && httpStatusOf(span) !== 202 && span.status !== "error";
}
