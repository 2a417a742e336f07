import type { ToolSpan } from "./dialects/tool-span.ts";
import type { SpanEvent, SpanLink } from "./span.ts";
import { nodesBeneath, type SpanNode, sameProcess } from "./tree.ts";
import { isModelOrAgent } from "./usage.ts";

/** A tool span, and the spans of the same tool that lie directly inside it or link to it. */
export interface Layer {
  tool: ToolSpan;
  node: SpanNode;
  outer?: Layer;
  inner: Layer[];
}

/** Joins the spans of each call by ancestry and by link, and gives the outermost. `declared` are the suite's tools. */
export function joinLayers(
  nodes: readonly SpanNode[],
  tools: ReadonlyMap<SpanNode, ToolSpan>,
  declared: readonly string[],
): Layer[] {
  const layers = new Map<SpanNode, Layer>();
  const layerAround = (start: SpanNode | undefined): Layer | undefined => {
    let node = start;
    // Beneath an agent or a model, a call is a new decision even if it has the name of the tool around it.
    while (node && !layers.has(node) && !isModelOrAgent(node.span)) node = node.parent;
    return node && layers.get(node);
  };
  const join = (layer: Layer, candidates: readonly (Layer | undefined)[]): void => {
    const fitting = candidates.filter((outer) => outer && isSameCall(outer, layer, declared));
    // A worker that takes several calls at once links to them all, and has a span for each.
    layer.outer = fitting.find((outer) => outer?.inner.length === 0) ?? fitting[0];
    layer.outer?.inner.push(layer);
  };
  for (const [node, tool] of tools) {
    const layer: Layer = { tool, node, outer: undefined, inner: [] };
    if (layers.size > 0) join(layer, [layerAround(node.parent)]);
    layers.set(node, layer);
  }
  if (layers.size > 1 && nodes.some(({ span }) => span.links)) {
    const byId = new Map(nodes.map((node) => [node.span.spanId, node]));
    for (const layer of [...layers.values()].filter(({ outer }) => !outer)) {
      const linked = linksOf([...nodesBeneath(layer.node), ...nodesAbove(layer.node, isBoundary)]);
      join(
        layer,
        linked.map(({ spanId }) => layerAround(byId.get(spanId))),
      );
    }
  }
  return [...layers.values()].filter(({ outer }) => !outer);
}

const isBoundary = ({ span }: SpanNode): boolean => isModelOrAgent(span);

/** From its parent upwards, short of the first at which it `stops`. */
export function nodesAbove({ parent }: SpanNode, stops: (node: SpanNode) => boolean = () => false): SpanNode[] {
  const above: SpanNode[] = [];
  for (let node = parent; node && !stops(node); node = node.parent) above.push(node);
  return above;
}

export function linksOf(nodes: readonly SpanNode[]): SpanLink[] {
  return nodes.filter(({ span }) => span.links).flatMap(({ span }) => span.links ?? []);
}

function isSameCall(outer: Layer, inner: Layer, declared: readonly string[]): boolean {
  // Two spans may link to each other.
  for (let above: Layer | undefined = outer; above; above = above.outer) if (above === inner) return false;
  const isOne = sameTool(outer.tool, inner.tool, declared) || sameTool(inner.tool, outer.tool, declared);
  return isOne && (outer.inner.length > 0 || !isRetry(outer.tool, inner.tool));
}

/** A framework prefixes an MCP tool with its server: `mcp__payments__refund`, `payments.refund`, `payments_refund`. */
function sameTool(long: ToolSpan, short: ToolSpan, declared: readonly string[]): boolean {
  if (long.name === short.name) return true;
  if (!long.name.endsWith(short.name) || (declared.includes(long.name) && declared.includes(short.name))) return false;
  return (short.dialect === "mcp" ? /[-_.:/]$/ : /(__|[.:/])$/).test(long.name.slice(0, -short.name.length));
}

/** SDKs round a span's start down to the millisecond, so times closer than this have no order. */
const slackMs = 1;

/** A second try can end up beneath the first, when the first one's context is still the active one. */
function isRetry(outer: ToolSpan, inner: ToolSpan): boolean {
  // Only one tracer on one clock can say what came first. An MCP client and its server are never two tries.
  if (outer.dialect !== inner.dialect || outer.dialect === "mcp" || !sameProcess(outer.span, inner.span)) return false;
  const follows = (atMs: number): boolean => inner.span.startMs > atMs - slackMs && inner.span.endMs > atMs + slackMs;
  const threwBefore = ({ name, atMs }: SpanEvent): boolean => name === "exception" && atMs > 0 && follows(atMs);
  if (outer.span.events.some(threwBefore)) return true;
  if (outer.outcome === "succeeded") return false;
  const [firstId, secondId] = [outer.callId, inner.callId];
  return follows(outer.span.endMs) || (inner.error === undefined && !!firstId && !!secondId && firstId !== secondId);
}
