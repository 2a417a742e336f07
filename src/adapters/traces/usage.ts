import type { Usage } from "../../api/evidence.ts";
import { isObject, jsonOrText } from "../../base/json.ts";
import { first, firstText, numberOf, type Span } from "./span.ts";
import type { SpanNode } from "./tree.ts";

const inputKeys = [
  ...["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"],
  ...["ai.usage.inputTokens", "ai.usage.promptTokens"],
];
const outputKeys = [
  ...["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"],
  ...["ai.usage.outputTokens", "ai.usage.completionTokens"],
];
const modelKeys = [
  ...["gen_ai.request.model", "llm.model_name", "ai.model.id", "langfuse.observation.model.name"],
  "gen_ai.response.model",
];
const kindKeys = [
  ...["gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "langsmith.span.kind"],
  ...["langfuse.observation.type", "span.type", "n8n.node.type", "ai.operationId", "llm.request.type"],
];
const agentKind = /^(invoke_agent|agent|interaction|agentic\.(invocation|turn|request)|@n8n\/.*\.agent)$/i;
const modelKind =
  /^(chat|llm(_request)?|generation|generate_content|text_completion|model_(step|inference|chunk)|inference(\.\w+)?|@n8n\/.*\.lm\w+|ai\.\w+\.do(Generate|Stream))$/i;

/** What the span's tracer calls it, if that is an agent's run or a model's call. */
export function roleOf({ attributes, name }: Span): "agent" | "model" | undefined {
  // Google's ADK gives its model's span no kind.
  let role: "model" | undefined = name === "call_llm" ? "model" : undefined;
  for (const key of kindKeys) {
    const kind = attributes[key];
    if (typeof kind !== "string") continue;
    if (agentKind.test(kind)) return "agent";
    if (modelKind.test(kind)) role = "model";
  }
  return role;
}

export function isModelOrAgent(span: Span): boolean {
  return roleOf(span) !== undefined || first(span.attributes, ...modelKeys) !== undefined;
}

function tokensOf({ attributes, name }: Span): Omit<Usage, "model"> {
  const count = (value: unknown): number => Math.max(0, numberOf(value));
  if (name === "claude_code.llm_request") {
    const { input_tokens: fresh, cache_read_tokens: read, cache_creation_tokens: written, output_tokens } = attributes;
    return { inputTokens: count(fresh) + count(read) + count(written), outputTokens: count(output_tokens) };
  }
  const text = firstText(attributes, "langfuse.observation.usage_details");
  const parsed = text && jsonOrText(text);
  const details = isObject(parsed) ? parsed : {};
  return {
    inputTokens: count(first(attributes, ...inputKeys) ?? first(details, "input", "input_tokens", "prompt_tokens")),
    outputTokens: count(
      first(attributes, ...outputKeys) ?? first(details, "output", "output_tokens", "completion_tokens"),
    ),
  };
}

/**
 * One entry for each model call. Frameworks repeat or sum their children's counts on the parent, so only the innermost
 * count is taken. A model that a tool calls is no such child: its tokens come on top.
 */
export function usageOf(nodes: readonly SpanNode[], isTool: (node: SpanNode) => boolean): Usage[] {
  const counted = new Set<SpanNode>();
  const usage: (Usage & { startMs: number })[] = [];
  for (const node of nodes.toReversed()) {
    const tokens = tokensOf(node.span);
    if (!counted.has(node) && tokens.inputTokens + tokens.outputTokens > 0) {
      usage.push({ model: modelOf(node), ...tokens, startMs: node.span.startMs });
      counted.add(node);
    }
    if (counted.has(node) && node.parent && !isTool(node)) counted.add(node.parent);
  }
  return usage.sort((a, b) => a.startMs - b.startMs).map(({ startMs: _, ...entry }) => entry);
}

function modelOf({ span, parent }: SpanNode): string | undefined {
  return firstText(span.attributes, ...modelKeys) ?? firstText(parent?.span.attributes ?? {}, ...modelKeys);
}
