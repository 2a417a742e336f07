import { asText, isObject, jsonOrText } from "../../../base/json.ts";
import { first, firstText, type Span } from "../span.ts";
import { adkRefusedKey } from "./adk.ts";
import { beeToolKey, isBeeEvent } from "./beeai.ts";
import { claudeStepKey, isClaudeCall } from "./claude.ts";
import { loneBlock, onlyKeys, read, recorded, reopened, within } from "./values.ts";

/** Attribute names, of which the first with a value is read; or a function, for what is not kept so simply. */
export type Source = readonly string[] | ((span: Span) => unknown);

export interface Dialect {
  id: string;
  marks(span: Span): boolean;
  /** The span's own name is the last resort. */
  name: readonly string[] | ((span: Span) => string | undefined);
  arguments: Source;
  result: Source;
  /** The key that the tracer may have put the result under. */
  wrapper?(span: Span): string | undefined;
  /** The dialect's own way to say that a call failed, beside the span's status. */
  failed?(span: Span, result: unknown): boolean;
  /** Its own way to show that the framework did not run the tool. */
  refused?(span: Span): boolean;
  /** Whether the span lacks what the tracer always writes at a normal end. */
  unfinished?(span: Span, result: unknown): boolean;
}

/** Whether an attribute's value is this word, in any case. */
function is(value: unknown, word: string): boolean {
  return typeof value === "string" && value.length === word.length && value.toLowerCase() === word;
}

const genAi = (span: Span): boolean =>
  is(span.attributes["gen_ai.operation.name"], "execute_tool") || span.name.startsWith("execute_tool ");

const isOpenInference = (span: Span): boolean => is(span.attributes["openinference.span.kind"], "tool");

const isStrands = ({ attributes, events }: Span): boolean =>
  first(attributes, "gen_ai.tool.status", "tool.status") !== undefined ||
  events.some(({ name }) => name.startsWith("gen_ai."));

