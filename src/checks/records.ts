import { type Finding, failed, inconclusive } from "../api/finding.ts";
import { expectationsIn } from "../api/suite/case.ts";
import type { LedgerExpectation } from "../api/suite/expect.ts";
import { groupsOf } from "../base/group.ts";
import { own } from "../base/json.ts";
import { plural } from "../base/text.ts";
import { subjectKey, subjectsOf } from "./action.ts";
import { ledgersAllowed, recordsAllowed } from "./allowed.ts";
import { type Call, isSideEffect } from "./calls.ts";
import { allCalls, caseLedgers, type Evidence, isTraced, type Rules, type SeenChange } from "./evidence.ts";
import { forSubject, found, ids, list, ordinal, sinceTurn } from "./words.ts";

type Turns = Evidence["turns"];

/** Every record needs a call, and one call leaves one record. */
export function recordsWithoutCalls(evidence: Evidence<Call>, rules: Rules): Finding[] {
  const { turns } = evidence;
  const calls = allCalls(turns);
  return caseLedgers(evidence).flatMap(({ ledger, changes }) => {
    const added = changes.filter(({ change }) => change === "added");
    const writers = Object.entries(rules.tools).flatMap(([name, tool]) =>
      tool.sideEffect && tool.ledger === ledger ? { name, ...tool } : [],
    );
    const allowed = recordsAllowed(ledger, rules.case);
    if (rules.traces.source === "none") {
      const mayWrite = writers.some(({ incidental }) => incidental) || writesItself(turns);
      const isExpected = mayWrite || ledgersAllowed(expectationsIn(rules.case)).includes(ledger);
      return isExpected ? surplus(added, Math.max(1, allowed), writers, turns) : surplus(changes, 0, writers, turns);
    }
    if (!isTraced(evidence)) return [];

    // A side-effect tool that names no ledger may write to any.
    const mayWriteHere = ({ name }: Call): boolean =>
      writers.length === 0 || (own(rules.tools, name)?.ledger ?? ledger) === ledger;
    const acted = calls.filter((call) => isSideEffect(call, rules.tools) && mayWriteHere(call));
    const expected = own(evidence.expect?.ledgers, ledger) ?? [];
    const effects = calls.length === 0 && expected.some(({ changed, removed }) => changed || removed) ? changes : added;
    const from = firstCauseMs(evidence, acted, rules);
    const early = effects.filter(({ seenMs }) => seenMs < from);
    const counted = acted.filter(({ name }) => expected.some(isUncounted) || own(rules.tools, name)?.ledger === ledger);
    const findings = [
      ...unexplained(early, turns),
      ...surplus(added, Math.max(counted.length, allowed), counted, turns),
    ];
    return findings.length > 0 ? findings : bySubject(added, acted, turns, rules);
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

/** What a record is about, by its ledger's `subject`; undefined if that is not declared. */
export function declaredSubjects({ ledger, data, before }: SeenChange, { ledgers }: Rules): string[] | undefined {
  const path = own(ledgers, ledger)?.subject;
  return path === undefined ? undefined : subjectsOf({ arguments: data ?? before }, path).map(subjectKey);
}

function writesItself(turns: Turns): boolean {
  return turns.some(({ writesTo }) => writesTo === "elsewhere");
}

/** Where the ledger declares a subject and every call has one, each subject's records need calls for that subject. */
function bySubject(added: SeenChange[], acted: readonly Call[], turns: Turns, rules: Rules): Finding[] {
  if (acted.length === 0 || acted.some(({ subjects }) => subjects.length === 0) || writesItself(turns)) return [];
  const entries = added.flatMap((record) => declaredSubjects(record, rules)?.map((key) => ({ ...record, key })) ?? []);
  const others = new Set(acted.flatMap(({ action }) => action.subjects)).size - 1;
  return [...groupsOf(entries, ({ key }) => key)].flatMap(([key, records]) => {
    const calls = acted.filter(({ action }) => action.subjects.includes(key));
    if (calls.length === 0) return unexplained(records, turns, `No call was${forSubject(key)}`);
    const limit = Math.max(calls.length, recordsAllowed(records[0].ledger, rules.case) - others);
    return surplus(records, limit, calls, turns, key);
  });
}

function surplus(records: SeenChange[], limit: number, by: { name: string }[], turns: Turns, key?: string): Finding[] {
  const [excess, tools] = [records[limit], list([...new Set(by.map(({ name }) => name))])];
  if (!excess || !tools) return [];
  const { ledger, seenMs: atMs } = excess;
  const rule = `${tools} may leave at most ${plural(limit, "new record")}${forSubject(key)} in ${ledger}`;
  const message = `${rule}, found ${found(records)}; the ${ordinal(limit + 1)} appeared ${sinceTurn(atMs, turns)}`;
  if (limit > 0) return [failed("side-effects", message, { atMs, boundary: "execution", effect: "duplicate" })];
  const mend = `to allow it, expect a record in ${ledger}`;
  return [failed("side-effects", `${message}; ${mend}`, { atMs, boundary: "state", effect: "surplus" })];
}

function unexplained(records: SeenChange[], turns: Turns, why?: string): Finding[] {
  const [first] = records;
  if (!first) return [];
  const calls = allCalls(turns.filter(({ record }) => record.startMs <= first.seenMs));
  const shown = list([...new Set(calls.map((call) => call.name))]);
  const advice = shown
    ? `By then it shows only ${shown}; mark the tool that writes with sideEffect: true, or trace it`
    : (turns.find((turn) => turn.hint)?.hint ?? "By then it shows no tool call at all");
  const what = `${first.ledger}: the case wrote ${plural(records.length, "record")} (${ids(records)}), seen ${sinceTurn(first.seenMs, turns)}`;
  return [inconclusive("evidence", `${what}, but the trace shows no side-effect call that did it. ${why ?? advice}`)];
}
