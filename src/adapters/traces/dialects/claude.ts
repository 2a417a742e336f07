import { asText } from "../../../base/json.ts";
import { firstText, type Span } from "../span.ts";
import type { SpanNode } from "../tree.ts";

/** Set by `joinClaudeSteps` to `denied` or `ran`, where the steps show either. */
export const claudeStepKey = "smokegate.claude.step";

export const isClaudeCall = ({ name }: Span): boolean => name === "claude_code.tool";

/** The Claude Agent SDK records how a call ended on two spans beneath it: the wait for permission, and the run. */
export function joinClaudeSteps(nodes: readonly SpanNode[]): Map<SpanNode, Span> {
  const calls = new Map<SpanNode, Span>();
  for (const node of nodes.filter(({ span }) => isClaudeCall(span))) {
    const step = (name: string): Span | undefined =>
      node.children.findLast(({ span }) => span.name === `claude_code.tool.${name}`)?.span;
    const run = step("execution");
    const isDenied = step("blocked_on_user")?.attributes.decision === "reject";
    const attributes = { ...node.span.attributes, [claudeStepKey]: run ? "ran" : isDenied ? "denied" : undefined };
    const call: Span = { ...node.span, attributes };
    if (run && (run.status === "error" || asText(run.attributes.success) === "false")) {
      call.status = "error";
      call.statusMessage ||= firstText(run.attributes, "error") ?? run.statusMessage;
    } else if (!run && isDenied) call.statusMessage ||= "its permission was denied";
    calls.set(node, call);
  }
  return calls;
}
