import type { LedgerChange } from "../api/evidence.ts";
import { type Finding, failed, inconclusive } from "../api/finding.ts";
import type { LedgerExpectation } from "../api/suite/expect.ts";
import { own } from "../base/json.ts";
import { plural } from "../base/text.ts";
import { type Call, isSideEffect } from "./calls.ts";
import { allCalls, caseLedgers, type Evidence, isTraced, type Rules } from "./evidence.ts";
import { recordsAllowed } from "./side-effects.ts";
import { found, ids, list, ordinal, sinceTurn } from "./words.ts";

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
