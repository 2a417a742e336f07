import { explainNoCalls } from "../adapters/traces/advice.ts";
import type { SavedTrace } from "../adapters/traces/formats/saved.ts";
import type { ToolCall, Usage } from "../api/evidence.ts";
import { formatDuration } from "../base/duration.ts";
import { stringifyJson } from "../base/json.ts";
import { clip, plural } from "../base/text.ts";
import { plain, plainJson } from "../reports/plain.ts";

function total(usage: readonly Usage[]): Omit<Usage, "model"> {
  const sum = (key: "inputTokens" | "outputTokens"): number => usage.reduce((count, entry) => count + entry[key], 0);
  return { inputTokens: sum("inputTokens"), outputTokens: sum("outputTokens") };
}

/** A call whose arguments were not recorded has no `arguments`. */
export function showJson(traces: readonly SavedTrace[]): string {
  const toolCalls = traces.flatMap((trace) =>
    trace.toolCalls.map((call) => ({ name: call.name, arguments: call.arguments, ok: call.ok })),
  );
  return plainJson({ toolCalls, usage: total(traces.flatMap(({ usage }) => usage)) });
}

export function showPretty(traces: readonly SavedTrace[]): string {
  return traces.map((trace) => `${linesOf(trace).map(plain).join("\n")}\n`).join("\n");
}

function linesOf({ traceId, spans, toolCalls, usage }: SavedTrace): string[] {
  const { inputTokens, outputTokens } = total(usage);
  const tokens = usage.length > 0 ? `${inputTokens} input and ${outputTokens} output tokens` : "no token counts";
  const calls = toolCalls.flatMap((call, index) => ["", ...callLines(call, index, spans[0]?.startMs ?? 0)]);
  return [
    `trace ${traceId}: ${plural(spans.length, "span")}, ${plural(toolCalls.length, "tool call")}, ${tokens}`,
    ...(calls.length > 0 ? calls : ["", explainNoCalls(spans)]),
  ];
}

function callLines(call: ToolCall, index: number, originMs: number): string[] {
  const value = (data: unknown): string => (data === undefined ? "not recorded" : clip(stringifyJson(data)));
  const timing = `at ${formatDuration(call.startMs - originMs)}, took ${formatDuration(call.endMs - call.startMs)}`;
  return [
    `${index + 1}. ${clip(call.name)}  ${call.ok ? "ok" : (call.outcome ?? "failed")}  (${timing})`,
    `   arguments  ${value(call.arguments)}`,
    call.error === undefined ? `   result     ${value(call.result)}` : `   error      ${clip(call.error)}`,
  ];
}
