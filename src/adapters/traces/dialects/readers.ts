import { isObject } from "../../../base/json.ts";
import { first, firstText, type Span } from "../span.ts";
import { loneBlock, onlyKeys, recorded, reopened } from "./values.ts";

export function read(span: Span, ...keys: string[]): unknown {
  return recorded(first(span.attributes, ...keys));
}

/** With content capture off, ADK writes `{}` for both. A response shows that empty arguments are real. */
export function adk(span: Span, key: "tool_call_args" | "tool_response"): unknown {
  const blank = (name: string): boolean => (first(span.attributes, `gcp.vertex.agent.${name}`) ?? "{}") === "{}";
  return blank(key) && blank("tool_response") ? undefined : read(span, `gcp.vertex.agent.${key}`);
}

function inEvent(span: Span, name: string, key: string): unknown {
  const event = span.events.find((one) => one.name === name && first(one.attributes, key) !== undefined);
  return event && recorded(event.attributes[key]);
}

/** With the latest conventions turned on, Strands records a call as the one part of a message. */
function messagePart(span: Span, direction: "input" | "output"): Record<string, unknown> {
  const messages = inEvent(span, "gen_ai.client.inference.operation.details", `gen_ai.${direction}.messages`);
  const message: unknown = Array.isArray(messages) ? messages[0] : undefined;
  const part: unknown = isObject(message) && Array.isArray(message.parts) ? message.parts[0] : undefined;
  return isObject(part) ? part : {};
}

/** Strands gives a status to every call that comes to an end. */
export function lacksStrandsStatus({ attributes }: Span): boolean {
  return (
    firstText(attributes, "gen_ai.system", "gen_ai.provider.name") === "strands-agents" &&
    first(attributes, "gen_ai.tool.status", "tool.status") === undefined
  );
}

export function strandsArguments(span: Span): unknown {
  return inEvent(span, "gen_ai.tool.message", "content") ?? messagePart(span, "input").arguments;
}

export function strandsResult(span: Span): unknown {
  return loneBlock(
    inEvent(span, "gen_ai.choice", "message") ??
      read(span, "gen_ai.tool.call.result") ??
      messagePart(span, "output").response,
  );
}

/** OpenLLMetry records a function's call as `{args, kwargs}`, and a LangChain tool's as `{input_str, inputs}`. */
export function traceloopArguments(span: Span): unknown {
  const input = read(span, "traceloop.entity.input");
  if (!isObject(input)) return input;
  if ("input_str" in input) return input.inputs ?? recorded(input.input_str);
  if ("tool_name" in input && onlyKeys(input, "tool_name", "arguments")) return input.arguments;
  return callArguments(input);
}

export function callArguments(input: unknown): unknown {
  if (!isObject(input) || !Array.isArray(input.args) || !onlyKeys(input, "args", "kwargs")) return input;
  const named = isObject(input.kwargs) ? input.kwargs : {};
  if (input.args.length === 0) return named;
  // The names of positional arguments are not recorded, so nothing can be checked against them.
  const only = input.args.length === 1 ? reopened(input.args[0]) : undefined;
  return isObject(only) ? { ...only, ...named } : undefined;
}
