import { groupsOf } from "../../../base/group.ts";
import { asText, isObject, jsonOrText } from "../../../base/json.ts";
import { selectAll } from "../../../base/json-path.ts";
import type { Span } from "../span.ts";
import type { SpanNode } from "../tree.ts";
import { read, recorded } from "./values.ts";

/** Set by `restoreAdkCalls` on a call whose arguments ADK turned down. */
export const adkRefusedKey = "smokegate.adk.refused";

export const adkRequestKey = "gcp.vertex.agent.llm_request";

/** As much of a request as `restoreAdkCalls` reads, which is nothing unless a tool has thrown. */
export function slimAdkRequest(text: string): string {
  const request = text.includes('"functionResponse"') && text.includes('"error"') ? recorded(text) : undefined;
  if (!isObject(request) || !Array.isArray(request.contents)) return "";
  return asText({ contents: request.contents.slice(-2), config: { tools: selectAll(request, "$.config.tools[*]") } });
}

const isBlank = ({ span }: SpanNode): boolean =>
  span.name.startsWith("execute_tool ") && !("gen_ai.operation.name" in span.attributes);

/**
 * When a tool throws, Google's ADK for Node leaves its span blank. The next request to the model ends with the calls
 * that the model made and their responses, in the order of their spans.
 */
export function restoreAdkCalls(nodes: readonly SpanNode[]): Map<SpanNode, Span> {
  const restored = new Map<SpanNode, Span>();
  if (!nodes.some(isBlank)) return restored;
  for (const { children } of nodes) {
    const steps = children.filter(({ span }) => span.name === "call_llm");
    for (const [index, next] of steps.slice(1).entries()) {
      const tools = steps[index]?.children ?? [];
      if (!tools.some(isBlank)) continue;
      for (const [node, span] of restoreStep(tools, read(next.span, adkRequestKey))) restored.set(node, span);
    }
  }
  return restored;
}

function restoreStep(tools: readonly SpanNode[], request: unknown): [SpanNode, Span][] {
  const named = (path: string): Map<string, Record<string, unknown>[]> =>
    groupsOf(selectAll(request, path).filter(isObject), ({ name }) => `execute_tool ${asText(name)}`);
  const calls = named("$.contents[-2:-1].parts[*].functionCall");
  const responses = named("$.contents[-1:].parts[*].functionResponse");
  const declarations = named("$.config.tools[*].functionDeclarations[*]");
  return [...groupsOf(tools, ({ span }) => span.name)].flatMap(([name, alike]) => {
    if ([calls, responses].some((parts) => parts.get(name)?.length !== alike.length)) return [];
    return alike.flatMap((node, index): [SpanNode, Span][] => {
      const { args } = calls.get(name)?.[index] ?? {};
      const { response } = responses.get(name)?.[index] ?? {};
      if (!isBlank(node) || !isObject(response) || typeof response.error !== "string") return [];
      const attributes = {
        ...node.span.attributes,
        "gcp.vertex.agent.tool_call_args": args,
        "gcp.vertex.agent.tool_response": response,
        [adkRefusedKey]:
          node.children.length === 0 && blamesArguments(response.error, args, declarations.get(name)?.[0]),
      };
      return [[node, { ...node.span, attributes }]];
    });
  });
}

/**
 * ADK reports its own check of arguments as it does a Zod error from within the tool. Its own is about the tool's
 * parameters, and is true of the arguments.
 */
function blamesArguments(error: string, args: unknown, declaration: unknown): boolean {
  const issues = jsonOrText(error.replace(/^Error in tool '[^']*': /, ""));
  const [parameters] = selectAll(declaration, "$.parameters.properties");
  if (!Array.isArray(issues) || issues.length === 0 || !isObject(parameters)) return false;
  return issues.every((issue: unknown) => {
    if (!isObject(issue) || !Array.isArray(issue.path) || !Object.hasOwn(parameters, asText(issue.path[0])))
      return false;
    const given = issue.path.reduce((value: unknown, key) => Reflect.get(Object(value), asText(key)), args);
    return issue.code !== "invalid_type" || typeof given !== issue.expected;
  });
}
