import type { LimitFunction } from "p-limit";
import pRetry from "p-retry";
import { type LedgerQuery, PartialReading } from "../adapters/ledgers/port.ts";
import type { LedgerRecord } from "../api/evidence.ts";
import { type Finding, FindingError, inconclusive } from "../api/finding.ts";
import type { LedgerConfig } from "../api/suite/ledger.ts";
import { messageOf } from "../base/errors.ts";
import { stringifyJson } from "../base/json.ts";
import { fieldOf } from "../base/match.ts";
import { diffReadings } from "../base/record-diff.ts";
import { now, sleepUntil } from "../base/time.ts";
import { type SeenChange, withReading } from "../checks/evidence.ts";
import type { AttemptContext } from "./context.ts";

const pollMs = 400;
const retryMs = 15_000;

/** What has been seen since one baseline. */
interface Window {
  baseline: LedgerRecord[];
  openedAt: number;
  changes: SeenChange[];
  final: boolean;
}

export interface WatchedLedger {
  name: string;
  config: LedgerConfig;
  /** More than one where the query differs between the case's turns. */
  queries: LedgerQuery[];
  /** The values that the queries are narrowed by. */
  about: string[];
  polls: LimitFunction;
}

/** Reads one ledger from just before a case's first turn until it has settled. */
export class LedgerWatch {
  readonly ledger: WatchedLedger;
  readonly #context: AttemptContext;
  /** By turn, and under `undefined` for the whole case. */
  readonly #windows = new Map<number | undefined, Window>();
  #polling: AbortController | undefined;
  /** The watched fields that no record has had so far; undefined until there has been a record. */
  #absentFields: string[] | undefined;
  #newestReadAt = 0;
  /** The records that more than one query listed, as of the newest reading. */
  #overlap: string | undefined;

  constructor(ledger: WatchedLedger, context: AttemptContext) {
    this.ledger = ledger;
    this.#context = context;
  }

  /** Takes the baseline for the whole case or, given a turn, for that turn. */
  async open(turn: number | undefined): Promise<void> {
    const baseline = await this.#readWithRetries("before the turn, so the turn was not sent");
    this.#context.redactor.learn(baseline.map(({ data }) => data));
    const window = { baseline, openedAt: now(), changes: [], final: false };
    this.#windows.set(turn, window);
    this.#report(turn, window);
  }

  /** Takes the last reading for the whole case, which may be taken again. The caller has waited out the settle time. */
  async close(): Promise<void> {
    this.stop();
    await this.#readLast(undefined);
  }

