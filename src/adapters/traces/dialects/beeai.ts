import { groupsOf } from "../../../base/group.ts";
import { firstText, type Span } from "../span.ts";
import type { SpanNode } from "../tree.ts";

/** Set by `joinBeeEvents` on the one span that stands for a call. */
export const beeToolKey = "smokegate.beeai.tool";

const toolEvent = /^(tool\..+)\.(start|success|error|retry|finish)$/;
const agentEvent = /^agent\..+\.tool(Start|Success|Error)$/;

function targetOf({ attributes }: Span): string {
  return (attributes["openinference.span.kind"] === "TOOL" && firstText(attributes, "target")) || "";
}

/** BeeAI traces each event as a span: those of a tool, and an agent's notices of the same. */
export function isBeeEvent(span: Span): boolean {
  return toolEvent.test(targetOf(span)) || agentEvent.test(targetOf(span));
}

/** Each try of a tool is one call: its `success` or `error` event from the time of its `start`, or else that alone. */
export function joinBeeEvents(nodes: readonly SpanNode[]): Map<SpanNode, Span> {
  if (!nodes.some(({ span }) => targetOf(span) !== "")) return new Map();
  const events = nodes.flatMap((node) => {
    // An agent's notice stands for the call only where the tool's own events are missing.
    const named = firstText(node.span.attributes, "tool.name");
    if (named && node.children.length === 0 && targetOf(node.span).endsWith(".toolStart"))
      return [{ node, path: named, event: "start" }];
    const [, path, event] = toolEvent.exec(targetOf(node.span)) ?? [];
    return path === undefined ? [] : [{ node, path, event }];
  });
  const calls = new Map<SpanNode, Span>();
  for (const group of groupsOf(events, ({ node, path }) => `${node.span.parentId} ${path}`).values()) {
    const add = ({ node, path, event }: (typeof group)[number], { startMs }: Span): void => {
      const notice = node.parent && agentEvent.test(targetOf(node.parent.span)) ? node.parent.span.attributes : {};
      const name = firstText(notice, "tool.name") ?? path.split(".").at(-1);
      calls.set(node, {
        ...node.span,
        startMs,
        attributes: { ...node.span.attributes, name: event, [beeToolKey]: name },
      });
    };
    const starts = group.filter(({ event }) => event === "start").reverse();
    for (const end of group.filter(({ event }) => event === "success" || event === "error")) {
      // Arguments are checked before the start.
      const isRefusal = end.node.span.attributes["exception.type"] === "ToolInputValidationError";
      add(end, ((isRefusal ? undefined : starts.pop()) ?? end).node.span);
    }
    for (const start of starts) add(start, start.node.span);
  }
  return calls;
}
