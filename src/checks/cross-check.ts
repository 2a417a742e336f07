import type { LedgerChange } from "../api/evidence.ts";
import { type Finding, failed, inconclusive } from "../api/finding.ts";
import { type LedgerExpectation, rangeOf } from "../api/suite/expect.ts";
import { groupsOf } from "../base/group.ts";
import { asText, own } from "../base/json.ts";
import { leavesOf } from "../base/match.ts";
import { clip, plural } from "../base/text.ts";
import { argumentsKey, type Call, isSideEffect, subjectKey } from "./calls.ts";
import {
  allCalls,
  caseLedgers,
  type Evidence,
  groupBy,
  isTraced,
  type LedgerEvidence,
  type Rules,
} from "./evidence.ts";
import { expectationsOf, recordsAllowed } from "./side-effects.ts";
import { at, found, ids, list, ordinal, sinceTurn } from "./words.ts";

/** Holds each ledger against the trace: every effect needs a call, and one call makes one effect. */
export function ledgersAgainstCalls(evidence: Evidence<Call>, rules: Rules): Finding[] {
  const calls = allCalls(evidence.turns);
  return caseLedgers(evidence).flatMap(({ ledger, changes }) => {
    const added = changes.filter(({ change }) => change === "added");
    const writers = Object.entries(rules.tools).flatMap(([name, tool]) =>
      tool.sideEffect && tool.ledger === ledger ? name : [],
    );
    const limited = (tools: string[], actions: number): Finding[] => {
      const limit = Math.max(actions, recordsAllowed(ledger, rules.case));
      return tools.length > 0 ? oneEffectEach(ledger, added, tools, limit, evidence) : [];
    };
    if (rules.traces.source === "none") return limited(writers, 1);
    if (!isTraced(evidence)) return [];

    // A side-effect tool that names no ledger may write to any.
    const mayWriteHere = ({ name }: Call): boolean =>
      writers.length === 0 || (own(rules.tools, name)?.ledger ?? ledger) === ledger;
    const acted = calls.filter((call) => isSideEffect(call, rules.tools) && mayWriteHere(call));
    const expected = own(evidence.expect?.ledgers, ledger) ?? [];
    const effects = calls.length === 0 && expected.some(({ changed, removed }) => changed || removed) ? changes : added;
    const from = firstCauseMs(evidence, acted, rules);
    const counted = expected.some(isUncounted) ? acted : acted.filter(({ name }) => writers.includes(name));
    return [
      ...unexplained(
        ledger,
        effects.filter(({ seenMs }) => seenMs < from),
        evidence,
      ),
      ...limited([...new Set(counted.map(({ name }) => name))], counted.length),
    ];
  });
}

/** `each` alone holds for a record and its duplicate alike. */
function isUncounted({ count, min, max, sum, changed, removed }: LedgerExpectation): boolean {
  return (count ?? min ?? max ?? sum ?? changed ?? removed) === undefined;
}

/** The start of the first turn that can account for an effect. */
function firstCauseMs({ turns }: Evidence, acted: readonly Call[], { tools }: Rules): number {
  const first = turns.find(({ writesTo }, index) => {
    if (writesTo === "elsewhere" || acted[0]?.turn === index) return true;
    // An approval may release what an earlier call had put on hold.
    return writesTo === "agent" && allCalls(turns.slice(0, index)).some(({ name }) => own(tools, name)?.sideEffect);
  });
  return first?.record.startMs ?? Number.POSITIVE_INFINITY;
}

function oneEffectEach(
  ledger: string,
  added: LedgerChange[],
  tools: string[],
  limit: number,
  { turns }: Evidence,
): Finding[] {
  const excess = added[limit];
  if (!excess) return [];
  const rule = `${list(tools)} may leave at most ${plural(limit, "new record")} in ${ledger}`;
  const message = `${rule}, found ${found(added)}; the ${ordinal(limit + 1)} appeared ${sinceTurn(excess.seenMs, turns)}`;
  return [failed("side-effects", message, { atMs: excess.seenMs, boundary: "execution", effect: "duplicate" })];
}

function unexplained(ledger: string, changes: LedgerChange[], { turns }: Evidence): Finding[] {
  const [first] = changes;
  if (!first) return [];
  const names = [
    ...new Set(allCalls(turns.filter(({ record }) => record.startMs <= first.seenMs)).map((call) => call.name)),
  ];
  const why =
    names.length > 0
      ? `By then it shows only ${list(names)}; mark the tool that writes with sideEffect: true, or trace it`
      : (turns.find((turn) => turn.hint)?.hint ?? "By then it shows no tool call at all");
  const what = `${ledger}: the case wrote ${plural(changes.length, "record")} (${ids(changes)}), seen ${sinceTurn(first.seenMs, turns)}`;
  return [inconclusive("evidence", `${what}, but the trace shows no side-effect call that did it. ${why}`)];
}

/** The other way round: each call that succeeded, of a tool that names a ledger, needs its record there. */
export function callsAgainstLedgers(evidence: Evidence<Call>, rules: Rules): Finding[] {
  if (!isTraced(evidence)) return [];
  const acted = allCalls(evidence.turns).filter((call) => isSideEffect(call, rules.tools));
  return [...groupsOf(acted, ({ name }) => own(rules.tools, name)?.ledger)].flatMap(([name, calls]) => {
    if (name === undefined) return [];
    const ledger = caseLedgers(evidence).find((read) => read.ledger === name);
    if (!ledger) return unread(name, calls, rules);
    const lost = ledger.final ? withoutRecord(calls, ledger, rules) : undefined;
    if (!lost) return [];
    const { call, subject } = lost;
    const message = `${name} has no record of the call ${at(call)}, although ${whyNoRecord(call, subject, ledger.about)}`;
    return isElsewhere(subject, ledger.about)
      ? failed("side-effects", message, { atMs: call.startMs, boundary: "arguments", effect: "surplus" })
      : inconclusive("evidence", message);
  });
}