  /** Takes a turn's last reading when it has settled, if it has a baseline. */
  async closeFor(turn: number, endedAt: number): Promise<void> {
    if (!this.#windows.has(turn)) return;
    await sleepUntil(endedAt + this.ledger.config.settle, this.#context.signal);
    await this.#readLast(turn);
    this.#windows.delete(turn);
  }

  async #readLast(turn: number | undefined): Promise<void> {
    const window = this.#windows.get(turn);
    if (!window) return;
    window.final = false;
    try {
      await this.#readWithRetries("at the end of its settle time");
      window.final = !this.ledger.queries.some((query) => query.isInDoubt?.());
    } finally {
      this.#report(turn, window);
    }
  }

  /** Polls until the next last reading. A poll that fails is let go: only the first and the last must succeed. */
  async poll(): Promise<void> {
    if (this.#polling) return;
    this.#polling = new AbortController();
    const { signal } = this.#polling;
    for (const window of this.#windows.values()) window.final = false;
    while (!signal.aborted) {
      try {
        // All cases poll on the same beat, because waking up once for many costs much less CPU.
        await sleepUntil((Math.floor(now() / pollMs) + 1) * pollMs, signal);
        await this.ledger.polls(() => (signal.aborted ? undefined : this.#read(signal)));
      } catch {}
    }
  }

  stop(): void {
    this.#polling?.abort();
    this.#polling = undefined;
  }

  /** A misspelt field would never change, whatever happened to the real one. */
  findings(): Finding[] {
    return (this.#absentFields ?? []).map((field) => {
      const what = `no record has the watched field ${field}, so a change of it could not be seen`;
      return inconclusive("evidence", `${this.ledger.name}: ${what}; check its spelling, or leave out \`watch\``);
    });
  }

  async warnings(): Promise<string[]> {
    const added = this.#windows.get(undefined)?.changes.filter(({ change }) => change === "added") ?? [];
    return (added.length > 0 && (await this.ledger.queries[0]?.warnings?.(added, this.#context.signal))) || [];
  }

  /** A reading that the verdict rests on waits out a short outage. */
  async #readWithRetries(when: string): Promise<LedgerRecord[]> {
    const { signal } = this.#context;
    const giveUpAt = now() + retryMs;
    return pRetry(() => this.#read(signal), {
      signal,
      retries: Number.POSITIVE_INFINITY,
      minTimeout: 250,
      maxTimeout: 1000,
      shouldRetry: ({ error }) => now() < giveUpAt && !(error instanceof PartialReading),
    }).catch((error: unknown) => {
      signal.throwIfAborted();
      const message = `${this.ledger.name} could not be read ${when}: ${messageOf(error)}`;
      throw new FindingError(inconclusive("evidence", message));
    });
  }

  async #read(signal: AbortSignal): Promise<LedgerRecord[]> {
    const startedAt = now();
    const { records, overlap } = union(await Promise.all(this.ledger.queries.map((query) => query.read(signal))));
    signal.throwIfAborted();
    for (const { data } of records) {
      const fields = this.#absentFields ?? this.ledger.config.watch ?? [];
      this.#absentFields = fields.filter((field) => fieldOf(data, field) === undefined);
    }
    // A slow poll can come back after a later reading. It may add to what was seen, but says nothing of what is left.
    const isStale = startedAt < this.#newestReadAt;
    for (const [turn, window] of this.#windows) {
      if (startedAt >= window.openedAt) this.#update(turn, window, records, isStale);
    }
    if (isStale) return records;
    this.#newestReadAt = startedAt;
    if (overlap !== (this.#overlap ?? overlap)) {
      const doubt = "two of the case's queries list a written record alike, so it may be one record or two";
      const mend = "make the queries select different records, with ids that are unique across them";
      this.#context.observe({
        kind: "finding",
        finding: inconclusive("evidence", `${this.ledger.name}: ${doubt}; ${mend}`),
      });
    }
    this.#overlap = overlap;
    return records;
  }

  #update(turn: number | undefined, window: Window, records: readonly LedgerRecord[], isStale: boolean): void {
    const { name: ledger, config } = this.ledger;
    const seen = withReading(window.changes, diffReadings(window.baseline, records, config.watch), {
      ledger,
      seenMs: now(),
    });
    const changes = isStale ? [...window.changes, ...seen.slice(window.changes.length)] : seen;
    if (stringifyJson(changes) === stringifyJson(window.changes)) return;
    this.#context.redactor.learn(changes.map(({ data, before }) => [data, before]));
    window.changes = changes;
    this.#report(turn, window);
  }

  #report(turn: number | undefined, { changes, final }: Window): void {
    const { name: ledger, about } = this.ledger;
    this.#context.observe({ kind: "ledger", ledger: { ledger, turn, about, changes, final } });
  }
}

/** Two queries may list the same record. They may as well list two that look alike, if each numbers its own. */
function union([first = [], ...others]: LedgerRecord[][]): { records: LedgerRecord[]; overlap: string } {
  const records = [...first];
  const shared: string[] = [];
  for (const more of others) {
    const listed = new Set(records.map((record) => stringifyJson(record)));
    for (const record of more) {
      const text = stringifyJson(record);
      if (listed.has(text)) shared.push(text);
      else records.push(record);
    }
  }
  return { records, overlap: shared.sort().join() };
}
