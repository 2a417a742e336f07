import { asText, isObject } from "../../../base/json.ts";
import type { Span } from "../span.ts";
import type { ToolSpan } from "./tool-span.ts";
import { recorded } from "./values.ts";

const requestedName = /^(llm\.output_messages\.\d+\.message\.tool_calls\.\d+\.tool_call\.function)\.name$/;

/**
 * Where a LangChain tool takes one argument, OpenInference records its value without its name. The model's request for
 * the same tool with the same value has the name.
 */
export function nameLoneArguments(spans: readonly Span[], tools: Iterable<ToolSpan>): void {
  const lone = [...tools].filter(
    (tool) => tool.dialect === "openinference" && tool.arguments !== undefined && !isObject(tool.arguments),
  );
  if (lone.length === 0) return;
  const keyOf = (name: unknown, value: unknown): string => `${asText(name)}\n${asText(value)}`;
  const requested = new Map<string, unknown>();
  for (const { name, args } of spans.flatMap(requestsOf)) {
    const values = isObject(args) ? Object.values(args) : [];
    if (values.length === 1) requested.set(keyOf(name, recorded(values[0]) ?? null), args);
  }
  for (const tool of lone) tool.arguments = requested.get(keyOf(tool.name, tool.arguments)) ?? tool.arguments;
}

interface Request {
  name: unknown;
  args: unknown;
}

/** The calls that a model asked for. Depending on its provider, they have attributes or are only in its whole output. */
function requestsOf({ attributes }: Span): Request[] {
  if (attributes["openinference.span.kind"] !== "LLM") return [];
  const listed = Object.entries(attributes).flatMap(([key, name]) => {
    const prefix = requestedName.exec(key)?.[1];
    return prefix ? [{ name, args: recorded(attributes[`${prefix}.arguments`]) }] : [];
  });
  return [...listed, ...requestsIn(recorded(attributes["output.value"]))];
}

function requestsIn(value: unknown): Request[] {
  if (isObject(value) && typeof value.name === "string" && isObject(value.args))
    return [{ name: value.name, args: value.args }];
  return isObject(value) || Array.isArray(value) ? Object.values(value).flatMap(requestsIn) : [];
}
