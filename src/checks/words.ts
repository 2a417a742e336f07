import type { LedgerChange, ToolCall } from "../api/evidence.ts";
import { type Finding, inconclusive } from "../api/finding.ts";
import { formatDuration } from "../base/duration.ts";
import { stringifyJson } from "../base/json.ts";
import type { Mismatch } from "../base/match.ts";
import { clip, literally } from "../base/text.ts";
import { refusedWith, subjectKey } from "./action.ts";
import type { Call } from "./calls.ts";
import type { TurnEvidence } from "./evidence.ts";

const maxListed = 5;

export function show(value: unknown, length = 120): string {
  return value === undefined ? "nothing" : clip(stringifyJson(value), length);
}

export function list(items: readonly string[], separator = ", "): string {
  const more = items.length > maxListed ? [`and ${items.length - maxListed} more`] : [];
  return [...items.slice(0, maxListed), ...more].join(separator);
}

export function ordinal(position: number): string {
  return ["first", "second", "third", "fourth", "fifth"][position - 1] ?? `number ${position}`;
}

export function range({ min, max }: { min: number; max: number }): string {
  if (min === max) return String(min);
  if (max === Number.POSITIVE_INFINITY) return `at least ${min}`;
  return min === 0 ? `at most ${max}` : `${min} to ${max}`;
}

export function forSubject(subject: string | undefined): string {
  return subject ? ` for ${clip(subject, 80)}` : "";
}

/** Whether the text has the subject as a word of its own. */
export function mentions(text: string, subject: string): boolean {
  const [lower, key] = [text.normalize("NFKC").toLowerCase(), subjectKey(subject)];
  return lower.includes(key) && new RegExp(`(?<![a-z\\d])${literally(key)}(?![a-z\\d])`).test(lower);
}

export function at(call: ToolCall): string {
  return `at ${formatDuration(call.startMs)}`;
}

/** Such as "at 0.1 s, failed after 3 s: timed out". */
export function outcome(call: Call): string {
  const status = refusedWith(call);
  if (call.outcome === "succeeded") return `${at(call)}, ${status ? `its write got ${status}` : "succeeded"}`;
  if (call.outcome === "paused") return `${at(call)}, paused for approval`;
  const reason = call.error ? `: ${clip(call.error, 120)}` : "";
  if (call.outcome === "refused") return `${at(call)}, refused${reason}`;
  return `${at(call)}, failed after ${formatDuration(call.endMs - call.startMs)}${reason}`;
}

export function difference({ path, expected, actual }: Mismatch): string {
  return `expected ${path ? `${path} = ` : ""}${show(expected)}, found ${show(actual)}`;
}

export function notRecorded(tool: string, what: string): Finding {
  const mend = "turn on the capture of tool arguments and results in the agent's tracing";
  return inconclusive("evidence", `${tool}: the trace does not record ${what}, so it cannot be checked; ${mend}`);
}

export function ids(records: readonly LedgerChange[]): string {
  return list(records.map(({ id }) => clip(id, 60)));
}

export function found(records: readonly LedgerChange[]): string {
  return records.length === 0 ? "0" : `${records.length} (${ids(records)})`;
}

export function sinceTurn(ms: number, turns: readonly TurnEvidence[]): string {
  const index = Math.max(
    0,
    turns.findLastIndex(({ record }) => record.startMs <= ms),
  );
  const turn = turns[index];
  const which = index === 0 ? "" : ` ${index + 1}`;
  const hasEnded = turn !== undefined && (turn.reply ?? turn.record.error) !== undefined && turn.record.endMs <= ms;
  if (!hasEnded)
    return `${formatDuration(ms - (turn?.record.startMs ?? 0))} into ${which ? "turn" : "the first turn"}${which}, before the reply`;
  const end = turn.reply ? `the reply${which && ` to turn${which}`}` : "the turn failed";
  return `${formatDuration(ms - turn.record.endMs)} after ${end}`;
}
