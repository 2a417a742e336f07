import { type Finding, failed, inconclusive } from "../api/finding.ts";
import { rangeOf } from "../api/suite/expect.ts";
import { groupsOf } from "../base/group.ts";
import { asText, own } from "../base/json.ts";
import { leavesOf } from "../base/match.ts";
import { clip } from "../base/text.ts";
import { argumentsKey, type Call, isSideEffect, mentions, subjectKey } from "./calls.ts";
import {
  allCalls,
  caseLedgers,
  type Evidence,
  groupBy,
  isTraced,
  type LedgerEvidence,
  type Rules,
  type SeenChange,
} from "./evidence.ts";
import { unnamedLedgers } from "./resolve.ts";
import { expectationsOf } from "./side-effects.ts";
import { at, list } from "./words.ts";

/** What a ledger's query is narrowed by, and what the case said. Together they tell the case's own subjects from others. */
interface Outlook {
  about: readonly string[];
  said: string;
}

export function outlookOf({ about = [] }: Pick<LedgerEvidence, "about">, { turns }: Evidence): Outlook {
  return { about, said: turns.map(({ record }) => record.say ?? record.request).join("\n") };
}

/** Holds the trace against the ledgers: each call that succeeded, of a tool that names a ledger, needs its record. */
export function callsAgainstLedgers(evidence: Evidence<Call>, rules: Rules): Finding[] {
  const ledgers = caseLedgers(evidence);
  if (!isTraced(evidence) || !ledgers.every(({ final }) => final)) return [];
  // A case may watch a second order through a ledger of its own, which no tool names.
  const seenAside = new Set(
    unnamedLedgers(evidence, rules).flatMap(({ about = [], changes }) =>
      changes.length > 0 ? about.map(subjectKey) : [],
    ),
  );
  const acted = allCalls(evidence.turns).filter((call) => isSideEffect(call, rules.tools));
  return [...groupsOf(acted, ({ name }) => own(rules.tools, name)?.ledger)].flatMap(([name, all]) => {
    if (name === undefined) return [];
    const ledger = ledgers.find((read) => read.ledger === name);
    const outlook = outlookOf(ledger ?? {}, evidence);
    const queried = outlook.about.map(subjectKey);
    const isAside = (subject: string): boolean =>
      seenAside.has(subjectKey(subject)) && !queried.includes(subjectKey(subject));
    const calls = all.filter(({ subjects }) => subjects.length === 0 || !subjects.every(isAside));
    if (!ledger) return unread(name, calls, rules);
    const lost = withoutRecord(calls, ledger.changes, outlook, rules);
    if (!lost) return [];
    const { call, subject } = lost;
    const message = `${name} has no record of the call ${at(call)}, although ${whyNoRecord(call, subject, outlook)}`;
    return subject !== undefined && outlook.about.length > 0 && !isOwn(subject, outlook)
      ? failed("side-effects", message, { atMs: call.startMs, boundary: "arguments", effect: "surplus" })
      : inconclusive("evidence", message);
  });
}

function isSuccess({ outcome, unfinished }: Call): boolean {
  return outcome === "succeeded" && !unfinished;
}

function valuesIn({ id, data, before }: SeenChange): string[] {
  return leavesOf([id, data, before]).map((leaf) => subjectKey(asText(leaf)));
}

/** Whether the query is for another thing of the subject's kind, as `ord_17` is to `ord_42`. */
function hasSibling(subject: string, { about }: Outlook): boolean {
  const kindOf = (id: string): string | undefined => /^([a-z]+[_-])+(?=[a-z\d]+$)/.exec(id)?.[0];
  const [key, keys] = [subjectKey(subject), about.map(subjectKey)];
  return !keys.includes(key) && !!kindOf(key) && keys.some((other) => kindOf(other) === kindOf(key));
}

