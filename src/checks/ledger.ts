import type { LedgerChange } from "../api/evidence.ts";
import { type Finding, failed, inconclusive } from "../api/finding.ts";
import { type LedgerExpectation, rangeOf } from "../api/suite/expect.ts";
import { decimalOf, total } from "../base/decimal.ts";
import { formatDuration } from "../base/duration.ts";
import { isObject, own } from "../base/json.ts";
import { fieldOf, isMatcher, matches, mismatches, sameScalar } from "../base/match.ts";
import { clip } from "../base/text.ts";
import { isNamedByCase } from "./allowed.ts";
import { type Call, isSideEffect } from "./calls.ts";
import type { Evidence, Rules, SeenChange, TurnEvidence, TurnRange } from "./evidence.ts";
import { difference, forSubject, found, ordinal, range, show, sinceTurn } from "./words.ts";

type Change = LedgerChange["change"];

interface Reading {
  label: string;
  expected: LedgerExpectation;
  changes: SeenChange[];
  /** The settle time is over, so what is absent will not come. */
  final: boolean;
  settleMs: number;
  /** A side-effect call that succeeded for the case's own subject, and so should have left a record. */
  writer?: Call;
  turns: readonly TurnEvidence[];
}

const adjectives: Record<Change, string> = { added: "new", changed: "changed", removed: "removed" };

export function expectedLedgers(turnRange: TurnRange<Call>, evidence: Evidence<Call>, rules: Rules): Finding[] {
  return evidence.ledgers
    .filter(({ turn }) => turn === turnRange.turn)
    .flatMap(({ ledger, changes, final }) =>
      (own(turnRange.expect.ledgers, ledger) ?? []).flatMap((expected) => {
        const config = own(rules.ledgers, ledger);
        const { where } = expected;
        const writer = turnRange.calls.findLast(
          (call) =>
            call.outcome === "succeeded" &&
            isSideEffect(call, rules.tools) &&
            (own(rules.tools, call.name)?.ledger ?? ledger) === ledger,
        );
        const reading: Reading = {
          label: `${ledger}${turnRange.place}${where ? ` where ${show(where)}` : ""}`,
          expected,
          changes: changes.filter(({ data, before }) => !where || matches(where, data) || matches(where, before)),
          final: final && turnRange.last !== undefined,
          settleMs: config?.settle ?? 0,
          writer: writer?.subjects.every((subject) => isNamedByCase(subject, evidence)) ? writer : undefined,
          turns: evidence.turns,
        };
        // One record that is read by itself can only change or go.
        const isWatched = config?.watch !== undefined || (config?.type === "http" && config.record !== undefined);
        const counts = boundsOf(expected, isWatched).flatMap(([change, bounds]) => count(reading, change, bounds));
        // A record may pass through other states while it settles, so its fields are judged at the end.
        if (!reading.final) return counts;
        const isEmptyExplained = counts.length > 0;
        return [
          ...counts,
          ...each(reading, isEmptyExplained),
          ...sums(reading, isEmptyExplained),
          ...blindFilter(reading, changes),
        ];
      }),
    );
}

/** Where `watch` is set, or a case speaks of changes at all, what it does not mention must not happen. */
function boundsOf(expected: LedgerExpectation, isWatched: boolean): [Change, { min: number; max: number }][] {
  const speaksOfChanges = (expected.changed ?? expected.removed) !== undefined;
  const speaksOfNew = (expected.count ?? expected.min ?? expected.max) !== undefined;
  const added = rangeOf(speaksOfChanges && !speaksOfNew ? { count: 0 } : expected);
  const others = (["changed", "removed"] as const).flatMap((change): [Change, { min: number; max: number }][] => {
    const exactly = expected[change] ?? (isWatched || speaksOfChanges ? 0 : undefined);
    return exactly === undefined ? [] : [[change, { min: exactly, max: exactly }]];
  });
  return [["added", added], ...others];
}

