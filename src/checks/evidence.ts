import type { CaseToolCall, LedgerChange, TurnRecord, WireRequest } from "../api/evidence.ts";
import type { Case } from "../api/suite/case.ts";
import type { Expectation } from "../api/suite/expect.ts";
import type { Suite } from "../api/suite/suite.ts";
import { groupsOf } from "../base/group.ts";

// Expectations in the evidence have their variables expanded.

export interface TurnEvidence {
  record: TurnRecord;
  /** Missing until the reply has come, and for good if the turn failed. */
  reply?: { status: number; text: string; body: unknown };
  expect?: Expectation;
  /** Where a request turn that may write was sent. */
  writesTo?: "agent" | "elsewhere";
  confirms?: boolean | string[];
  approves?: string[];
  calls: CaseToolCall[];
  /** `calls` is known to be all of them. */
  traced: boolean;
  /** Why a complete trace may show no tool call. */
  hint?: string;
}

/** What has happened in a ledger since just before the case's first turn, or just before `turn`. */
export interface LedgerEvidence {
  ledger: string;
  turn?: number;
  /** `before` is what a changed record held at first. */
  changes: (LedgerChange & { before?: unknown })[];
  /** The reading was taken after the settle time. */
  final: boolean;
}

/** What is known so far. A finding made from part of the evidence must still hold when the rest has come. */
export interface Evidence {
  turns: TurnEvidence[];
  /** Every turn was sent and answered. */
  finished: boolean;
  expect?: Expectation;
  ledgers: LedgerEvidence[];
  wire: WireRequest[];
}

export type Rules = Pick<Suite, "tools" | "undeclaredTools" | "ledgers" | "privacy" | "traces"> & { case: Case };

/** The turns that one expectation covers: a single turn, or the whole case. */
export interface Stretch {
  /** Empty for the whole case, and otherwise such as " in turn 2". */
  place: string;
  turn?: number;
  expect: Expectation;
  calls: CaseToolCall[];
  /** Its last turn, once that has been answered. */
  last?: TurnEvidence;
  /** What is absent from `calls` did not happen. */
  complete: boolean;
}

export function stretchesOf({ turns, expect, finished }: Evidence): Stretch[] {
  const ofTurns = turns.flatMap((turn, index): Stretch[] => {
    if (!turn.expect) return [];
    const last = turn.reply && turn;
    const complete = turn.traced && last !== undefined;
    return [{ place: ` in turn ${index + 1}`, turn: index, expect: turn.expect, calls: turn.calls, last, complete }];
  });
  if (!expect) return ofTurns;
  const complete = finished && turns.every((turn) => turn.traced);
  return [
    ...ofTurns,
    { place: "", expect, calls: allCalls(turns), last: finished ? turns.at(-1) : undefined, complete },
  ];
}

export function allCalls(turns: readonly TurnEvidence[]): CaseToolCall[] {
  return turns.flatMap((turn) => turn.calls);
}

export function conversationsOf(turns: readonly TurnEvidence[]): TurnEvidence[][] {
  return groupBy(turns, (turn) => turn.record.conversation);
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] {
  return [...groupsOf(items, keyOf).values()];
}
