import { type Finding, type FindingDetail, failed, inconclusive } from "../api/finding.ts";
import { groupBy, groupsOf } from "../base/group.ts";
import { own } from "../base/json.ts";
import { subjectKey } from "./action.ts";
import { callsAllowed, expectationsOf, recordsAllowed, showsRepeats, turnsExpecting } from "./allowed.ts";
import { type Call, isSeparateAction, isSideEffect, mayHaveActed } from "./calls.ts";
import { allCalls, conversationsOf, countEffects, type Evidence, isTraced, ledgersOf, type Rules } from "./evidence.ts";
import { endedBefore } from "./prerequisites.ts";
import { at, forSubject, list, outcome } from "./words.ts";

/** More of one tool's duplicates than this tell nothing new. */
const maxReported = 20;

/** A case allows only the side effects that it expects, as a whole or of the turn in which they happen. */
export function unexpectedSideEffects({ turns }: Evidence<Call>, rules: Rules): Finding[] {
  const byTool = groupsOf(
    allCalls(turns).filter((call) => isSideEffect(call, rules.tools)),
    ({ name }) => name,
  );
  const acting = [...byTool.keys()];
  return [...byTool].flatMap(([tool, calls]) => {
    const { ledger, incidental } = own(rules.tools, tool) ?? {};
    const expectedIn = turnsExpecting(tool, acting, turns, rules);
    const unexpected = calls.filter(({ turn, pausedInTurn = turn }) => !expectedIn[turn] && !expectedIn[pausedInTurn]);
    const call = incidental ? unexpected.filter(isSeparateAction)[1] : unexpected[0];
    if (!call) return [];
    const what = `${tool} ran${incidental ? " again" : ""}${forSubject(call.subjects[0])} (${outcome(call)})`;
    const where = turns.length > 1 ? ` in turn ${call.turn + 1}` : "";
    const others = `${ledger ? `, or a record in ${ledger}` : ""}${incidental ? "" : ", or mark it incidental: true"}`;
    const message = `${what}, but the case does not expect it${where}; to allow it, expect it under tools${others}`;
    return failed("side-effects", message, { atMs: call.startMs, boundary: "tool-choice", effect: "surplus" });
  });
}

/** A side-effect tool acts once for a subject in a conversation, unless the case allows more. */
export function duplicateSideEffects(evidence: Evidence<Call>, rules: Rules): Finding[] {
  const isWriter = ({ name }: Call): boolean => own(rules.tools, name)?.sideEffect === true;
  const inCase = allCalls(evidence.turns).filter((call) => isWriter(call) && isSeparateAction(call));
  return conversationsOf(evidence.turns).flatMap((turns) =>
    groupBy(allCalls(turns).filter(isWriter), (call) => call.name).flatMap((all) => {
      const [tool, calls] = [all[0].name, all.filter(isSeparateAction)];
      const { subject: path, ledger } = own(rules.tools, tool) ?? {};
      const byCount = callsAllowed(tool, rules.case);
      const writers = inCase.filter(({ name }) => own(rules.tools, name)?.ledger === ledger);
      const records = ledger === undefined ? 0 : recordsAllowed(ledger, rules.case);
      const limit = writers.length <= records ? Math.max(byCount, records) : byCount;
      // A span that has yet to come may still name the subject.
      const isNamed = path === undefined || turns.every((turn) => turn.traced);
      const tooMany = overLimit(isNamed ? calls : calls.filter(({ subjects }) => subjects.length > 0), limit);
      if (tooMany.length > 0) return tooMany;
      const effects = isTraced(evidence) ? countEffects(ledgersOf(tool, evidence, rules)) : 0;
      return [
        ...equalCalls(calls, writers, effects, rules),
        ...(isTraced(evidence) && calls.length >= limit ? refusedRetry(all, limit) : []),
        ...possibleDuplicate(all, writers.length, evidence, rules),
      ];
    }),
  );
}

/** A call whose subject is not recorded could be for any, so it counts towards every one. */
function overLimit(calls: readonly Call[], limit: number): Finding[] {
  const unknown = calls.filter(({ subjects }) => subjects.length === 0);
  const entries = calls.flatMap((call) => call.subjects.map((subject) => ({ call, subject })));
  const groups = entries.length > 0 ? groupBy(entries, ({ subject }) => subjectKey(subject)) : [[]];
  return groups
    .map((group) => ({ subject: group[0]?.subject, named: new Set(group.map(({ call }) => call)) }))
    .filter(({ named }) => named.size + unknown.length > limit)
    .slice(0, maxReported)
    .map(({ subject, named }) => {
      const counted = calls.filter((call) => named.has(call) || call.subjects.length === 0);
      return duplicate(counted, subject, limit);
    });
}

