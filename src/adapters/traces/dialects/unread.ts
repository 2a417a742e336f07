import type { ToolCall, UnreadSpan } from "../../../api/evidence.ts";
import { isObject } from "../../../base/json.ts";
import { type Attributes, firstText, type Span } from "../span.ts";
import { nodesBeneath, type SpanNode } from "../tree.ts";
import { isModelOrAgent, roleOf } from "../usage.ts";
import { writesAmong } from "../writes.ts";
import { handedCalls, inputEndOf } from "./handed.ts";
import { declaredName, mayBeCallOf, mentionOf } from "./names.ts";
import { isInterrupted } from "./outcome.ts";
import { isNoCall } from "./table.ts";
import type { ToolSpan } from "./tool-span.ts";
import { recorded } from "./values.ts";

/** Attributes in which a tracer may keep the name of the tool that ran. */
const nameKey = /(name|tool|function|action|operation|target|resource|tool[._]?id)$/i;
/** An item of a list is a definition or a model's proposal. The rest name things that a tool may share its name with. */
const otherKey = /\.\d+\.|definition|choice|agent[._]?name|workflow|^(db|http|url|service|peer)\./i;
const definition = /^((register|define|load|list)[ _.]?tools?\b|tools\/list)/i;

/** Every sign that a declared tool ran, where no call of it can be read. */
export function unreadSpans(
  nodes: readonly SpanNode[],
  tools: ReadonlyMap<SpanNode, ToolSpan>,
  calls: readonly ToolCall[],
  declared: readonly string[],
): UnreadSpan[] {
  if (declared.length === 0) return [];
  const unread: UnreadSpan[] = [];
  const byFirstSpan = new Map(calls.map(({ name, spanIds }) => [spanIds?.[0], name]));
  const near = new Map<string, Set<string>>();
  const isNearCall = (node: SpanNode, tool: string): boolean => {
    if (!near.has(tool))
      near.set(
        tool,
        spansNear(
          calls.filter(({ name }) => name === tool),
          nodes,
        ),
      );
    return near.get(tool)?.has(node.span.spanId) === true;
  };
  for (const node of nodes) {
    const { name, spanId, startMs } = node.span;
    const called = byFirstSpan.get(spanId);
    // A call of a declared tool is that tool's, whatever other name its own contains.
    if (called !== undefined && declared.includes(called)) continue;
    const mayBeAny = tools.get(node)?.unnamed ?? isIllegible(node.span);
    const names = namesOn(node);
    const isNamed = (tool: string): boolean =>
      names.some((text) => mentionOf(tool).test(text)) || (called !== undefined && mayBeCallOf(called, tool));
    const named = declared.filter((tool) => (mayBeAny || isNamed(tool)) && !isNearCall(node, tool));
    if (named.length === 0) continue;
    unread.push({
      name,
      tools: named,
      startMs,
      isGraphNode: named.every((tool) => isQuietNode(node, tool)) || undefined,
    });
  }
  return [...unread, ...resultsWithoutCalls(nodes, calls, declared, unread)];
}

function isIllegible(span: Span): boolean {
  return span.damaged === true && span.dropped > 0 && !isModelOrAgent(span);
}

/** The model's spans that asked for a tool whose results outnumber its spans. */
function resultsWithoutCalls(
  nodes: readonly SpanNode[],
  calls: readonly ToolCall[],
  declared: readonly string[],
  unread: readonly UnreadSpan[],
): UnreadSpan[] {
  const handed = handedCalls(innermostModels(nodes));
  if (handed.length === 0) return [];
  const unrun = nodes.filter(({ span }) => isNoCall(span)).map(({ span }) => span.attributes["gen_ai.tool.name"]);
  const traced = [
    ...calls.map(({ name }) => name),
    ...unrun,
    ...unread.flatMap(({ tools, isGraphNode }) => (isGraphNode ? [] : tools)),
  ];
  const everTraced = [...traced];
  return handed.flatMap(({ name, span, isUnseen }) => {
    const known = declaredName([name], declared);
    const tools = known === undefined ? declared.filter((tool) => mayBeCallOf(name, tool)) : [known];
    const isIt = (one: unknown): boolean => one === name || tools.some((tool) => tool === one);
    // A call that was refused may have no span. Only a tool that has none at all is then in doubt.
    if (isUnseen && everTraced.some(isIt)) return [];
    const index = traced.findIndex(isIt);
    if (index >= 0) traced.splice(index, 1);
    return index >= 0 || tools.length === 0 ? [] : { name: span.name, tools, startMs: span.startMs, isModel: true };
  });
}

