import type { CallOutcome } from "../../../api/evidence.ts";
import { asText, isObject } from "../../../base/json.ts";
import { clip } from "../../../base/text.ts";
import { type Attributes, first, firstText, type Span } from "../span.ts";
import { nodesBeneath, type SpanNode } from "../tree.ts";
import { isClaudeStep } from "./claude.ts";
import { suspensionOf } from "./mastra.ts";
import { lacksStrandsStatus } from "./table.ts";

export interface Ending {
  outcome: CallOutcome;
  /** Set when the call failed or was refused. */
  error?: string;
}

interface DialectResult {
  name: string;
  result: unknown;
  /** The dialect, or the wrapping of the result, says that the call failed. */
  marked: boolean;
  /** The dialect says that the framework did not run the tool. */
  refused: boolean;
}

/** What frameworks return in place of a result, in a span that they may end as if all were well. */
const failures = [
  // The OpenAI Agents SDK
  /^Tool '[^']+' timed out after /,
  /^An error occurred while (running the tool|parsing tool arguments)\./,
  // LangChain and LangGraph, and MCP's servers
  /^Error (invoking|executing) tool\b/,
  /^Tool (execution|input validation) error$/,
  /^MCP error -\d+: /,
];

const printedException = /^(Traceback \(|[\w.]*(Error|Exception|Timeout)[:(])/;

/**
 * How frameworks say that they did not run a tool. A validation error in other words may have come from the tool itself,
 * after it acted. Where a pattern has a group, that must be the tool's name.
 */
const refusals = [
  // LangChain for Python
  /^(?:[\w.]*ValidationError: )?\d+ validation errors? for (\S+)\n/,
  /^Tool input validation error$/,
  // The OpenAI Agents SDK
  /^An error occurred while (?:parsing tool arguments\.|running the tool\. Please try again\. Error: Invalid JSON input for tool (\S+):)/,
  /^Error running tool(?: \(non-fatal\))?: \{'tool_name': '[^']+', 'error': ["']Invalid JSON input for tool (\S+):/,
  /^Tool execution was not approved\.|Tool execution for \S+ was manually rejected by user\.["']\}$/,
  // The AI SDK, Mastra, Strands for Python and BeeAI
  /^Invalid (?:input|arguments) for tool (\S+):/,
  /^Tool (?:input )?validation failed for (\S+)\. /,
  /^(?:Error: )?Validation failed for input parameters: /,
  /^ToolInputValidationError$/,
  // CrewAI, and the Claude Agent SDK's own MCP server
  /^Tool '(\S+)' arguments validation failed: /,
  /^Input validation error: /,
  // Google's ADK
  /^Invoking `(\S+)\(\)` failed as the following mandatory input parameters are not present/,
  /^This tool call is rejected\.$/,
];

/** An MCP server's refusal is the only one that has spans beneath it: those of the request. */
const serverRefusal =
  /^(?:MCP error -32602: (?:Input validation error: )?Invalid arguments for tool |Error executing tool \S+: \d+ validation errors? for )(\S+?)(?::|Arguments\n)/;

const interrupts = [
  // LangGraph. Tracers for Node put its JSON before its name.
  /^(\[\n.*?\n\]\n\n)?(\w+\.)*(Graph|Node)Interrupt($|[:(])/s,
  /^\(Interrupt\(value=/,
  // LlamaIndex
  /^workflows\.[\w.]*WaitingForEvent$/,
];

/** What Google's ADK, and the OpenAI Agents SDK for Python, give as the result of a call that waits for approval. */
const approvalRequests = [
  /^This tool call requires confirmation, please approve or reject\.$/,
  /^FunctionToolResult\(tool=.*?, output=None, run_item=ToolApprovalItem\(/s,
];

/** How the call that this span tells of ended. Any sign of failure outranks an OK status. */
export function endingOf(node: SpanNode, byDialect: DialectResult): Ending {
  const { span } = node;
  const { result } = byDialect;
  const failed =
    byDialect.marked ||
    saysFailed(span) ||
    // A tool may record an exception and recover, but then it has a result, and not the exception in its place.
    (lastException(span) !== undefined &&
      (isEmpty(result) || (typeof result === "string" && printedException.test(result)))) ||
    (typeof result === "string" && failures.some((pattern) => pattern.test(result)));
  const reported = reportedError(result);
  const paused =
    ((failed || isEmpty(result)) && isInterrupted(span)) ||
    (typeof reported === "string" && approvalRequests.some((pattern) => pattern.test(reported))) ||
    (!failed && result === undefined && isSuspended(node));
  if (paused) return { outcome: "paused" };
  const texts = [...(failed ? errorTexts(span) : []), reported].filter((text) => typeof text === "string");
  const refused = byDialect.refused || ((failed || reported !== result) && isRefusal(node, byDialect.name, texts));
  if (!failed && !refused) return { outcome: "succeeded" };
  return { outcome: refused ? "refused" : "failed", error: describeError(span, result) };
}

export function isInterrupted(span: Span): boolean {
  return errorTexts(span).some((text) => text !== "" && interrupts.some((pattern) => pattern.test(text)));
}

function lastException({ events, attributes }: Span): Attributes | undefined {
  const event = events.findLast(({ name }) => name === "exception");
  return event?.attributes ?? (first(attributes, "exception.type", "exception.message") ? attributes : undefined);
}

function saysFailed({ status, attributes }: Span): boolean {
  return (
    status === "error" ||
    first(attributes, "error.type") !== undefined ||
    attributes.error === true ||
    attributes.error === "true"
  );
}

function isEmpty(result: unknown): boolean {
  if (result === undefined || result === null) return true;
  return typeof result === "object"
    ? Object.keys(result).length === 0
    : /^(None|undefined)?$/.test(String(result).trim());
}

function errorTexts(span: Span): string[] {
  const { statusMessage, attributes } = span;
  const exception = lastException(span) ?? {};
  return [
    statusMessage,
    ...["message", "type", "stacktrace"].map((key) => exception[`exception.${key}`]),
    ...["error.message", "langfuse.observation.status_message", "error.type"].map((key) => attributes[key]),
  ].filter((text) => typeof text === "string");
}

function isRefusal(node: SpanNode, tool: string, texts: readonly string[]): boolean {
  const says = (pattern: RegExp): boolean =>
    texts.some((text) => {
      const match = pattern.exec(text);
      return match !== null && (match[1] === undefined || match[1] === tool);
    });
  const byServer = texts.some((text) => {
    const name = serverRefusal.exec(text)?.[1];
    return name !== undefined && tool.endsWith(name);
  });
  // Whatever else is traced beneath the span shows that the tool ran.
  const isBare = nodesBeneath(node).every((one) => one === node || isClaudeStep(one.span));
  return byServer || (isBare && (refusals.some(says) || texts.some(endsInArgumentCheck)));
}

/** Whether a stack ends in the framework's own check of arguments: Strands' for Node, or LangChain's for Python. */
function endsInArgumentCheck(text: string): boolean {
  if (text.startsWith("ZodError: "))
    return /@strands-agents\S*zod-tool\.js/.test(/\n {4}at .{0,500}/.exec(text)?.[0] ?? "");
  const firstFrame = text.split("Traceback (most recent call last):", 2)[1]?.slice(0, 500) ?? "";
  return /^\s+File "[^"]*langchain_core[^"]*", line \d+, in a?run\s+tool_args, tool_kwargs = /.test(firstFrame);
}

/** Mastra and Strands end a paused call's span with no result, and say why on the span of the agent's run. */
function isSuspended({ span, parent }: SpanNode): boolean {
  let run = parent;
  while (run && run.span.attributes["gen_ai.operation.name"] !== "invoke_agent") run = run.parent;
  if (!run) return false;
  if (lacksStrandsStatus(span))
    return run.span.events.some(({ attributes }) => attributes.finish_reason === "interrupt");
  const callId = firstText(span.attributes, "gen_ai.tool.call.id");
  return callId !== undefined && suspensionOf(run.span)?.toolCallId === callId;
}

function describeError(span: Span, result: unknown): string {
  const { statusMessage, attributes } = span;
  const told =
    statusMessage ||
    (firstText(lastException(span) ?? {}, "exception.message", "exception.type") ??
      firstText(attributes, "error.message", "langfuse.observation.status_message") ??
      (result === undefined ? firstText(attributes, "error.type") : asText(reportedError(result))));
  return clip(told?.split(/\n\s*\n|\n\s+at |Traceback \(most/)[0]?.trim() || "its span is marked as failed", 500);
}

function reportedError(result: unknown): unknown {
  const fields = isObject(result) && result.error ? [result.error, result.message] : [];
  return fields.find((field) => typeof field === "string") ?? result;
}
