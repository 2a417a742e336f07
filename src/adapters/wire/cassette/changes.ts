import type { LedgerRecord } from "../../../api/evidence.ts";
import { stringifyJson } from "../../../base/json.ts";
import { watchedPart } from "../../../base/match.ts";
import { literally } from "../../../base/text.ts";
import { textOf } from "../fields.ts";
import { type Change, type Exchange, wasAccepted } from "./format.ts";

function differences(
  first: readonly LedgerRecord[],
  last: readonly LedgerRecord[],
  watch?: readonly string[],
): Omit<Change, "causes">[] {
  const watched = (data: unknown): string => stringifyJson(watchedPart(data, watch));
  const unseen = new Map<string, unknown[]>();
  for (const { id, data } of first) unseen.set(id, [...(unseen.get(id) ?? []), data]);
  const present = last.flatMap(({ id, data: after }) => {
    const before = unseen.get(id)?.shift();
    return before !== undefined && watched(before) === watched(after) ? [] : [{ id, before, after }];
  });
  return [...present, ...[...unseen].flatMap(([id, gone]) => gone.map((before) => ({ id, before })))];
}

function mentions({ request, reply }: Exchange, id: string): boolean {
  const text = [textOf(request), reply?.text, ...(reply?.headers.flat() ?? [])].join("\n");
  // A short number turns up everywhere, so it counts only as a path's part or as the value of an id.
  const start = /^\d{1,5}$/.test(id) ? '(/|id"\\s*:\\s*"?)' : "(?<![\\w-])";
  return new RegExp(`${start}${literally(id)}(?![\\w-])`, "i").test(`${request.url}\n${text}`);
}

/** How a ledger changed during a take, and which writes did it. */
export function changesOf(
  first: readonly LedgerRecord[],
  last: readonly LedgerRecord[],
  exchanges: readonly Exchange[],
  watch?: readonly string[],
): Change[] {
  const writes = [...exchanges.entries()].filter(([, exchange]) => wasAccepted(exchange));
  const changes = differences(first, last, watch).map((change) => {
    const naming = writes.filter(([, exchange]) => mentions(exchange, change.id));
    // A retry under the same key is told of its first try's record. It is a cause only if that try was told of another.
    const causes = naming.filter(([, { retryOf }]) => !naming.some(([index]) => index === retryOf));
    return { ...change, causes: causes.map(([index]) => index) };
  });
  const unexplained = changes.filter(({ causes }) => causes.length === 0);
  const firstTries = writes.filter(([, { retryOf }]) => retryOf === undefined).map(([index]) => index);
  const oneEach = unexplained.length === firstTries.length && unexplained.every(({ before }) => before === undefined);
  for (const [index, change] of unexplained.entries()) {
    change.causes = oneEach ? firstTries.slice(index, index + 1) : firstTries;
  }
  return changes;
}
