import type { CaseToolCall, LedgerChange, Timeline, TurnRecord, WireRequest } from "../api/evidence.ts";
import type { Finding } from "../api/finding.ts";
import type { CaseResult } from "../api/report.ts";
import { formatDuration } from "../base/duration.ts";
import { asText } from "../base/json.ts";
import { clip } from "../base/text.ts";

/** One line of a timeline in text. */
export interface TimelineEntry {
  atMs: number;
  kind: "say" | "request" | "reply" | "tool" | "wire" | "ledger";
  text: string;
  bad: boolean;
}

/** The numbers of the findings that are about the call, or the request or record, at this moment. */
export function findingsAt(findings: readonly Finding[], ms: number): number[] {
  return findings.flatMap(({ atMs, callsAtMs = [atMs] }, index) => (callsAtMs.includes(ms) ? index + 1 : []));
}

/** The indices of at most `limit` items: those with the lowest `priority`, and then the nearest to either end. */
export function keptOf<T>(
  items: readonly T[],
  limit: number,
  priority: (item: T, fromEdge: number) => number,
): number[] {
  return items
    .map((item, index) => ({ index, weight: priority(item, Math.min(index, items.length - 1 - index)) }))
    .sort((a, b) => a.weight - b.weight)
    .slice(0, limit)
    .map(({ index }) => index)
    .sort((a, b) => a - b);
}

export function excerpt(value: unknown, length = 80): string {
  return clip(
    asText(value)
      .slice(0, length * 20)
      .replace(/\s+/g, " ")
      .trim(),
    length,
  );
}

/** A point on a case's time axis. */
export function seconds(ms: number): string {
  return `${(Math.round(ms / 10) / 100).toFixed(2)} s`;
}

export function callOutcome({ ok, outcome, error, startMs, endMs }: CaseToolCall): string {
  const took = formatDuration(endMs - startMs);
  if (outcome === "paused") return "paused for approval";
  return ok
    ? `ok in ${took}`
    : `${outcome === "refused" ? "refused" : "failed"} after ${took}${error ? `: ${excerpt(error, 200)}` : ""}`;
}

export function wireOutcome({ status, startMs, endMs, fault }: WireRequest): string {
  const took = endMs === undefined ? "" : ` after ${formatDuration(endMs - startMs)}`;
  return `${status ?? "no answer"}${took}${fault ? ` (fault: ${excerpt(fault)})` : ""}`;
}

export function wireFailed({ status }: WireRequest): boolean {
  return status === undefined || status >= 400;
}

function ofTurn({ say, request, reply, status, error, startMs, endMs }: TurnRecord): TimelineEntry[] {
  const quoted = (text: string | undefined): string | undefined =>
    text === undefined ? text : `"${excerpt(text, 100)}"`;
  const answer = error ? excerpt(error, 200) : (quoted(reply) ?? (status === undefined ? "" : `status ${status}`));
  return [
    { atMs: startMs, kind: request ? "request" : "say", text: request ?? quoted(say) ?? "", bad: false },
    { atMs: endMs, kind: "reply", text: answer, bad: error !== undefined },
  ];
}

function ofCall(call: CaseToolCall): TimelineEntry {
  const given = call.arguments === undefined ? "" : ` ${excerpt(call.arguments, 60)}`;
  return {
    atMs: call.startMs,
    kind: "tool",
    text: `${excerpt(call.name)}${given} → ${callOutcome(call)}`,
    bad: !call.ok && call.outcome !== "paused",
  };
}

function ofRequest(request: WireRequest): TimelineEntry {
  const { dependency, method, path, write, idempotencyKey, startMs } = request;
  const key = idempotencyKey === undefined ? " with no key" : ` with key ${excerpt(idempotencyKey, 40)}`;
  const text = `${dependency} ${method} ${excerpt(path, 60)}${write ? key : ""} → ${wireOutcome(request)}`;
  return { atMs: startMs, kind: "wire", text, bad: wireFailed(request) };
}

function ofRecord({ ledger, id, change, seenMs }: LedgerChange): TimelineEntry {
  return { atMs: seenMs, kind: "ledger", text: `${ledger}: ${excerpt(id, 60)} ${change}`, bad: false };
}

function entriesOf({ turns, toolCalls, wire, records }: Timeline): TimelineEntry[] {
  const all = [...turns.flatMap(ofTurn), ...toolCalls.map(ofCall), ...wire.map(ofRequest), ...records.map(ofRecord)];
  return all.sort((a, b) => a.atMs - b.atMs);
}

/** Where a line's text starts, after its time and its kind. */
export const textColumn = 18;

export interface TimelineLine {
  text: string;
  bad: boolean;
}

/** At most `limit` entries: what the findings are about, both ends, and before any others the failures and ledger records. */
export function timelineLines(
  { timeline, findings }: Pick<CaseResult, "timeline" | "findings">,
  limit = 16,
): TimelineLine[] {
  const entries = entriesOf(timeline);
  const kept = keptOf(entries, limit, ({ atMs, bad, kind }, fromEdge) => {
    if (kind === "tool" && findingsAt(findings, atMs).length > 0) return -3;
    return fromEdge < 2 ? -2 : bad || kind === "ledger" ? -1 : fromEdge;
  });
  return kept.flatMap((index, place) => {
    const { atMs, kind, text, bad } = entries[index] as TimelineEntry;
    const line = { text: `${seconds(atMs).padStart(8)}  ${kind.padEnd(7)} ${text}`.trimEnd(), bad };
    const skipped = index - (kept[place - 1] ?? -1) - 1;
    return skipped > 0 ? [{ text: `${"…".padStart(8)}  ${skipped} more`, bad: false }, line] : [line];
  });
}