function isOwn(subject: string, outlook: Outlook): boolean {
  const isQueried = outlook.about.some((value) => subjectKey(value) === subjectKey(subject));
  return isQueried || (mentions(outlook.said, subject) && !hasSibling(subject, outlook));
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

/**
 * The first successful action that is left over when the records have been shared out. A record goes to the subjects
 * that it names. Those that name none go first to the case's own subjects, and then to any that may be another id of them.
 */
function withoutRecord(
  calls: readonly Call[],
  changes: readonly SeenChange[],
  outlook: Outlook,
  rules: Rules,
): { call: Call; subject?: string } | undefined {
  const subjects = new Set(calls.flatMap((call) => call.subjects.map(subjectKey)));
  const namedBy = changes.map((change) => [...new Set(valuesIn(change).filter((value) => subjects.has(value)))]);
  const named = groupsOf(namedBy.flat(), (key) => key);
  let unnamed = namedBy.filter((keys) => keys.length === 0).length;
  // Several calls can change one record, so only new records can be counted.
  const isCountable = changes.every(({ change }) => change === "added");

  // Records that name `ord_17` would name `ord_of_another` too, if they were its own. A test account's mark says less.
  const values = new Set(changes.flatMap(valuesIn));
  const prefixes = outlook.about
    .map(subjectKey)
    .flatMap((key) => (values.has(key) && /^(?!test|smoke)[a-z]+_/.exec(key)?.[0]) || []);
  const mayBeAlias = (subject: string): boolean =>
    mentions(outlook.said, subject) ||
    !(hasSibling(subject, outlook) || prefixes.some((prefix) => subjectKey(subject).startsWith(prefix)));
  const isKnown = (subject: string): boolean => named.has(subjectKey(subject)) || isOwn(subject, outlook);
  const entries = calls.flatMap((call) => {
    // One record may stand for a whole list of subjects, if it names none of them.
    const isItemised = call.subjects.some((subject) => named.has(subjectKey(subject)) || hasSibling(subject, outlook));
    return (isItemised ? call.subjects : [call.subjects[0]]).map((subject) => ({ call, subject }));
  });
  const groups = groupBy(entries, ({ subject }) => subject && subjectKey(subject)).map((group) => {
    const subject = group[0]?.subject;
    return { subject, tries: group.map(({ call }) => call), comesFirst: subject !== undefined && isKnown(subject) };
  });
  for (const { subject, tries, comesFirst } of groups.sort((a, b) => Number(b.comesFirst) - Number(a.comesFirst))) {
    const needed = actionsAmong(tries.filter(isSuccess), rules).slice(0, isCountable ? undefined : 1);
    let records = subject === undefined ? changes.length : (named.get(subjectKey(subject))?.length ?? 0);
    if (subject !== undefined && (comesFirst || mayBeAlias(subject))) {
      // A failed call for the case's own subject may well be what wrote a record, so it is given one too.
      const taken = Math.max(0, Math.min(unnamed, Math.max(needed.length, Number(comesFirst)) - records));
      [unnamed, records] = [unnamed - taken, records + taken];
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
    const firsts = same.filter((call, index) => index === 0 || !call.retry);
    return isRepeatable ? firsts : groupBy(firsts, argumentsKey).flatMap((tries) => tries.slice(0, 1));
  });
  return byTool.sort((a, b) => b.length - a.length)[0] ?? [];
}

function succeeded(call: Call, subject: string | undefined): string {
  return `${call.name} succeeded${subject === undefined ? "" : ` for ${clip(subject, 80)}`}`;
}

export function whyNoRecord(call: Call, subject: string | undefined, outlook: Outlook): string {
  const what = succeeded(call, subject);
  if (subject === undefined || isOwn(subject, outlook))
    return `${what}; if it did write, check the ledger's query and settle`;
  const theirs = list(outlook.about.map((value) => clip(value, 80))) || "the case names";
  return `${what}: the agent acted on another subject than ${theirs}, perhaps a real customer's`;
}