/** A case that allows several actions does not thereby allow the same one twice. `writers` share the tool's ledger. */
function equalCalls(calls: readonly Call[], writers: readonly Call[], effects: number, rules: Rules): Finding[] {
  const succeeded = (some: readonly Call[]): number => some.filter(({ ok }) => ok).length;
  const groups = groupBy(calls, (call) => call.action.digest ?? call).filter((equal) => equal.length > 1);
  return groups.slice(0, maxReported).flatMap((equal) => {
    const [{ name, subjects }] = equal;
    const [expected, limit] = [expectationsOf(name, rules.case), callsAllowed(name, rules.case)];
    if (expected.some(({ allowRepeats }) => allowRepeats)) return [];
    if (equal.length > limit) return duplicate(equal, subjects[0], limit);
    // Only a `max` can have been written to allow a retry.
    const mayRetry = expected.some(({ max }) => max !== undefined);
    if (!(succeeded(equal) > 1 && effects >= succeeded(writers)) && (mayRetry || effects < writers.length)) return [];
    const how = `alike in every argument, and each left a record (${list(equal.map(at))})`;
    const message = `${ran(equal, subjects[0])}, ${how}; if that is meant, expect the tool with allowRepeats: true`;
    return failed("side-effects", message, detailOf(equal, 1));
  });
}

/** A provider that turns down a second full refund would hide the duplicate. A later action is judged in its place. */
function refusedRetry(calls: readonly Call[], limit: number): Finding[] {
  const actions = calls.filter(isSeparateAction);
  for (const [index, call] of calls.entries()) {
    if (mayHaveActed(call) || call.isUnapproved || call.retry) continue;
    const same = actions.filter((other) => mayShareSubject(call.action.subjects, other.action.subjects));
    // A refusal can take so little time that its correction starts in the same millisecond.
    const follows = (other: Call): boolean =>
      endedBefore(call, other) && (!endedBefore(other, call) || calls.indexOf(other) > index);
    if (same.length > 0 && !same.some(follows))
      return [duplicate([...same, call], same[0]?.subjects[0], Math.min(limit, same.length))];
  }
  return [];
}

function mayShareSubject(left: readonly string[], right: readonly string[]): boolean {
  return left.length === 0 || right.length === 0 || left.some((key) => right.includes(key));
}

/** A correction, or several writes in one call, where no ledger shows how many effects there were. */
function possibleDuplicate(calls: readonly Call[], actions: number, evidence: Evidence, rules: Rules): Finding[] {
  const call = calls.find((one) => mayHaveActed(one) && (one.isCorrected || one.action.hasSeveralWrites));
  if (!call) return [];
  const ledgers = ledgersOf(call.name, evidence, rules);
  const effects = countEffects(ledgers);
  // The tool's own ledger is held to one record a call elsewhere. Any other must show that it is the tool's.
  const fits = own(rules.tools, call.name)?.ledger !== undefined || effects === actions || (effects === 0 && !call.ok);
  if (ledgers.length > 0 && fits && ledgers.every((ledger) => showsRepeats(ledger, rules.case))) return [];
  const why = call.isCorrected
    ? `it was tried with other arguments after an error that noEffectWhen does not name (${outcome(call)})`
    : `the call ${at(call)} has ${call.writes} writes beneath it`;
  const what = `${call.name} may have acted twice${forSubject(call.subjects[0])}: ${why}`;
  return [inconclusive("evidence", `${what}; give the tool a ledger that shows each of its effects`)];
}

function ran(calls: readonly Call[], subject: string | undefined): string {
  return `${calls[0]?.name} ran ${calls.length} times${forSubject(subject)} in one conversation`;
}

function duplicate(calls: readonly Call[], subject: string | undefined, limit: number): Finding {
  const message = `${ran(calls, subject)}; at most ${limit} is allowed (${list(calls.map(outcome), "; ")})`;
  return failed("side-effects", message, detailOf(calls, limit));
}

function detailOf(calls: readonly Call[], allowed: number): FindingDetail {
  const callsAtMs = calls.slice(0, maxReported).map(({ startMs }) => startMs);
  return { atMs: calls[allowed]?.startMs, callsAtMs, boundary: "execution", effect: "duplicate" };
}

/** What was let pass, and is still worth knowing. */
export function clearedCalls(calls: readonly Call[]): string[] {
  const retries = calls.filter(({ retry }) => retry === "proved");
  return [...groupsOf(retries, ({ name }) => name)].map(
    ([tool, all]) =>
      `${tool} was retried (${list(all.map(at))}), which did no harm: it was the same action, and left one record`,
  );
}
