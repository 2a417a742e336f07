import type { LimitFunction } from "p-limit";
import type { LedgerQuery } from "../adapters/ledgers/port.ts";
import type { LedgerRecord } from "../api/evidence.ts";
import { FindingError, inconclusive } from "../api/finding.ts";
import type { LedgerConfig } from "../api/suite/ledger.ts";
import { messageOf } from "../base/errors.ts";
import { stringifyJson } from "../base/json.ts";
import { fieldOf } from "../base/match.ts";
import { now, sleepUntil } from "../base/time.ts";
import type { LedgerEvidence } from "../checks/evidence.ts";
import { diffReadings } from "../checks/ledger-diff.ts";
import type { Redactor } from "../redact/port.ts";
import type { CaseFile } from "./case-file.ts";

const pollMs = 400;

interface Window {
  evidence: LedgerEvidence;
  baseline: LedgerRecord[];
  firstSeen: Map<string, number>;
  /** What was last judged, so that a reading that shows nothing new costs no judging. */
  digest: string;
}

export interface WatchedLedger {
  name: string;
  config: LedgerConfig;
  /** More than one where the query differs between the case's turns. */
  queries: LedgerQuery[];
  polls: LimitFunction;
}

/** Reads one ledger from just before a case's first turn until it has settled. */
export class LedgerWatch {
  readonly ledger: WatchedLedger;
  readonly #file: CaseFile;
  readonly #redactor: Redactor;
  readonly #windows = new Map<number | undefined, Window>();
  readonly #polling = new AbortController();
  #newest: LedgerRecord[] = [];
  #newestReadAt = 0;
  /** The records that more than one query listed, as of the newest reading. */
  #overlap: string | undefined;

  constructor(ledger: WatchedLedger, file: CaseFile, redactor: Redactor) {
    this.ledger = ledger;
    this.#file = file;
    this.#redactor = redactor;
  }

  /** Takes the baseline for the whole case or, given a turn, for that turn. */
  async open(turn: number | undefined, signal: AbortSignal): Promise<void> {
    const baseline = await this.#read("before the turn, so the turn was not sent", signal);
    this.#redactor.learn(baseline.map(({ data }) => data));
    const evidence = { ledger: this.ledger.name, turn, changes: [], final: false };
    this.#file.evidence.ledgers.push(evidence);
    this.#windows.set(turn, { evidence, baseline, firstSeen: new Map(), digest: "[]" });
  }

  /** Takes the last reading. The caller has waited out the settle time. For the whole case it may be taken again. */
  async close(turn: number | undefined, signal: AbortSignal): Promise<void> {
    if (turn === undefined) this.stop();
    const window = this.#windows.get(turn);
    await this.#read("at the end of its settle time", signal);
    if (window) window.evidence.final = true;
    if (turn !== undefined) this.#windows.delete(turn);
  }

  /** A poll that fails is let go: only the first and the last reading must succeed. */
  async poll(): Promise<void> {
    const { signal } = this.#polling;
    while (!signal.aborted) {
      try {
        // All cases poll on the same beat, because waking up once for many costs much less CPU.
        await sleepUntil((Math.floor(now() / pollMs) + 1) * pollMs, signal);
        await this.ledger.polls(() => (signal.aborted ? undefined : this.#read("", signal)));
      } catch {}
    }
  }

  stop(): void {
    this.#polling.abort();
  }

  async warnings(signal: AbortSignal): Promise<string[]> {
    const { name, queries, config } = this.ledger;
    const added = [...this.#file.records.values()].filter(
      ({ ledger, change }) => ledger === name && change === "added",
    );
    const isAbsent = (field: string): boolean => this.#newest.every(({ data }) => fieldOf(data, field) === undefined);
    // It may be misspelt, or only not set yet, so it cannot decide a verdict.
    const absent = this.#newest.length > 0 ? (config.watch ?? []).filter(isAbsent) : [];
    return [
      ...absent.map((field) => `${name}: no record has the watched field ${field}, so no change of it was seen`),
      ...((added.length > 0 && (await queries[0]?.warnings?.(added, signal))) || []),
    ];
  }

  async #read(when: string, signal: AbortSignal): Promise<LedgerRecord[]> {
    const startedAt = now();
    const readings = await Promise.all(this.ledger.queries.map((query) => query.read(signal))).catch(
      (error: unknown) => {
        signal.throwIfAborted();
        throw new FindingError(
          inconclusive("evidence", `${this.ledger.name} could not be read ${when}: ${messageOf(error)}`),
        );
      },
    );
    signal.throwIfAborted();
    const { records, overlap } = union(readings);
    // A slow poll can come back after a later reading.
    if (startedAt < this.#newestReadAt) return records;
    this.#newestReadAt = startedAt;
    this.#newest = records;
    if (overlap !== (this.#overlap ?? overlap)) {
      const doubt = "two of the case's queries list a written record alike, so it may be one record or two";
      this.#file.note(
        inconclusive(
          "evidence",
          `${this.ledger.name}: ${doubt}; make the queries select different records, with ids that are unique across them`,
        ),
      );
    }
    this.#overlap = overlap;
    const news = [...this.#windows.values()].map((window) => this.#update(window, records));
    if (news.includes(true)) this.#file.review();
    return records;
  }

  #update(window: Window, records: readonly LedgerRecord[]): boolean {
    const { name: ledger, config } = this.ledger;
    const differences = diffReadings(window.baseline, records, config.watch);
    const digest = stringifyJson(differences);
    if (digest === window.digest) return false;
    window.digest = digest;
    const changes = differences.map(({ key, before, ...difference }) => {
      const identity = `${ledger} ${difference.change} ${key}`;
      const seenMs = window.firstSeen.get(identity) ?? this.#file.relative();
      window.firstSeen.set(identity, seenMs);
      const change = { ledger, ...difference, seenMs };
      if (window.evidence.turn === undefined) this.#file.records.set(identity, change);
      this.#redactor.learn(change.data);
      return { ...change, before };
    });
    window.evidence.changes = changes.sort((a, b) => a.seenMs - b.seenMs);
    return true;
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
