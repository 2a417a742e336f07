import { isToolSpan } from "../adapters/traces/dialects/tool-span.ts";
import { type FileReader, readFiles, type TraceFile } from "../adapters/traces/formats/files.ts";
import { userMessages } from "../adapters/traces/messages.ts";
import { readSpans } from "../adapters/traces/reading.ts";
import { slimSpan } from "../adapters/traces/slim.ts";
import { callerOf, type Span, topSpans } from "../adapters/traces/span.ts";
import { userOf } from "../adapters/traces/user.ts";
import { shallowJson } from "../adapters/wire/message.ts";
import type { ToolCall } from "../api/evidence.ts";
import type { Suite } from "../api/suite/suite.ts";
import { asText, mapLeaves } from "../base/json.ts";
import { actionOutcomeOf, type Ended, withOutcome } from "../checks/action.ts";
import { areDifferentUsers, conversationIdsOf } from "../live/identity.ts";
import { limits, scanLimits, sizeOf } from "../live/limits.ts";
import { type OpenTrace, OpenTraces } from "../live/open-traces.ts";

export interface CustomerCall extends Ended<Pick<ToolCall, "name" | "arguments" | "result" | "ok" | "error">> {
  /** The index of its turn. */
  turn: number;
  /** It was answered, and not with success. */
  isDeclined: boolean;
  hasWrite?: boolean;
  /** MCP's `readOnlyHint`, where a span records it. */
  isReadOnly?: boolean;
}

export interface Turn {
  /** Its trace id, and then its conversation's ids. */
  ids: string[];
  startMs: number;
  user: string | undefined;
  /** The turn's own message comes last. */
  said: string[];
  calls: CustomerCall[];
}

export interface Conversation {
  /** Of the first turn. */
  traceId: string;
  user: string | undefined;
  /** One for each turn; undefined where the words were not recorded. */
  said: (string | undefined)[];
  calls: CustomerCall[];
}

const maxWordBytes = 20_000;
const heldBytes = 48 * 2 ** 20;

export function customerCall(recorded: ToolCall, suite: Suite | undefined): CustomerCall {
  const call = withOutcome(recorded, suite?.tools ?? {});
  const { name, result, ok, error, outcome, writeStatuses, wroteToDatabase, sentMessage } = call;
  const isDeclined = outcome === "refused" || (outcome === "failed" && actionOutcomeOf(call) !== "unanswered");
  const hasWrite = !!(writeStatuses || wroteToDatabase || sentMessage);
  return { name, arguments: call.arguments, result, ok, error, outcome, turn: 0, isDeclined, hasWrite };
}

/** `spans` are those of one trace, in order of their start. */
export function turnOf(spans: readonly Span[], calls: readonly ToolCall[], said: string[], suite?: Suite): Turn {
  return {
    ids: [spans[0]?.traceId ?? "", ...conversationIdsOf(spans, suite?.live)],
    startMs: spans[0]?.startMs ?? 0,
    user: userOf(spans, suite?.live?.user),
    said,
    calls: calls
      .filter(({ outcome }) => outcome !== "paused")
      .map((call) => ({ ...customerCall(call, suite), isReadOnly: readOnlyHint(call, spans) })),
  };
}

/** No convention names an attribute for a tool's annotations, so any that speaks of them will do. */
function readOnlyHint({ spanIds = [] }: ToolCall, spans: readonly Span[]): boolean | undefined {
  for (const { attributes } of spans.filter(({ spanId }) => spanIds.includes(spanId))) {
    for (const key of Object.keys(attributes).filter((one) => /annotation|hint|metadata/i.test(one))) {
      const text = `${key}: ${asText(attributes[key])}`;
      const hint = /read_?only(?:_?hint)?\W{1,6}(true|false)/i.exec(text)?.[1];
      if (hint) return hint.toLowerCase() === "true";
      if (/destructive_?hint\W{1,6}true/i.test(text)) return false;
    }
  }
  return undefined;
}

