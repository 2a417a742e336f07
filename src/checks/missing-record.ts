import { type Finding, failed, inconclusive } from "../api/finding.ts";
import { rangeOf } from "../api/suite/expect.ts";
import { groupBy, groupsOf } from "../base/group.ts";
import { own } from "../base/json.ts";
import { refusedWith, subjectKey } from "./action.ts";
import { expectationsOf, isNamedByCase, keysIn, recordsAllowed } from "./allowed.ts";
import { type Call, isSideEffect } from "./calls.ts";
import { allCalls, caseLedgers, type Evidence, isTraced, type Rules, unnamedLedgers } from "./evidence.ts";
import { declaredSubjects } from "./records.ts";
import { at, forSubject, list, outcome } from "./words.ts";

/** A call of a tool that names a ledger must not have acted where nobody looks. `isSaid`: a wrong count has its finding. */
export function callsWithoutRecords(evidence: Evidence<Call>, rules: Rules, isSaid: boolean): Finding[] {
  const ledgers = caseLedgers(evidence);
  if (!isTraced(evidence) || !ledgers.every(({ final }) => final)) return [];
  // A case may watch a second order through a ledger of its own, which no tool names.
  const aside = keysIn(unnamedLedgers(evidence, rules).map(({ about, changes }) => (changes.length > 0 ? about : [])));
  const acted = allCalls(evidence.turns).filter((call) => isSideEffect(call, rules.tools));
  return [...groupsOf(acted, ({ name }) => own(rules.tools, name)?.ledger)].flatMap(([ledger, all]) => {
    if (ledger === undefined) return [];
    const reading = ledgers.find((read) => read.ledger === ledger);
    const [changes, path] = [reading?.changes ?? [], own(rules.ledgers, ledger)?.subject];
    const queried = keysIn(reading?.about);
    const isAside = (key: string): boolean => aside.includes(key) && !queried.includes(key);
    const calls = all.filter(({ action }) => action.subjects.length === 0 || !action.subjects.every(isAside));
    const records = changes.map((one) => declaredSubjects(one, rules) ?? keysIn([one.id, one.data, one.before]));
    if (records.some((keys) => keys.length === 0))
      return inconclusive("evidence", `${ledger}: a record has nothing at ${path}, so no call can be matched to it`);
    const naming = groupsOf(
      records.flatMap((keys) => [...new Set(keys)]),
      (key) => key,
    );
    const actedOn = new Set(calls.flatMap(({ action }) => action.subjects));
    // A query for one call's subject would not show what a failed call did to another.
    const isUnseen = (call: Call, subject: string): boolean =>
      !isNamedByCase(subject, evidence) ||
      (!call.ok && queried.some((key) => actedOn.has(key)) && !queried.includes(subjectKey(subject)));
    for (const call of calls) {
      const subject = call.subjects.find((one) => !naming.has(subjectKey(one)) && isUnseen(call, one));
      if (subject !== undefined) return elsewhere(call, subject, ledger, reading !== undefined && path !== undefined);
    }
    // Where the ledger's query needs a variable that this case lacks, the trace is the only witness.
    if (!reading || isSaid) return [];

    const actions = needingRecords(calls, keysIn(changes.map(({ id }) => id)), ledger, rules);
    // Several calls can change one record, so only new records can be counted.
    const isShort = (needed: number, found: number): boolean =>
      found < (changes.every(({ change }) => change === "added") ? needed : Math.min(needed, 1));
    const unmatched = path === undefined ? records.filter((keys) => !keys.some((key) => actedOn.has(key))).length : 0;
    const bySubject = groupsOf(
      actions.flatMap(({ action }) => action.subjects),
      (key) => key,
    );
    const lacks = (key: string): boolean =>
      isShort(bySubject.get(key)?.length ?? 0, (naming.get(key)?.length ?? 0) + unmatched);
    if (!isShort(actions.length, changes.length) && ![...bySubject.keys()].some(lacks)) return [];
    const what = `${list(actions.map((call) => `${call.name}${forSubject(call.subjects[0])} ${at(call)}`))} succeeded`;
    const mend = actions.some(({ name }) => name !== actions[0]?.name)
      ? "if one goes on with another's record, declare that with `after`, or expect both tools and the ledger"
      : "if it did write, check the ledger's query and settle";
    return inconclusive("evidence", `${what}, but ${ledger} has no record of ${actions[1] ? "each" : "it"}; ${mend}`);
  });
}

/** It is certain only if the call succeeded, and the ledger's `subject` shows that no record is its own. */
function elsewhere(call: Call, subject: string, ledger: string, isExact: boolean): Finding {
  const what = `${call.name} ${call.ok ? "acted" : "may have acted"}${forSubject(subject)} (${outcome(call)})`;
  const message = `${what}, which no record in ${ledger} names, and which may be a real customer's`;
  const detail = { atMs: call.startMs, boundary: "arguments", effect: "surplus" } as const;
  if (isExact && call.action.outcome === "acted") return failed("side-effects", message, detail);
  const mend = call.ok ? "is the case's own, capture it in a fixture" : "error means no effect, say so in noEffectWhen";
  return inconclusive("evidence", `${message}; if that ${mend}`);
}

/** The calls that succeeded, but for tries of one action, and for a tool that goes on with another tool's record. */
function needingRecords(calls: readonly Call[], ids: readonly string[], ledger: string, rules: Rules): Call[] {
  const acted = calls.filter((call) => call.action.outcome === "acted" && refusedWith(call) === undefined);
  const isRepeatable = ({ name, retry }: Call): boolean =>
    !retry && expectationsOf(name, rules.case).some((one) => one.allowRepeats);
  const actions = groupBy(acted, (call) => (isRepeatable(call) ? call : `${call.name} ${call.action.digest}`)).map(
    ([first]) => first,
  );
  const isAskedFor = ({ name }: Call): boolean => expectationsOf(name, rules.case).some((one) => rangeOf(one).min > 0);
  const idsIn = (data: unknown): string[] => keysIn(data).filter((key) => ids.includes(key));
  const continues = (call: Call, earlier: Call): boolean =>
    idsIn(call.arguments).length > 0 ||
    idsIn(call.result).some((id) => idsIn(earlier.result).includes(id)) ||
    own(rules.tools, call.name)?.after?.includes(earlier.name) === true ||
    (isAskedFor(call) && isAskedFor(earlier) && recordsAllowed(ledger, rules.case) > 0);
  return actions.filter(
    (call, index) => !actions.slice(0, index).some((one) => one.name !== call.name && continues(call, one)),
  );
}
