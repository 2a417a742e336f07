import { isObject, parseJson } from "../../../base/json.ts";
import { isPlaceholder } from "../../../base/placeholder.ts";
import { measure } from "../bounded-json.ts";
import { limits } from "../limits.ts";
import { first, type Span } from "../span.ts";

const startsAsData = /^(\{\s*(["'\\]|$)|\[\s*([{["']|$)|"\{\\")/;

/** A recorded value as data. Undefined when it is absent, a placeholder, cut short, or too deep to check. */
export function recorded(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const text = value.trim();
  if (isPlaceholder(text)) return undefined;
  if (text.length > 2 * limits.valueDepth && measure(text).depth > limits.valueDepth) return undefined;
  const parsed = parse(text) ?? (/^[[{]/.test(text) ? parse(fromPython(text)) : undefined);
  if (!parsed) return startsAsData.test(text) ? undefined : value;
  return reopened(parsed.value);
}

/** The first of these attributes that has a value, as data. */
export function read(span: Span, ...keys: string[]): unknown {
  return recorded(first(span.attributes, ...keys));
}

/** A tool's JSON text is often encoded once more by its tracer. Other text, such as "42", stays text. */
export function reopened(value: unknown): unknown {
  return typeof value === "string" && /^\s*[[{<_]/.test(value) ? recorded(value) : value;
}

function parse(text: string): { value: unknown } | undefined {
  try {
    return { value: parseJson(text) };
  } catch {
    return undefined;
  }
}

const pythonWords: Record<string, string> = { True: "true", False: "false", None: "null" };

/** Python tracers often record `str(value)`, which differs from JSON only in its quotes and three words. */
export function fromPython(text: string): string {
  if (text.length > 100_000) return "";
  return text.replace(/'(?:[^'\\]|\\.)*(?:'|\\?$)|"(?:[^"\\]|\\.)*(?:"|\\?$)|\b(?:True|False|None)\b/gs, (token) => {
    if (!/^['"]/.test(token)) return pythonWords[token] ?? token;
    const inner = token
      .slice(1, -1)
      .replace(/\\.|"/gs, (part) => ({ "\\'": "'", '"': '\\"', "\\x": "\\u00" })[part] ?? part);
    return `"${inner}"`;
  });
}

export interface Unwrapped {
  result: unknown;
  failed: boolean;
  /** The tool that the envelope names, if it does. */
  name?: string;
  /** The outermost envelope that a suite may spell out. */
  wrapped?: unknown;
}

const envelopes = [toolMessage, graphCommand, mcpResult, contentBlocks, toolOutput];

/** Takes a result out of the envelopes that frameworks, MCP and the model APIs put around it. */
function unwrap(value: unknown, depth = 0): Unwrapped {
  let opened: Unwrapped | undefined;
  if (depth < 5 && typeof value === "object") for (const open of envelopes) opened ??= open(value);
  if (!opened) return { result: value, failed: false };
  const inner = unwrap(opened.result, depth + 1);
  const wrapped = opened.wrapped ?? inner.wrapped;
  return { ...opened, result: inner.result, failed: opened.failed || inner.failed, wrapped };
}

/** A result without its envelopes, and without the `key` that its tracer may have put it under. */
export function unwrapResult(value: unknown, key: string | undefined): Unwrapped {
  const inner = key === undefined || toolMessage(value) ? value : within(value, key);
  return inner === value ? unwrap(value) : { ...unwrap(inner), wrapped: value };
}

function toolMessage(value: unknown): Unwrapped | undefined {
  if (!isObject(value)) return undefined;
  if (onlyKeys(value, "output", "kwargs") && toolMessage(value.output)) return toolMessage(value.output);
  const message = [value, value.kwargs, value.data].find(
    (part) => isObject(part) && "content" in part && "tool_call_id" in part,
  );
  if (!isObject(message)) return undefined;
  const name = typeof message.name === "string" ? message.name : undefined;
  return { result: recorded(message.content), failed: message.status === "error", name };
}

/** A LangGraph tool that updates the graph's state gives its result as the one message of that update. */
function graphCommand(value: unknown): Unwrapped | undefined {
  const messages = isObject(value) && isObject(value.update) && "goto" in value ? value.update.messages : undefined;
  const message = Array.isArray(messages) && messages.length === 1 ? toolMessage(messages[0]) : undefined;
  return message && { ...message, wrapped: value };
}

/** LlamaIndex's, Strands' and the AI SDK's. */
function toolOutput(value: unknown): Unwrapped | undefined {
  if (!isObject(value)) return undefined;
  if ("raw_output" in value && "tool_name" in value)
    return { result: reopened(value.raw_output), failed: value.is_error === true, wrapped: value };
  if ("toolUseId" in value && Array.isArray(value.content))
    return { result: loneBlock(value.content), failed: value.status === "error", wrapped: value };
  const isError = (value.type === "error-text" || value.type === "error-json") && onlyKeys(value, "type", "value");
  return isError ? { result: value.value, failed: true } : undefined;
}

/** Strands gives a result as a list of blocks, each `{text}` or `{json}`. */
export function loneBlock(blocks: unknown): unknown {
  const [block, ...more]: unknown[] = Array.isArray(blocks) ? blocks : [];
  if (more.length > 0 || !isObject(block)) return blocks;
  const key = ["text", "json"].find((name) => name in block && onlyKeys(block, name));
  return key === undefined ? blocks : within(block, key);
}

const mcpKeys = [
  "content",
  "structuredContent",
  "structured_content",
  "isError",
  "is_error",
  "_meta",
  "meta",
  "resultType",
];

function mcpResult(value: unknown): Unwrapped | undefined {
  if (!isObject(value) || !Array.isArray(value.content) || !onlyKeys(value, ...mcpKeys)) return undefined;
  const failed = value.isError === true || value.is_error === true;
  const structured = value.structuredContent ?? value.structured_content;
  const result = structured ?? contentBlocks(value.content)?.result;
  return result !== undefined || failed ? { result, failed } : undefined;
}

function contentBlocks(value: unknown): Unwrapped | undefined {
  const [block, ...more] = Array.isArray(value) ? value : [value];
  if (more.length > 0 || !isObject(block) || block.type !== "text" || typeof block.text !== "string") return undefined;
  return onlyKeys(block, "type", "text", "annotations", "meta", "_meta")
    ? { result: recorded(block.text), failed: false }
    : undefined;
}

/** Takes arguments out of a whole LangChain tool call. */
export function unwrapArguments(value: unknown): unknown {
  return isObject(value) && value.type === "tool_call" && "args" in value && "name" in value ? value.args : value;
}

export function onlyKeys(value: Record<string, unknown>, ...keys: string[]): boolean {
  return Object.keys(value).every((key) => keys.includes(key));
}

/** The value under `key` where that is all that the object holds; otherwise the value itself. */
export function within(value: unknown, key: string): unknown {
  return isObject(value) && key in value && onlyKeys(value, key) ? reopened(value[key]) : value;
}
