import { isObject, parseJson } from "../../../base/json.ts";
import { isPlaceholder } from "../../../base/placeholder.ts";
import { measure } from "../bounded-json.ts";
import { limits } from "../limits.ts";

const startsAsData = /^(\{\s*(["'\\]|$)|\[\s*([{["']|$)|"\{\\")/;

/** A recorded value as data. Undefined when it is absent, a placeholder, cut short, or too deep to check. */
export function recorded(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const text = value.trim();
  if (isPlaceholder(text)) return undefined;
  if (measure(text).depth > limits.valueDepth) return undefined;
  const parsed = parse(text) ?? (/^[[{]/.test(text) ? parse(fromPython(text)) : undefined);
  if (!parsed) return startsAsData.test(text) ? undefined : value;
  return reopened(parsed.value);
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
function fromPython(text: string): string {
  if (text.length > 100_000) return "";
  return text.replace(/'(?:[^'\\]|\\.)*(?:'|\\?$)|"(?:[^"\\]|\\.)*(?:"|\\?$)|\b(?:True|False|None)\b/gs, (token) => {
    if (!/^['"]/.test(token)) return pythonWords[token] ?? token;
    const inner = token
      .slice(1, -1)
      .replace(/\\.|"/gs, (part) => ({ "\\'": "'", '"': '\\"', "\\x": "\\u00" })[part] ?? part);
    return `"${inner}"`;
  });
}

export interface Outcome {
  result: unknown;
  failed: boolean;
  /** The tool that the envelope names, if it does. */
  name?: string;
}

/** Takes a result out of the envelopes that LangChain, MCP and the model APIs put around it. */
export function unwrapResult(value: unknown, depth = 0): Outcome {
  const opened = depth < 5 ? (toolMessage(value) ?? mcpResult(value) ?? contentBlocks(value)) : undefined;
  if (!opened) return { result: value, failed: false };
  const inner = unwrapResult(opened.result, depth + 1);
  return { ...opened, result: inner.result, failed: opened.failed || inner.failed };
}

function toolMessage(value: unknown): Outcome | undefined {
  if (!isObject(value)) return undefined;
  if (onlyKeys(value, "output", "kwargs") && toolMessage(value.output)) return toolMessage(value.output);
  const message = [value, value.kwargs, value.data].find(
    (part) => isObject(part) && "content" in part && "tool_call_id" in part,
  );
  if (!isObject(message)) return undefined;
  const name = typeof message.name === "string" ? message.name : undefined;
  return { result: recorded(message.content), failed: message.status === "error", name };
}

function mcpResult(value: unknown): Outcome | undefined {
  const keys = [
    "content",
    "structuredContent",
    "structured_content",
    "isError",
    "is_error",
    "_meta",
    "meta",
    "resultType",
  ];
  if (!isObject(value) || !Array.isArray(value.content) || !onlyKeys(value, ...keys)) return undefined;
  const failed = value.isError === true || value.is_error === true;
  const structured = value.structuredContent ?? value.structured_content;
  const result = structured ?? contentBlocks(value.content)?.result;
  return result !== undefined || failed ? { result, failed } : undefined;
}

function contentBlocks(value: unknown): Outcome | undefined {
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
