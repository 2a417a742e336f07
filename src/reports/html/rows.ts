import type { CaseToolCall, LedgerChange, Timeline, TurnRecord, WireRequest } from "../../api/evidence.ts";
import { formatDuration } from "../../base/duration.ts";
import { asText } from "../../base/json.ts";
import { callOutcome, excerpt, wireFailed, wireOutcome } from "../timeline.ts";

/** One line of the chart: a bar, or without `endMs` a point. */
export interface Row {
  kind: "turn" | "reply" | "tool" | "wire" | "ledger";
  label: string;
  note: string;
  startMs: number;
  endMs?: number;
  bad?: boolean;
  /** A word that draws the eye, such as "retry". */
  tag?: string;
  details: Record<string, unknown>;
}

function quoted(text: string | undefined): string | undefined {
  return text === undefined ? undefined : `“${excerpt(text, 160)}”`;
}

function turnRows(turn: TurnRecord, index: number, turns: TurnRecord[]): Row[] {
  const { say, request, reply, status, error, startMs, endMs, traceId, conversation } = turn;
  const answer = quoted(reply) ?? (status === undefined ? "" : `status ${status}`);
  return [
    {
      kind: "turn",
      label: `Turn ${index + 1}`,
      note: request ?? quoted(say) ?? "",
      startMs,
      endMs,
      tag: conversation > (turns[index - 1]?.conversation ?? conversation) ? "new conversation" : undefined,
      details: { Said: say, Request: request, "Trace id": traceId },
    },
    {
      kind: "reply",
      label: error === undefined ? "Reply" : "Error",
      note: error === undefined ? answer : excerpt(error, 160),
      startMs: endMs,
      bad: error !== undefined,
      details: { Reply: reply, Status: status, Error: error },
    },
  ];
}

/** For each item, the last one before it that has the same key. */
function earlierAlike<T extends { startMs: number }>(items: T[], keyOf: (item: T) => string): [T, T | undefined][] {
  const last = new Map<string, T>();
  return items
    .toSorted((a, b) => a.startMs - b.startMs)
    .map((item) => {
      const key = keyOf(item);
      const before = last.get(key);
      last.set(key, item);
      return [item, before];
    });
}

function toolRow([call, before]: [CaseToolCall, CaseToolCall | undefined]): Row {
  const again = call.arguments === undefined || before?.turn !== call.turn ? undefined : "same call again";
  return {
    kind: "tool",
    label: excerpt(call.name, 200),
    note: callOutcome(call),
    startMs: call.startMs,
    endMs: call.endMs,
    bad: !call.ok && call.outcome !== "paused",
    tag: before?.outcome === "paused" ? "resumed" : before && !before.ok ? "retry" : again,
    details: { Arguments: call.arguments, Result: call.result, Error: call.error },
  };
}

function keyTag(request: WireRequest, before: WireRequest | undefined): string | undefined {
  if (!request.write || !before) return undefined;
  if (request.idempotencyKey === undefined) return "again, with no key";
  return request.idempotencyKey === before.idempotencyKey ? "again, same key" : "again, with a new key";
}

function wireRow([request, before]: [WireRequest, WireRequest | undefined]): Row {
  const { dependency, method, path, idempotencyKey, fault, startMs, endMs } = request;
  return {
    kind: "wire",
    label: `${method} ${excerpt(path)}`,
    note: `${dependency}: ${wireOutcome(request)}`,
    startMs,
    endMs,
    bad: wireFailed(request),
    tag: keyTag(request, before),
    details: { Request: `${method} ${path}`, "Idempotency key": idempotencyKey, Fault: fault },
  };
}

function ledgerRows(records: LedgerChange[], lastReplyMs: number): Row[] {
  const added = new Map<string, number>();
  return records
    .toSorted((a, b) => a.seenMs - b.seenMs)
    .map(({ ledger, id, change, seenMs, data }) => {
      if (change === "added") added.set(ledger, (added.get(ledger) ?? 0) + 1);
      const place = change === "added" ? (added.get(ledger) ?? 0) : 0;
      const late = seenMs > lastReplyMs ? `, seen ${formatDuration(seenMs - lastReplyMs)} after the reply` : "";
      return {
        kind: "ledger",
        label: ledger,
        note: `${excerpt(id, 60)} ${change}${late}`,
        startMs: seenMs,
        tag: place > 1 ? `record ${place}` : undefined,
        details: { Record: data ?? undefined },
      };
    });
}

export function rowsOf({ turns, toolCalls, wire, records }: Timeline): Row[] {
  return [
    ...turns.flatMap(turnRows),
    ...earlierAlike(toolCalls, (call) => `${call.name} ${asText(call.arguments)}`).map(toolRow),
    ...earlierAlike(wire, (request) => `${request.dependency} ${request.fingerprint}`).map(wireRow),
    ...ledgerRows(records, turns.at(-1)?.endMs ?? Number.POSITIVE_INFINITY),
  ].sort((a, b) => a.startMs - b.startMs);
}
