import type { LedgerRecord } from "../../api/evidence.ts";
import type { Variables } from "../../api/suite/variables.ts";

/** The answer lacks a part of the records, and so would the next: asking again is no use. */
export class PartialReading extends Error {}

export interface LedgerQuery {
  /** Equal for two queries that resolve alike. It may hold secrets, so it is never shown. */
  key: string;
  /**
   * Every record on every page, within the rate limit. Two records with one id both stay, unless paging repeated one.
   * Throws an Error that says why the ledger is unreadable.
   */
  read(signal: AbortSignal): Promise<LedgerRecord[]>;
  /** Its readings may lack a change, as on replay, so none of them shows that a record is missing. */
  isInDoubt?(): boolean;
  /** Remarks on the new records that do not change a verdict, such as a full refund. Never throws. */
  warnings?(added: readonly LedgerRecord[], signal: AbortSignal): Promise<string[]>;
}

export interface Ledger {
  /** Sends nothing. Throws what `variables` throws, or a `guard` finding for a live key. */
  resolve(variables: Variables): LedgerQuery;
}

export interface Ledgers {
  byName: ReadonlyMap<string, Ledger>;
  /** Runs a fixture's statement, once, and gives its rows. */
  execute(url: string, statement: { text: string; values: unknown[] }, signal: AbortSignal): Promise<unknown[]>;
  close(): Promise<void>;
}
