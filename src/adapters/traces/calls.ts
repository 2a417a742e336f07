import { isDeepStrictEqual } from "node:util";
import type { CallOutcome, ToolCall } from "../../api/evidence.ts";
import { groupsOf } from "../../base/group.ts";
import { errorInBody } from "../../base/reported-error.ts";
import { declaredName } from "./dialects/names.ts";
import type { Ending } from "./dialects/outcome.ts";
import type { ToolSpan } from "./dialects/tool-span.ts";
import { joinLayers, type Layer, linksOf, nodesAbove } from "./layers.ts";
import type { SpanLink } from "./span.ts";
import { nodesBeneath, type SpanNode, sameProcess } from "./tree.ts";
import { countWrites, gotNoAnswer, lostEveryWrite, writesAmong } from "./writes.ts";

interface TracedCall {
  call: ToolCall;
  outermost: Layer;
  /** A write or an inner span of the same tool lies beneath it. */
  hasWrite: boolean;
}

/** The calls that these tool spans tell of. `declared` holds the suite's tools, which settle what a call is named. */
export function mergeCalls(
  nodes: readonly SpanNode[],
  tools: ReadonlyMap<SpanNode, ToolSpan>,
  declared: readonly string[],
  isDetached: (node: SpanNode) => boolean,
): ToolCall[] {
  const traced = joinLayers(nodes, tools, declared)
    .sort((a, b) => a.tool.span.startMs - b.tool.span.startMs)
    .map((outermost): TracedCall => {
      const writes = writesOf(outermost, (node) => tools.has(node));
      return { call: callOf(outermost, declared, writes), outermost, hasWrite: writes > 0 };
    });
  const twins = traced.length > 1 ? mergeTwins(traced, isDetached) : undefined;
  return traced.filter((one) => !twins?.has(one)).map(({ call }) => call);
}

const didNotRun = ({ outcome }: Ending): boolean => outcome === "refused" || outcome === "paused";

function writesOf({ node, inner }: Layer, isTool: (node: SpanNode) => boolean): number {
  const callsMcp = inner.some(({ tool }) => tool.dialect === "mcp");
  return inner.reduce(
    (sum, layer) => sum + Math.max(writesOf(layer, isTool), didNotRun(layer.tool) ? 0 : 1),
    countWrites(node, isTool, callsMcp),
  );
}

function layersIn(layer: Layer, into: Layer[] = []): Layer[] {
  into.push(layer);
  for (const inner of layer.inner) layersIn(inner, into);
  return into;
}

/** A call with several tries ends as the last of them that ran. From the innermost span outwards. */
function lastTryOf(outermost: Layer): ToolSpan[] {
  const chain: ToolSpan[] = [];
  for (let layer: Layer | undefined = outermost; layer; ) {
    chain.unshift(layer.tool);
    const tries: Layer[] = layer.inner.toSorted((a, b) => a.tool.span.startMs - b.tool.span.startMs);
    layer = tries.findLast(({ tool }) => !didNotRun(tool)) ?? tries.at(-1);
  }
  return chain;
}

function callOf(outermost: Layer, declared: readonly string[], writes: number): ToolCall {
  const layers = layersIn(outermost);
  const chain = lastTryOf(outermost);
  const ending = endingOf(chain);
  // One try's refusal says nothing of another that ran.
  const hasRun = layers.some(({ inner }) => inner.length > 1 && !inner.every(({ tool }) => didNotRun(tool)));
  const outcome = hasRun && didNotRun(ending) ? "failed" : ending.outcome;
  const { result, wrappedResult } = (outcome !== "paused" && chain.find((tool) => tool.result !== undefined)) || {};
  const beneath = nodesBeneath(outermost.node);
  for (const { node } of layers) if (!beneath.includes(node)) nodesBeneath(node, beneath);
  const names = chain.map(({ name }) => name);
  const { span } = outermost.tool;
  const { writeStatuses, wroteToDatabase, sentMessage } = writesAmong(beneath);
  return {
    name: declaredName(names, declared) ?? names.reduce((best, name) => (name.length < best.length ? name : best)),
    arguments: chain.find((tool) => tool.arguments !== undefined)?.arguments,
    result,
    wrappedResult,
    ok: outcome === "succeeded",
    error: ending.error,
    outcome,
    callId: chain.findLast(({ callId }) => callId !== undefined)?.callId,
    // An MCP span need not record anything, but an inner span's end does not show that the span around it ended well.
    unfinished: (outcome === "succeeded" && outermost.tool.unfinished && result === undefined) || undefined,
    unanswered: isUnanswered(outermost.tool, outcome, result, beneath) || undefined,
    writeStatuses,
    wroteToDatabase,
    sentMessage,
    writes: writes > 1 ? writes : undefined,
    outerSpans: outerSpansOf(outermost.node, beneath),
    startMs: span.startMs,
    endMs: Math.max(span.startMs, span.endMs),
    spanIds: beneath.map((node) => node.span.spanId),
  };
}