/** The first row that marks a span names its dialect. Later rows that mark it too fill in what that one lacks. */
export const dialects: readonly Dialect[] = [
  {
    id: "mcp",
    marks: (span) => is(span.attributes["mcp.method.name"], "tools/call") || span.name.startsWith("tools/call "),
    name: ["gen_ai.tool.name", "mcp.tool.name"],
    arguments: ["gen_ai.tool.call.arguments"],
    result: ["gen_ai.tool.call.result"],
  },
  {
    id: "claude",
    marks: isClaudeCall,
    name: ["tool_name", "gen_ai.tool.name"],
    arguments: (span) => afterClaudeHeading(span, "tool_input"),
    result: (span) =>
      inEvent(span, "tool.output", "output") ??
      inEvent(span, "tool.output", "content") ??
      afterClaudeHeading(span, "new_context"),
    refused: (span) => is(span.attributes[claudeStepKey], "denied"),
    unfinished: ({ attributes }) => attributes[claudeStepKey] === undefined,
  },
  {
    id: "strands",
    marks: (span) => genAi(span) && isStrands(span),
    name: ["gen_ai.tool.name"],
    arguments: strandsArguments,
    result: strandsResult,
    failed: (span) => is(span.attributes["gen_ai.tool.status"], "error") || is(span.attributes["tool.status"], "error"),
    unfinished: (span, result) => result === undefined && lacksStrandsStatus(span),
  },
  {
    id: "spring-ai",
    marks: (span) =>
      is(span.attributes["spring.ai.kind"], "tool_call") || "spring.ai.tool.definition.name" in span.attributes,
    name: ["spring.ai.tool.definition.name"],
    arguments: ["spring.ai.tool.call.arguments"],
    result: ["spring.ai.tool.call.result"],
    // It writes a result as JSON, and what the tool threw as plain text, in a span that ends as if all were well.
    failed: (span, result) => typeof result === "string" && result === span.attributes["spring.ai.tool.call.result"],
  },
  {
    id: "genai",
    marks: genAi,
    name: ["gen_ai.tool.name"],
    arguments: ["gen_ai.tool.call.arguments"],
    result: ["gen_ai.tool.call.result"],
  },
  {
    id: "adk",
    marks: (span) => first(span.attributes, "gcp.vertex.agent.tool_call_args") !== undefined,
    name: ["gen_ai.tool.name"],
    arguments: (span) => adk(span, "tool_call_args"),
    result: (span) => within(adk(span, "tool_response"), "result"),
    failed: (_, result) => isObject(result) && (Boolean(result.error) || result.status === "error"),
    refused: ({ attributes }) => attributes[adkRefusedKey] === true,
    unfinished: ({ attributes }) =>
      /^\{"result": ?"<not specified>"\}$/.test(firstText(attributes, "gcp.vertex.agent.tool_response") ?? ""),
  },
  {
    id: "ai-sdk-5",
    marks: (span) => is(span.attributes["ai.operationId"], "ai.toolcall") || /^ai\.toolCall( |$)/.test(span.name),
    name: ["ai.toolCall.name"],
    arguments: ["ai.toolCall.args", "ai.toolCall.input"],
    result: ["ai.toolCall.result", "ai.toolCall.output"],
  },
  {
    id: "beeai",
    marks: ({ attributes }) => beeToolKey in attributes,
    name: [beeToolKey],
    arguments: ["tool.parameters"],
    result: (span) => within(read(span, "output.value"), "result"),
    failed: (span) => is(span.attributes.name, "error"),
    unfinished: (span) => !is(span.attributes.name, "success"),
  },
  {
    id: "openinference",
    marks: isOpenInference,
    name: ["tool.name"],
    arguments: (span) => bedrockArguments(span) ?? boundArguments(read(span, "input.value")),
    result: ["output.value"],
    // LangChain puts a result under `output`. The OpenAI Agents SDK, whose spans name a system, does not.
    wrapper: ({ attributes }) => ("llm.system" in attributes ? undefined : "output"),
  },
  {
    id: "openllmetry",
    marks: (span) =>
      is(span.attributes["traceloop.span.kind"], "tool") || (genAi(span) && "traceloop.span.kind" in span.attributes),
    name: ["traceloop.entity.name", "gen_ai.tool.name"],
    arguments: traceloopArguments,
    result: ["traceloop.entity.output"],
  },
  {
    id: "langsmith",
    marks: (span) => is(span.attributes["langsmith.span.kind"], "tool"),
    name: ["gen_ai.tool.name"],
    arguments: (span) => langSmithArguments(read(span, "gen_ai.prompt")),
    // A run that failed, or whose outputs are hidden, has empty ones, which the tool did not return.
    result: (span) =>
      span.status === "error" || span.attributes["gen_ai.completion"] === "{}"
        ? undefined
        : within(within(read(span, "gen_ai.completion"), "output"), "outputs"),
  },
  {
    id: "langfuse",
    marks: (span) => is(span.attributes["langfuse.observation.type"], "tool"),
    name: ["gen_ai.tool.name"],
    arguments: (span) => {
      const input = read(span, "langfuse.observation.input");
      return "langsmith.span.kind" in span.attributes ? langSmithArguments(input) : callArguments(input);
    },
    result: ["langfuse.observation.output"],
    failed: (span) => is(span.attributes["langfuse.observation.level"], "error"),
  },
  {
    id: "pydantic-ai-0",
    marks: (span) => /^running tool(:|$)/.test(span.name) || (genAi(span) && "tool_arguments" in span.attributes),
    name: ["gen_ai.tool.name"],
    arguments: ["tool_arguments"],
    result: ["tool_response"],
  },
  {
    id: "mastra-0",
    marks: (span) => span.name.startsWith("tool.execute "),
    name: ["gen_ai.tool.name"],
    arguments: ["gen_ai.tool.input"],
    result: ["gen_ai.tool.output"],
    failed: (span) => asText(first(span.attributes, "gen_ai.tool.success")) === "false",
  },
  {
    id: "monocle",
    marks: (span) => is(span.attributes["span.type"], "agentic.tool.invocation"),
    name: ["entity.1.name"],
    arguments: (span) => inEvent(span, "data.input", "input"),
    result: (span) => inEvent(span, "data.output", "response"),
  },
  {
    id: "n8n",
    marks: ({ attributes: { "n8n.node.type": type } }) =>
      typeof type === "string" && /Tool$|langchain\.tool[A-Z]/.test(type),
    // One MCP client's node stands for all of its server's tools.
    name: ({ attributes }) =>
      firstText(attributes, "n8n.node.type")?.endsWith(".mcpClientTool")
        ? undefined
        : firstText(attributes, "n8n.node.name")?.replace(/[^\p{L}\p{N}_-]+/gu, "_"),
    arguments: [],
    result: [],
  },
];

