import type { CaseToolCall, LedgerChange, TurnRecord, UnreadSpan, WireRequest } from "../api/evidence.ts";
import type { Finding } from "../api/finding.ts";
import type { Case } from "../api/suite/case.ts";
import type { Expectation } from "../api/suite/expect.ts";
import type { Suite } from "../api/suite/suite.ts";
import { groupBy } from "../base/group.ts";
import { own } from "../base/json.ts";
import type { Difference } from "../base/record-diff.ts";

// Evidence is plain data. Its expectations have their variables expanded. `C` is a call as the trace shows it or,
// once its outcome has been worked out, a `Call`.

export interface TurnEvidence<C = CaseToolCall> {
  record: TurnRecord;
  /** Missing until the reply has come, and for good if the turn failed. */
  reply?: { status: number; text: string; body: unknown };
  expect?: Expectation;
  /** The last turn that `expect` covers: this one, or an answer after it. Missing while an answer may still follow. */
  expectUntil?: number;
  /** Where a request turn that may write was sent. */
  writesTo?: "agent" | "elsewhere";
  confirms?: boolean | string[];
  approves?: string[];
  calls: C[];
  /** `calls` is known to be all of them. */
  traced: boolean;
  /** The user whom its spans name. */
  user?: string;
  unread?: UnreadSpan[];
  /** Why a complete trace may show no tool call. */
  hint?: string;
}

export interface SeenChange extends LedgerChange {
  /** Tells two records with one id apart. */
  key: string;
  /** What a changed record held at first. */
  before?: unknown;
  /** The newest reading no longer shows it. */
  gone?: boolean;
}

/** What has happened in a ledger since just before the case's first turn, or just before `turn`. */
export interface LedgerEvidence {
  ledger: string;
  turn?: number;
  /** The values that its query is narrowed by, such as the case's order. */
  about?: string[];
  changes: SeenChange[];
  /** The reading was taken after the settle time of the latest turn that it covers. */
  final: boolean;
}

/** The checks that need I/O, and so are made outside `conclude`. */
export const externalChecks = ["witnesses", "wire", "commands", "rubrics"] as const;
export type ExternalCheck = (typeof externalChecks)[number];

/** What is known so far. A finding made from part of the evidence must still hold when the rest has come. */
export interface Evidence<C = CaseToolCall> {
  turns: TurnEvidence<C>[];
  /** Every turn was sent and answered. */
  finished: boolean;
  expect?: Expectation;
  /** The moment that its times count from, in milliseconds since 1970. */
  epochMs?: number;
  /** The values that the case was set up with, any of which may be a subject of its own. */
  variables?: string[];
  ledgers: LedgerEvidence[];
  wire: WireRequest[];
  /** What went wrong in sending and reading, which no judging can clear. */
  noted?: Finding[];
  /** What each external check found. One that is missing was not made, which is not the same as finding nothing. */
  reports: Partial<Record<ExternalCheck, Finding[]>>;
  /** Why the run ended the case early, if it did. */
  stopped?: Finding;
}

export type Rules = Pick<Suite, "tools" | "undeclaredTools" | "ledgers" | "privacy" | "traces" | "live"> & {
  case: Case;
};

/** The turns that one expectation covers: a turn with its answers, or the whole case. */
export interface TurnRange<C = CaseToolCall> {
  /** Empty for the whole case, and otherwise such as " in turn 2". */
  place: string;
  turn?: number;
  expect: Expectation;
  calls: C[];
  /** Its last turn, once that has been answered. */
  last?: TurnEvidence<C>;
  /** The turns before `last` whose replies were followed by an answer. */
  answered: TurnEvidence<C>[];
  /** What is absent from `calls` did not happen. */
  complete: boolean;
}

export function turnRangesOf<C>({ turns, expect, finished }: Evidence<C>): TurnRange<C>[] {
  const over = (covered: TurnEvidence<C>[], isOver: boolean): Omit<TurnRange<C>, "place" | "expect"> => ({
    calls: allCalls(covered),
    last: isOver ? covered.at(-1) : undefined,
    answered: covered.slice(
      covered.findLastIndex(({ record }) => !record.answer),
      -1,
    ),
    complete: isOver && covered.every((turn) => turn.traced),
  });
  const ofTurns = turns.flatMap(({ expect, expectUntil }, turn): TurnRange<C>[] => {
    const covered = turns.slice(turn, (expectUntil ?? turn) + 1);
    return expect ? [{ place: ` in turn ${turn + 1}`, turn, expect, ...over(covered, expectUntil !== undefined) }] : [];
  });
  return expect ? [...ofTurns, { place: "", expect, ...over(turns, finished) }] : ofTurns;
}

/** No call is still to come. */
export function isTraced({ finished, turns }: Evidence): boolean {
  return finished && turns.every((turn) => turn.traced);
}

/** The ledgers as they were read over the whole case. */
export function caseLedgers({ ledgers }: Evidence): LedgerEvidence[] {
  return ledgers.filter(({ turn }) => turn === undefined);
}

export function unnamedLedgers(evidence: Evidence, { tools }: Rules): LedgerEvidence[] {
  return caseLedgers(evidence).filter(({ ledger }) => Object.values(tools).every((tool) => tool.ledger !== ledger));
}

/** The ledger that a tool names or, if it names none, those that no other tool names. */
export function ledgersOf(tool: string, evidence: Evidence, rules: Rules): LedgerEvidence[] {
  const named = own(rules.tools, tool)?.ledger;
  return named ? caseLedgers(evidence).filter(({ ledger }) => ledger === named) : unnamedLedgers(evidence, rules);
}

/** Beside new records, changes to old ones are taken to follow from them. */
export function countEffects(ledgers: readonly LedgerEvidence[]): number {
  const changes = ledgers.flatMap((ledger) => ledger.changes);
  return changes.filter(({ change }) => change === "added").length || changes.length;
}

export function allCalls<C>(turns: readonly { calls: readonly C[] }[]): C[] {
  return turns.flatMap((turn) => turn.calls);
}

export function conversationsOf<C>(turns: readonly TurnEvidence<C>[]): TurnEvidence<C>[][] {
  return groupBy(turns, (turn) => turn.record.conversation);
}

/** What all readings so far have shown. A change that the newest one lacks is kept, and marked as gone. */
export function withReading(
  seen: readonly SeenChange[],
  differences: readonly Difference[],
  reading: Pick<LedgerChange, "ledger" | "seenMs">,
): SeenChange[] {
  const identity = ({ change, key }: Difference): string => `${change} ${key}`;
  const all = new Map(seen.map((change): [string, SeenChange] => [identity(change), { ...change, gone: true }]));
  for (const difference of differences) {
    const seenMs = all.get(identity(difference))?.seenMs ?? reading.seenMs;
    all.set(identity(difference), { ledger: reading.ledger, ...difference, seenMs });
  }
  return [...all.values()];
}
