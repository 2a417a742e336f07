import type { TracesConfig } from "../../../api/suite/traces.ts";
import { asText } from "../../../base/json.ts";
import { clip } from "../../../base/text.ts";
import { first, firstText, type Span } from "../span.ts";
import { type Dialect, dialects, isNoCall, type Source } from "./table.ts";
import { recorded, unwrapArguments, unwrapResult } from "./values.ts";

export type ToolSpansConfig = TracesConfig["toolSpans"];

/** One span's account of a call. A call may have several, one inside another. */
export interface ToolSpan {
  span: Span;
  dialect: string;
  name: string;
  /** The tool's name was not recorded, so `name` is only the span's. */
  unnamed: boolean;
  arguments?: unknown;
  result?: unknown;
  /** Set when the call failed. */
  error?: string;
}

/** The built-in dialects, after the suite's own. */
export function dialectsWith(custom: ToolSpansConfig): readonly Dialect[] {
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

/** What stands where a tool's name should: the name of the operation, or of a LangChain class. */
const noName =
  /^(execute_tool|tools\/call|tool\.execute|running tool|ai\.toolCall( .*)?|(Dynamic)?(Structured)?Tool|__REDACTED__)$/;

export function readToolSpan(span: Span, table: readonly Dialect[]): ToolSpan | undefined {
  const rows = table.filter((row) => row.marks(span));
  if (!rows[0] || isNoCall(span)) return undefined;
  const valueIn = (source: Source): unknown =>
    typeof source === "function" ? source(span) : recorded(first(span.attributes, ...source));
  const pick = (part: "arguments" | "result"): unknown =>
    rows.map((row) => valueIn(row[part])).find((value) => value !== undefined);
  const { result, failed, name: signed } = unwrapResult(pick("result"));
  const marked = failed || rows.some((row) => row.failed?.(span, result)) || failedByConvention(span, result);
  const given = firstText(span.attributes, ...rows.flatMap((row) => row.name));
  // A home-made tracer that keeps the name in an attribute does not keep it in the span's name too.
  const fallback = rows[0].id === "toolSpans" && rows[0].name.length > 0 ? undefined : bareName(span.name);
  const name = [given, fallback, signed].find((candidate) => candidate && !noName.test(candidate));
  return {
    span,
    dialect: rows[0].id,
    name: name ?? span.name,
    unnamed: name === undefined,
    arguments: unwrapArguments(pick("arguments")),
    result,
    error: marked ? describeError(span, result) : undefined,
  };
}

function bareName(spanName: string): string {
  return spanName.replace(/^(execute_tool|tools\/call|tool\.execute|running tool:) |\.tool$/g, "");
}

function failedByConvention(span: Span, result: unknown): boolean {
  if (span.status === "error" || first(span.attributes, "error.type") !== undefined) return true;
  if (String(first(span.attributes, "error")) === "true") return true;
  // A tool may record an exception and recover, but then it has a result or says that it is well.
  return span.status === "unset" && result === undefined && span.events.some(({ name }) => name === "exception");
}

function describeError({ statusMessage, events, attributes }: Span, result: unknown): string {
  const exception = events.findLast(({ name }) => name === "exception")?.attributes ?? {};
  const told =
    statusMessage ||
    (firstText(exception, "exception.message", "exception.type") ??
      firstText(attributes, "error.message", "langfuse.observation.status_message") ??
      (result === undefined ? firstText(attributes, "error.type") : asText(result)));
  return clip(told?.split(/\n\s*\n|\n\s+at |Traceback \(most/)[0]?.trim() || "its span is marked as failed", 500);
}