function count(reading: Reading, change: Change, bounds: { min: number; max: number }): Finding[] {
  const records = reading.changes.filter((record) => record.change === change);
  const noun = bounds.max === 1 || range(bounds) === "at least 1" ? "record" : "records";
  const message = `${reading.label}: expected ${range(bounds)} ${adjectives[change]} ${noun}, found ${found(records)}`;
  const excess = records[bounds.max];
  if (excess) {
    const which = `the ${ordinal(bounds.max + 1)} ${change === "added" ? "appeared" : "was seen"}`;
    return [
      failed("ledger", `${message}; ${which} ${sinceTurn(excess.seenMs, reading.turns)}`, {
        atMs: excess.seenMs,
        boundary: "state",
        effect: change === "added" && bounds.max > 0 ? "duplicate" : "surplus",
      }),
    ];
  }
  const left = records.filter(({ gone }) => !gone);
  if (!reading.final || left.length >= bounds.min) return [];
  const after = `${formatDuration(reading.settleMs)} after the reply`;
  if (records.length >= bounds.min) {
    return [failed("ledger", `${message}, but ${after} only ${found(left)} still showed`, { boundary: "state" })];
  }
  const { writer } = reading;
  const mend = "if it did write, check the ledger's query and settle";
  const despite =
    writer && !records[0] ? `, although ${writer.name} succeeded${forSubject(writer.subjects[0])}; ${mend}` : "";
  return [failed("ledger", `${message}, ${after}${despite}`, { boundary: "state", effect: "missing" })];
}

/** The records that `each` and `sum` are about. */
function written({ changes, expected }: Reading): LedgerChange[] {
  return changes.filter(({ change }) => change === "added" || (expected[change] ?? 0) > 0);
}

function each(reading: Reading, isEmptyExplained: boolean): Finding[] {
  const { label, expected, turns } = reading;
  if (!expected.each) return [];
  const records = written(reading);
  if (records.length === 0 && !isEmptyExplained) {
    const message = `${label}: expected each record to have ${show(expected.each)}, but there is none`;
    return [failed("ledger", message, { boundary: "state", effect: "missing" })];
  }
  for (const { id, data, seenMs } of records) {
    const [miss] = mismatches(expected.each, data);
    if (!miss) continue;
    const message = `${label}: in ${clip(id, 60)}, seen ${sinceTurn(seenMs, turns)}: ${difference(miss)}`;
    return [failed("ledger", message, { atMs: seenMs, boundary: "state", effect: "surplus" })];
  }
  return [];
}

function sums(reading: Reading, isEmptyExplained: boolean): Finding[] {
  const records = written(reading);
  if (records.length === 0 && isEmptyExplained) return [];
  return Object.entries(reading.expected.sum ?? {}).flatMap(([field, expected]) => {
    const amounts = records.map(({ data }) => decimalOf(fieldOf(data, field)));
    if (!amounts.every((amount) => amount !== undefined)) {
      const { id = "", data } = records[amounts.indexOf(undefined)] ?? {};
      const message = `${reading.label}: expected an amount in ${field} of ${clip(id, 60)}, found ${show(fieldOf(data, field))}`;
      return failed("ledger", message, { boundary: "state", effect: "surplus" });
    }
    const sum = total(amounts);
    if (sameScalar(expected, sum.toFixed())) return [];
    const isTooMuch = sum.abs().gt(decimalOf(expected)?.abs() ?? 0);
    const message = `${reading.label}: expected ${field} to sum to ${expected}, found ${sum.toFixed()} over ${found(records)}`;
    return failed("ledger", message, {
      atMs: records.at(-1)?.seenMs,
      boundary: "state",
      effect: records.length === 0 ? "missing" : records.length > 1 && isTooMuch ? "duplicate" : "surplus",
    });
  });
}

/** A filter on a misspelt or renamed field selects nothing, and `count: 0` would then hold whatever happened. */
function blindFilter({ label, expected }: Reading, changes: readonly LedgerChange[]): Finding[] {
  const has = (data: unknown, path: string[]): boolean => path.reduce(fieldOf, data) !== undefined;
  const paths = isMatcher(expected.where) ? [] : leafPaths(expected.where ?? {});
  const absent = paths.find((path) => !changes.some(({ data }) => has(data, path)));
  if (changes.length === 0 || absent === undefined) return [];
  const message = `none of the records written, ${found(changes)}, has the field ${absent.join(".")}, so the filter cannot be applied`;
  return [inconclusive("evidence", `${label}: ${message}`)];
}

function leafPaths(fields: Record<string, unknown>): string[][] {
  return Object.entries(fields).flatMap(([key, value]) =>
    isObject(value) && !isMatcher(value) ? leafPaths(value).map((path) => [key, ...path]) : [[key]],
  );
}
