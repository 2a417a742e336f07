import { groupsOf } from "../../../base/group.ts";
import { asText } from "../../../base/json.ts";
import { firstText, type Span } from "../span.ts";
import type { SpanNode } from "../tree.ts";

/** Set by `joinClaudeSteps` to `denied` or `ran`, where the steps show either. */
export const claudeStepKey = "smokegate.claude.step";

export const isClaudeCall = ({ name }: Span): boolean => name === "claude_code.tool";

/** A span that only carries a call: the wait for permission, the run, or an MCP server's account of it. */
export const isClaudeStep = ({ name }: Span): boolean => /^(claude_code\.tool\.|tools\/call )/.test(name);

/**
 * The SDK's own MCP server is in the application's process, so its spans lie beside the agent's. Each is put beneath the
 * next run of its tool. One that finds no run stays a call of its own.
 */
export function adoptClaudeServerSpans(spans: readonly Span[]): readonly Span[] {
  const hosts = new Set(spans.flatMap(({ name, parentId }) => (name === "claude_code.interaction" && parentId) || []));
  if (hosts.size === 0) return spans;
  const inOrder = spans.toSorted((a, b) => a.startMs - b.startMs);
  const tools = new Map(spans.map(({ spanId, attributes }) => [spanId, firstText(attributes, "tool_name")]));
  const runs = groupsOf(
    inOrder.filter(({ name }) => name === "claude_code.tool.execution"),
    ({ parentId = "" }) => tools.get(parentId)?.replace(/^mcp__.+?__/, "tools/call "),
  );
  const askedAt = inOrder.find(({ name }) => name === "claude_code.llm_request")?.startMs ?? 0;
  return inOrder.map((span) => {
    if (!span.name.startsWith("tools/call ") || !hosts.has(span.parentId ?? "")) return span;
    // A deferred call runs before the model is asked, and the SDK traces it in the turn that deferred it.
    if (span.endMs < askedAt) return { ...span, name: "deferred call", attributes: {} };
    const run = runs.get(span.name)?.shift();
    return run ? { ...span, parentId: run.spanId } : span;
  });
}

/** The Claude Agent SDK records how a call ended on two spans beneath it: the wait for permission, and the run. */
export function joinClaudeSteps(nodes: readonly SpanNode[]): Map<SpanNode, Span> {
  const calls = new Map<SpanNode, Span>();
  for (const node of nodes.filter(({ span }) => isClaudeCall(span))) {
    const step = (name: string): Span | undefined =>
      node.children.findLast(({ span }) => span.name === `claude_code.tool.${name}`)?.span;
    const run = step("execution");
    const isDenied = step("blocked_on_user")?.attributes.decision === "reject";
    const attributes = { ...node.span.attributes, [claudeStepKey]: run ? "ran" : isDenied ? "denied" : undefined };
    // The wait for permission may have begun a turn earlier.
    const call: Span = { ...node.span, attributes, startMs: (run ?? node.span).startMs };
    if (run && (run.status === "error" || asText(run.attributes.success) === "false")) {
      call.status = "error";
      call.statusMessage ||= firstText(run.attributes, "error") ?? run.statusMessage;
    } else if (!run && isDenied) call.statusMessage ||= "its permission was denied";
    calls.set(node, call);
  }
  return calls;
}
