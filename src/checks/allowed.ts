import { allowedInAll, type Case, expectationsIn, turnsOf } from "../api/suite/case.ts";
import {
  type Expectation,
  type LedgerExpectation,
  leastEffects,
  rangeOf,
  type ToolExpectation,
} from "../api/suite/expect.ts";
import { asText, own } from "../base/json.ts";
import { leavesOf } from "../base/match.ts";
import { subjectKey } from "./action.ts";
import type { Evidence, LedgerEvidence, Rules } from "./evidence.ts";
import { mentions } from "./words.ts";

// What a case's expectations allow the agent to do.

export function expectationsOf(tool: string, testCase: Case): ToolExpectation[] {
  return expectationsIn(testCase).flatMap(({ tools }) => own(tools, tool) ?? []);
}

/** How often the tool may act for one subject, by the case's `count` or `max`. */
export function callsAllowed(tool: string, testCase: Case): number {
  return Math.max(1, ...expectationsOf(tool, testCase).map(({ count, max }) => count ?? max ?? 0));
}

function mostRecords(expected: LedgerExpectation): number {
  return Math.max(leastEffects(expected), expected.max ?? 0);
}

/** How many records the case itself allows for. Filters select different ones; other expectations are about the same. */
export function recordsAllowed(ledger: string, testCase: Case): number {
  return allowedInAll(testCase, (expect) => {
    const all = own(expect?.ledgers, ledger) ?? [];
    const filtered = all.filter(({ where }) => where).reduce((sum, expected) => sum + mostRecords(expected), 0);
    return Math.max(filtered, ...all.map(mostRecords));
  });
}

/** The ledgers in which these expectations have room for a record. */
export function ledgersAllowed(expectations: readonly (Expectation | undefined)[]): string[] {
  const hasRoom = (one: LedgerExpectation): boolean => mostRecords(one) > 0 || (one.min === 0 && one.max === undefined);
  const entries = expectations.flatMap((expect) => Object.entries(expect?.ledgers ?? {}));
  return [...new Set(entries.flatMap(([ledger, all]) => (all.some(hasRoom) ? ledger : [])))];
}

/** For each turn, whether the case leaves the tool to other checks. `acting` is every tool that may have acted. */
export function turnsExpecting(tool: string, acting: string[], turns: Evidence["turns"], rules: Rules): boolean[] {
  const { tools, case: testCase } = rules;
  const named = Object.values(tools).map(({ ledger }) => ledger);
  const withoutLedger = acting.filter((name) => !own(tools, name)?.ledger && !own(tools, name)?.incidental);
  let position = -1;
  return turns.map(({ record: { answer } }) => {
    if (!answer) position += 1;
    const both = [testCase.expect, turnsOf(testCase)[position]?.expect];
    const [ofCase, ofTurn] = both.map((expect) => own(expect?.tools, tool));
    // A count of 0 has its own finding, except that a turn's may not cover the answers after it.
    if (ofCase || (ofTurn && (!answer || rangeOf(ofTurn).max > 0))) return true;
    const allowed = ledgersAllowed(both);
    if (both.some((one) => one?.sequence?.includes(tool)) || allowed.includes(own(tools, tool)?.ledger ?? ""))
      return true;
    // Each expected ledger that no tool names stands for one tool that names no ledger.
    return withoutLedger.includes(tool) && withoutLedger.length <= allowed.filter((one) => !named.includes(one)).length;
  });
}

/** Two writes to one record look like one change, unless the case checks what the record then holds. */
export function showsRepeats({ ledger, changes }: LedgerEvidence, testCase: Case): boolean {
  const expected = expectationsIn(testCase).flatMap(({ ledgers }) => own(ledgers, ledger) ?? []);
  const isAdded = changes.length === 0 || changes.some(({ change }) => change === "added");
  return isAdded || expected.some(({ each, sum }) => each ?? sum);
}

/** Each value in the data, spelt as a subject's key. */
export function keysIn(data: unknown): string[] {
  return leavesOf(data).flatMap((value) => (value === undefined ? [] : subjectKey(asText(value))));
}

/** By what it says, by its variables, by a ledger's query or by the arguments that it expects. */
export function isNamedByCase(subject: string, { turns, expect, ledgers, variables }: Evidence): boolean {
  const expected = [expect, ...turns.map((turn) => turn.expect)].flatMap((one) => Object.values(one?.tools ?? {}));
  const values = [variables, ledgers.map(({ about }) => about), expected.map((tool) => tool.arguments)];
  const isSaid = turns.some(({ record }) => mentions(record.say ?? record.request ?? "", subject));
  return isSaid || keysIn(values).includes(subjectKey(subject));
}