/** The first turn brings the messages before it. A trace that adds no words, such as a queue's, joins the turn before. */
export function conversationOf(unordered: readonly Turn[]): Conversation {
  const turns = unordered.toSorted((a, b) => a.startMs - b.startMs);
  const said: Conversation["said"] = [];
  const calls = turns.flatMap((turn) => {
    if (said.length === 0) said.push(...turn.said.slice(0, -1));
    if (said.length === 0 || turn.said.length > 0) said.push(turn.said.at(-1));
    return turn.calls.map((call) => ({ ...call, turn: said.length - 1 }));
  });
  return { traceId: turns[0]?.ids[0] ?? "", user: turns.find(({ user }) => user)?.user, said, calls };
}

/** A message that is too long for a case is not worth reading to its end. */
function withShortInput(span: Span): Span {
  const attributes = { ...span.attributes };
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value !== "string" || value.length <= maxWordBytes || !/input|prompt|request/.test(key)) continue;
    const data = shallowJson(value);
    if (data !== value)
      attributes[key] = mapLeaves(data, (leaf) => (typeof leaf === "string" ? leaf.slice(0, maxWordBytes) : leaf));
  }
  return { ...span, attributes };
}

interface Held {
  user: string | undefined;
  turns: Turn[];
  bytes: number;
}

/** Hands over each conversation's turns, once it is the oldest of too many or the input has ended. */
export async function readConversations(
  files: readonly TraceFile[],
  suite: Suite | undefined,
  reader: Omit<FileReader, "onSpans"> & { onTurns(turns: Turn[]): void },
): Promise<void> {
  const options = { toolSpans: suite?.traces.toolSpans, tools: Object.keys(suite?.tools ?? {}) };
  const { match = {}, ...keys } = options.toolSpans ?? {};
  const named = [suite?.live?.conversation, suite?.live?.user, ...Object.values(keys), ...Object.keys(match)];
  const kept = named.filter((key) => typeof key === "string");
  const open = new OpenTraces();
  const words = new Map<string, { startMs: number; said: string[] }>();
  const [byId, held, none] = [new Map<string, Held>(), new Set<Held>(), new Set<string>()];
  let bytes = 0;

  /** A prompt is dropped on arrival, so its words are taken now, and only from a span that may be the outermost. */
  function hear(span: Span): void {
    const known = words.get(span.traceId);
    if ((known && known.startMs < span.startMs) || isToolSpan(span, options.toolSpans)) return;
    const said = userMessages([withShortInput(span)], none);
    const isInKnown = known?.said.at(-1) === said.at(-1) && said.length < (known?.said.length ?? 0);
    if (said.length === 0 || isInKnown) return;
    const short = [said, said.slice(-1)].find((some) => sizeOf(some) <= maxWordBytes) ?? [];
    words.set(span.traceId, { startMs: span.startMs, said: short });
  }

  function read(trace: OpenTrace): void {
    open.remove(trace);
    const spans = [...trace.spans.values()].sort((a, b) => a.startMs - b.startMs);
    const { toolCalls } = readSpans(spans, callerOf(topSpans(spans)), options);
    const turn = turnOf(spans, toolCalls, words.get(trace.id)?.said ?? [], suite);
    words.delete(trace.id);
    if (turn.calls.length + turn.said.length === 0 && turn.ids.length === 1) return;
    const isOurs = (one?: Held): boolean => !!one && !areDifferentUsers(one, turn) && one.turns.length < limits.turns;
    const one = turn.ids.map((id) => byId.get(id)).find(isOurs) ?? { user: undefined, turns: [], bytes: 0 };
    const size = sizeOf(turn);
    one.user ??= turn.user;
    one.turns.push(turn);
    one.bytes += size;
    bytes += size;
    for (const id of turn.ids) byId.set(id, one);
    held.delete(one);
    held.add(one);
  }

  function handOver(beyondBytes: number): void {
    for (const one of held) {
      if (bytes <= beyondBytes) return;
      held.delete(one);
      bytes -= one.bytes;
      for (const id of one.turns.flatMap(({ ids }) => ids)) if (byId.get(id) === one) byId.delete(id);
      reader.onTurns(one.turns);
    }
  }

  await readFiles(files, {
    ...reader,
    onSpans(spans): void {
      for (const span of spans) {
        hear(span);
        const full = open.add(slimSpan(span, kept), 0);
        if (full) read(full);
      }
      for (const trace of open.beyond(scanLimits.spanBytes)) read(trace);
      handOver(heldBytes);
    },
  });
  for (const trace of open.in("unread")) read(trace);
  handOver(0);
}
