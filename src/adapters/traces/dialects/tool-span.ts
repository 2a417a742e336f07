import type { TracesConfig } from "../../../api/suite/traces.ts";
import { asText } from "../../../base/json.ts";
import { first, firstText, type Span } from "../span.ts";
import type { SpanNode } from "../tree.ts";
import { restoreAdkCalls } from "./adk.ts";
import { joinBeeEvents } from "./beeai.ts";
import { joinClaudeSteps } from "./claude.ts";
import { errorAtStart, withReadableStarts } from "./cut.ts";
import { type Ending, endingOf } from "./outcome.ts";
import { nameLoneArguments, nameUnnamedTools } from "./proposals.ts";
import { type Dialect, dialects, isNoCall, type Source } from "./table.ts";
import { read, unwrapArguments, unwrapResult } from "./values.ts";

export type ToolSpansConfig = TracesConfig["toolSpans"];

/** One span's account of a call. A call may have several, one inside another. */
export interface ToolSpan extends Ending {
  span: Span;
  dialect: string;
  name: string;
  /** The tool's name was not recorded, so `name` is only the span's. */
  unnamed: boolean;
  callId?: string;
  arguments?: unknown;
  result?: unknown;
  wrappedResult?: unknown;
  /** It lacks what its tracer always writes at a normal end. */
  unfinished: boolean;
}

/** The built-in dialects, after the suite's own. */
function dialectsWith(custom: ToolSpansConfig): readonly Dialect[] {
  if (!custom) return dialects;
  const keys = (key: string | undefined): string[] => (key === undefined ? [] : [key]);
  const marks = ({ attributes }: Span): boolean =>
    Object.entries(custom.match).every(([key, value]) => {
      const found = first(attributes, key);
      return found !== undefined && asText(found) === String(value);
    });
  const name = keys(custom.name);
  return [
    { id: "toolSpans", marks, name, arguments: keys(custom.arguments), result: keys(custom.result) },
    ...dialects,
  ];
}

/** What stands where a tool's name should: the name of the operation, or of a framework's class. */
const noName =
  /^(execute_tool|(MCP send )?tools\/call|(tool|node)\.execute|tool(_call)?|running tool|ai\.toolCall( .*)?|action_group|claude_code\.tool|(Dynamic|Simple)?(Structured)?Tool|(.*\.)?FunctionTool\.\w+|unknown(_tool)?|__REDACTED__)$/;

const callIdKeys = ["gen_ai.tool.call.id", "ai.toolCall.id", "spring.ai.tool.call.id", "tool_use_id"];

/** The spans of a trace that tell of a tool call. Where a tracer spreads a call over several, one of them is given it all. */
export function readToolSpans(nodes: readonly SpanNode[], custom: ToolSpansConfig): Map<SpanNode, ToolSpan> {
  const table = dialectsWith(custom);
  const completed = new Map([...restoreAdkCalls(nodes), ...joinBeeEvents(nodes), ...joinClaudeSteps(nodes)]);
  const tools = new Map<SpanNode, ToolSpan>();
  for (const node of nodes) {
    const span = completed.get(node);
    const tool = readToolSpan(span ? { ...node, span } : node, table);
    if (tool) tools.set(node, tool);
  }
  if (tools.size === 0) return tools;
  const spans = nodes.map(({ span }) => span);
  nameLoneArguments(spans, [...tools.values()]);
  nameUnnamedTools(spans, [...tools.values()]);
  markUnparsedInputs([...tools.values()]);
  return tools;
}

export function isToolSpan(span: Span, custom: ToolSpansConfig): boolean {
  return dialectsWith(custom).some((row) => row.marks(span)) && !isNoCall(span);
}

function readToolSpan(node: SpanNode, table: readonly Dialect[]): ToolSpan | undefined {
  const { span } = node;
  const rows = table.filter((row) => row.marks(span));
  if (!rows[0] || isNoCall(span)) return undefined;
  const results = rows.map((row) => unwrapResult(valueIn(span, row.result), row.wrapper?.(span)));
  const {
    result,
    failed,
    name: signed,
    wrapped,
  } = results.find((one) => one.failed || one.name || one.result !== undefined) ?? {};
  const given = rows
    .map((row) => (typeof row.name === "function" ? row.name(span) : firstText(span.attributes, ...row.name)))
    .find(Boolean);
  // A home-made tracer that keeps the name in an attribute does not keep it in the span's name too.
  const fallback = rows[0].id === "toolSpans" && rows[0].name.length > 0 ? undefined : bareName(span.name);
  const name = [given, fallback, signed].find((candidate) => candidate && !noName.test(candidate));
  const cutError = result === undefined && !failed ? errorInCutResult(span, rows) : undefined;
  const ending = endingOf(node, {
    name: name ?? span.name,
    result: cutError ?? result,
    marked: failed || cutError !== undefined || rows.some((row) => row.failed?.(span, result)),
    refused: rows.some((row) => row.refused?.(span)),
  });
  const args = unwrapArguments(rows.map((row) => valueIn(span, row.arguments)).find((value) => value !== undefined));
  const hasOnlyAName =
    span.status === "unset" &&
    [given, args, result].every((part) => part === undefined) &&
    !rows.some((row) => row.marks({ ...span, name: "" }));
  return {
    span,
    dialect: rows[0].id,
    name: name ?? span.name,
    unnamed: name === undefined,
    callId: firstText(span.attributes, ...callIdKeys),
    arguments: args,
    result: ending.outcome === "paused" ? undefined : result,
    wrappedResult: wrapped,
    ...ending,
    unfinished: hasOnlyAName || rows.some((row) => row.unfinished?.(span, result)),
  };
}

function valueIn(span: Span, source: Source): unknown {
  return typeof source === "function" ? source(span) : read(span, ...source);
}

function errorInCutResult(span: Span, rows: readonly Dialect[]): string | undefined {
  const mended = withReadableStarts(span);
  return rows.map((row) => errorAtStart(valueIn(mended, row.result))).find(Boolean);
}

/**
 * The OpenAI Agents SDK for Node hides why a call failed, but records its input only once that has passed the schema.
 * That says something only in a trace that has other inputs.
 */
function markUnparsedInputs(tools: readonly ToolSpan[]): void {
  if (!tools.some(({ span }) => "input.value" in span.attributes)) return;
  for (const tool of tools) {
    const { statusMessage, attributes, dropped } = tool.span;
    const lacksInput = "output.value" in attributes && !("input.value" in attributes) && dropped === 0;
    if (lacksInput && statusMessage.startsWith('Error running tool (non-fatal): {"')) tool.outcome = "refused";
  }
}

function bareName(spanName: string): string {
  return spanName.replace(
    /^(execute_tool|(MCP send )?tools\/call|tool\.execute|tool_call|running tool:) |\.tool$/g,
    "",
  );
}