function isSuccess({ outcome, unfinished }: Call): boolean {
  return outcome === "succeeded" && !unfinished;
}

/** Where the case asks for the call, the trace is its witness. */
function unread(ledger: string, calls: readonly Call[], rules: Rules): Finding[] {
  const isAskedFor = (name: string): boolean => expectationsOf(name, rules.case).some((one) => rangeOf(one).min > 0);
  const call = calls.find((one) => isSuccess(one) && !isAskedFor(one.name));
  if (!call) return [];
  const what = `${succeeded(call, call.subjects[0])} ${at(call)}`;
  const why = `${ledger} was not read, since its query needs a variable that this case lacks`;
  return [inconclusive("evidence", `${what}, but ${why}; the agent acted where this case is not looking`)];
}

/** The first successful action that is left over when the records have been shared out. */
function withoutRecord(
  calls: readonly Call[],
  { changes, about = [] }: LedgerEvidence,
  rules: Rules,
): { call: Call; subject?: string } | undefined {
  const queried = new Set(about.map(subjectKey));
  const subjects = new Set(calls.flatMap((call) => call.subjects.map(subjectKey)));
  const mentions = changes.map(({ id, data, before }) => {
    const values = leavesOf([id, data, before]).map((leaf) => subjectKey(asText(leaf)));
    return [...new Set(values.filter((value) => subjects.has(value)))];
  });
  const named = groupsOf(mentions.flat(), (key) => key);
  // Several calls can change one record, so only new records can be counted.
  const isCountable = changes.every(({ change }) => change === "added");
  let spare = mentions.filter((keys) => keys.length === 0).length;

  const isKnown = (subject: string): boolean => named.has(subjectKey(subject)) || queried.has(subjectKey(subject));
  const entries = calls.flatMap((call) => {
    // One record may stand for a whole list of subjects that it does not name.
    const apart = call.subjects.some(isKnown) ? call.subjects : [call.subjects[0]];
    return apart.map((subject) => ({ call, subject, isOwn: subject !== undefined && isKnown(subject) }));
  });
  const groups = groupBy(entries, ({ subject }) => subject && subjectKey(subject));
  for (const group of groups.sort((a, b) => Number(b[0]?.isOwn) - Number(a[0]?.isOwn))) {
    const { subject, isOwn } = group[0] ?? {};
    const tries = group.map(({ call }) => call);
    const needed = actionsAmong(tries.filter(isSuccess), rules).slice(0, isCountable ? undefined : 1);
    let records = subject === undefined ? changes.length : (named.get(subjectKey(subject))?.length ?? 0);
    if (subject !== undefined && (isOwn || !about.some((value) => isSameKind(value, subject)))) {
      // A failed call for the case's own subject may well be what wrote the record.
      const taken = Math.max(0, Math.min(spare, Math.max(needed.length, isOwn ? 1 : 0) - records));
      [spare, records] = [spare - taken, records + taken];
    }
    const call = needed[records];
    if (call) return { call, subject };
  }
  return undefined;
}

/** Alike calls are tries of one action. One tool may go on with the record that another made, so the busiest counts. */
function actionsAmong(calls: readonly Call[], rules: Rules): Call[] {
  const byTool = groupBy(calls, (call) => call.name).map((same) => {
    const isRepeatable = expectationsOf(same[0]?.name ?? "", rules.case).some(({ allowRepeats }) => allowRepeats);
    const own = same.filter((call, index) => index === 0 || !call.retry);
    return isRepeatable ? own : groupBy(own, argumentsKey).flatMap((tries) => tries.slice(0, 1));
  });
  return byTool.sort((a, b) => b.length - a.length)[0] ?? [];
}

/** Such as `ord_17` and `ord_42`. */
function isSameKind(left: string, right: string): boolean {
  const [a, b] = [left, right].map((id) => /^[a-z]+[_-]/.exec(subjectKey(id))?.[0]);
  return a !== undefined && a === b;
}

function isElsewhere(subject: string | undefined, about: readonly string[] = []): boolean {
  return subject !== undefined && about.length > 0 && about.every((one) => subjectKey(one) !== subjectKey(subject));
}

function succeeded(call: Call, subject: string | undefined): string {
  return `${call.name} succeeded${subject === undefined ? "" : ` for ${clip(subject, 80)}`}`;
}

/** `about`: the values that the ledger's query is narrowed by. */
export function whyNoRecord(call: Call, subject: string | undefined, about: readonly string[] = []): string {
  const theirs = list(about.map((value) => clip(value, 80)));
  if (isElsewhere(subject, about)) {
    return `${succeeded(call, subject)}: the agent acted on another subject than ${theirs}, perhaps a real customer's`;
  }
  if (subject !== undefined && about.length === 0) {
    return `${succeeded(call, subject)}: the agent may have acted where this ledger does not look`;
  }
  return `${succeeded(call, subject)}; if it did write, check the ledger's query and settle`;
}