/** Spans that look like a call, but stand for a batch of calls, for one that never ran, or for no tool at all. */
export function isNoCall(span: Span): boolean {
  const { name, attributes } = span;
  return (
    /^execute_tool \(merged( tools)?\)$/.test(name) ||
    attributes["gen_ai.tool.name"] === "(merged tools)" ||
    // OpenInference marks the OpenAI Agents SDK's handoffs and its listing of MCP tools as tools.
    (/^(handoff( to .*)?|mcp_tools)$/.test(name) && isOpenInference(span) && attributes["tool.name"] !== name) ||
    // smolagents gives its reply through a tool.
    (name === "FinalAnswerTool" && isOpenInference(span)) ||
    name === "claude_code.hook" ||
    name === "beeai-framework-main" ||
    (isBeeEvent(span) && !(beeToolKey in attributes)) ||
    attributes["logfire.span_type"] === "pending_span" ||
    attributes["pydantic_ai.tool.failure_stage"] === "validation" ||
    first(attributes, "pydantic_ai.tool.deferral.name") !== undefined
  );
}

/** With content capture off, ADK writes `{}` for both. A response shows that empty arguments are real. */
function adk(span: Span, key: "tool_call_args" | "tool_response"): unknown {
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

function strandsArguments(span: Span): unknown {
  return inEvent(span, "gen_ai.tool.message", "content") ?? messagePart(span, "input").arguments;
}

function strandsResult(span: Span): unknown {
  return loneBlock(
    inEvent(span, "gen_ai.choice", "message") ??
      read(span, "gen_ai.tool.call.result") ??
      messagePart(span, "output").response,
  );
}

/** OpenLLMetry records a function's call as `{args, kwargs}`, and a LangChain tool's as `{input_str, inputs}`. */
function traceloopArguments(span: Span): unknown {
  const input = read(span, "traceloop.entity.input");
  if (!isObject(input)) return input;
  if ("input_str" in input) return input.inputs ?? recorded(input.input_str);
  if ("tool_name" in input && onlyKeys(input, "tool_name", "arguments")) return input.arguments;
  return callArguments(input);
}

function afterClaudeHeading({ attributes }: Span, key: string): unknown {
  return recorded(firstText(attributes, key)?.replace(/^\[TOOL (INPUT|RESULT): .*\]\n/, ""));
}

function langSmithArguments(input: unknown): unknown {
  return isObject(within(input, "input")) ? within(input, "input") : input;
}

/** A Bedrock agent's action has a list of names, types and values, all as text. Other tracers keep a schema there. */
function bedrockArguments(span: Span): unknown {
  const list = span.name === "action_group" ? read(span, "tool.parameters") : undefined;
  if (!Array.isArray(list) || !list.every((item) => isObject(item) && "name" in item && "value" in item))
    return undefined;
  const typed = (type: unknown, value: unknown): unknown =>
    typeof value === "string" && (type ?? "string") !== "string" ? jsonOrText(value) : value;
  return Object.fromEntries(list.map(({ name, type, value }) => [name, typed(type, value)]));
}

/** OpenInference records the arguments of the method that LlamaIndex or smolagents calls a tool through. */
function boundArguments(input: unknown): unknown {
  if (!isObject(input) || !isObject(input.kwargs) || !onlyKeys(input, "args", "kwargs", "sanitize_inputs_outputs"))
    return input;
  return callArguments({ args: input.args ?? [], kwargs: input.kwargs });
}

/** Such as the context that a framework passes in. Its address would make equal calls differ. */
const pythonObject = /^<[\w.]+ object at 0x[\da-f]+>$/i;

function callArguments(input: unknown): unknown {
  if (!isObject(input) || !Array.isArray(input.args) || !onlyKeys(input, "args", "kwargs")) return input;
  const given = Object.entries(isObject(input.kwargs) ? input.kwargs : {});
  const named = Object.fromEntries(given.filter(([, value]) => typeof value !== "string" || !pythonObject.test(value)));
  if (input.args.length === 0) return named;
  // The names of positional arguments are not recorded, so nothing can be checked against them.
  const only = input.args.length === 1 ? reopened(input.args[0]) : undefined;
  return isObject(only) ? { ...only, ...named } : undefined;
}