/** A framework's span for a model's call repeats what its provider's span says. */
function innermostModels(nodes: readonly SpanNode[]): Span[] {
  const models = nodes.filter(({ span }) => roleOf(span) === "model");
  const outer = new Set(
    models
      .filter(({ span, parent }) => parent && roleOf(parent.span) === "model" && inputEndOf(span) !== "")
      .map(({ parent }) => parent),
  );
  return models.filter((node) => !outer.has(node)).map(({ span }) => span);
}

/** Whether the span is that of LangGraph's node of this name, with no write beneath it. */
function isQuietNode(node: SpanNode, name: string): boolean {
  const isNode = Object.entries(node.span.attributes).some(([key, value]) => {
    if (key.endsWith("langgraph_node")) return recorded(value) === name;
    const metadata = key.endsWith("metadata") ? recorded(value) : undefined;
    return isObject(metadata) && metadata.langgraph_node === name;
  });
  return isNode && !Object.values(writesAmong(nodesBeneath(node))).some(Boolean);
}

/** A span that has a declared tool's very name, far from any call. It is a home-made tracer's, whatever the tool. */
export function findLookalike(
  nodes: readonly SpanNode[],
  tools: ReadonlyMap<SpanNode, ToolSpan>,
  calls: readonly ToolCall[],
  declared: readonly string[],
): Span | undefined {
  const alike = nodes.filter((node) => {
    if (tools.has(node)) return false;
    const { span } = node;
    const names = [span.name, firstText(span.attributes, "gen_ai.tool.name", "tool.name")];
    if (!declared.some((tool) => names.includes(tool)) || isNoCall(span) || isModelOrAgent(span)) return false;
    return !Object.keys(span.attributes).some((key) => /\.span\.kind$|^langfuse\.observation\.type$/.test(key));
  });
  if (alike.length === 0) return undefined;
  const near = spansNear(calls, nodes);
  return alike.find(({ span }) => !near.has(span.spanId))?.span;
}

/** The ids of the spans in and around these calls. */
function spansNear(calls: readonly ToolCall[], nodes: readonly SpanNode[]): Set<string> {
  const byId = new Map(nodes.map((node) => [node.span.spanId, node]));
  const near = new Set<string>();
  for (const spanId of calls.flatMap(({ spanIds }) => spanIds ?? [])) {
    for (let node = byId.get(spanId); node && !near.has(node.span.spanId); node = node.parent)
      near.add(node.span.spanId);
  }
  return near;
}

function namesOn({ span, parent }: SpanNode): string[] {
  const role = roleOf(span);
  if (role === "model") return [];
  const inEvents = span.events.length === 0 ? [] : span.events.flatMap(({ attributes }) => namesIn(attributes));
  if (role === "agent") return inEvents;
  if (isNoCall(span) || definition.test(span.name) || isInterrupted(span)) return [];
  // The turn's own request, a read and a query may be about a tool's subject matter without calling it.
  const isRequest = parent ? /^(GET|HEAD|OPTIONS|SELECT) / : /^(GET|HEAD|OPTIONS|POST|PUT|PATCH|DELETE) /;
  return isRequest.test(span.name) ? inEvents : [span.name, ...namesIn(span.attributes), ...inEvents];
}

function namesIn(attributes: Attributes): string[] {
  return Object.keys(attributes)
    .filter((key) => typeof attributes[key] === "string" && nameKey.test(key) && !otherKey.test(key))
    .map((key) => String(attributes[key]))
    .filter((value) => /^[^[{]{1,200}$/.test(value));
}