/** A span that paused around one that ran has had its effect, and only an MCP server's refusal has spans beneath it. */
function endingOf(chain: readonly ToolSpan[]): Ending {
  const [innermost] = chain;
  if (innermost?.outcome === "paused") return innermost;
  const having = (wanted: CallOutcome): Ending | undefined => chain.find(({ outcome }) => outcome === wanted);
  return having("refused") ?? having("failed") ?? { outcome: "succeeded" };
}

/** A call that recovered from a timeout beneath it did get its answer. */
function isUnanswered({ span }: ToolSpan, outcome: CallOutcome, result: unknown, beneath: SpanNode[]): boolean {
  if (didNotRun({ outcome })) return false;
  if (result === undefined && ((span.endMs === 0 && span.startMs > 0) || lostEveryWrite(beneath))) return true;
  return (outcome === "failed" || errorInBody(result) !== undefined) && beneath.some((node) => gotNoAnswer(node.span));
}

function outerSpansOf(node: SpanNode, beneath: readonly SpanNode[]): SpanLink[] | undefined {
  const outer = [...linksOf(beneath), ...linksOf(nodesAbove(node))];
  if (node.top !== "") outer.unshift({ traceId: node.span.traceId, spanId: node.top });
  return outer.length > 0 ? outer : undefined;
}

/** How many of a tool's calls, before one and after it, are tried as its twin. */
const nearby = 32;

/**
 * A twin may be a second account of another call, or a second call. It becomes one more write of that call, which is a
 * possible duplicate. Gives the twins.
 */
function mergeTwins(traced: readonly TracedCall[], isDetached: (node: SpanNode) => boolean): Set<TracedCall> {
  const [twins, paired] = [new Set<TracedCall>(), new Set<TracedCall>()];
  const ran = traced.filter(({ call }) => call.outcome === "succeeded" || call.outcome === "failed");
  for (const alike of groupsOf(ran, ({ call }) => call.name).values()) {
    for (const [index, twin] of alike.entries()) {
      if (paired.has(twin)) continue;
      const first = alike
        .slice(Math.max(0, index - nearby), index + nearby)
        .find(
          (other) =>
            !twins.has(other) &&
            (isReplayOf(other, twin) ||
              (!paired.has(other) && isDetached(twin.outermost.node) && mayServe(twin, other))),
        );
      if (!first) continue;
      first.call.writes = (first.call.writes ?? 1) + (twin.call.writes ?? 1);
      first.call.arguments ??= twin.call.arguments;
      first.call.spanIds = [...(first.call.spanIds ?? []), ...(twin.call.spanIds ?? [])];
      for (const key of ["wroteToDatabase", "sentMessage"] as const) first.call[key] ??= twin.call[key];
      if (twin.call.writeStatuses)
        first.call.writeStatuses = [...(first.call.writeStatuses ?? []), ...twin.call.writeStatuses];
      twins.add(twin);
      paired.add(first);
    }
  }
  return twins;
}

export function haveSameIdAndResult(a: ToolCall, b: ToolCall): boolean {
  return (
    a.callId !== undefined && a.callId === b.callId && a.result !== undefined && isDeepStrictEqual(a.result, b.result)
  );
}

function mayAskTheSame({ arguments: a }: ToolCall, { arguments: b }: ToolCall): boolean {
  return a === undefined || b === undefined || isDeepStrictEqual(a, b);
}

/** A durable runner traces a step as it runs, and again when it collects the result. */
function isReplayOf(first: TracedCall, twin: TracedCall): boolean {
  return (
    first.hasWrite &&
    !twin.hasWrite &&
    haveSameIdAndResult(first.call, twin.call) &&
    mayAskTheSame(first.call, twin.call)
  );
}

/** A server's span lacks its ancestry where a mesh between it and its caller exports elsewhere. */
function mayServe(server: TracedCall, caller: TracedCall): boolean {
  const [inner, outer] = [server.outermost, caller.outermost];
  return (
    inner.tool.dialect === "mcp" &&
    inner.node.top !== outer.node.top &&
    layersIn(outer).every(({ tool }) => !sameProcess(tool.span, inner.tool.span)) &&
    mayAskTheSame(server.call, caller.call)
  );
}
