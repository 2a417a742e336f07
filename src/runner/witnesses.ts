import type { CaseWire } from "../adapters/wire/port.ts";
import { FindingError } from "../api/finding.ts";
import { own } from "../base/json.ts";
import { sleepUntil } from "../base/time.ts";
import type { Scope } from "../suite/variables.ts";
import { type AttemptContext, needsTraces } from "./context.ts";
import { LedgerWatch, type WatchedLedger } from "./ledger-watch.ts";
import { TurnTraces } from "./turn-traces.ts";

/** The trace, the ledgers and the wire of one attempt. They only read: nothing here can make the agent act. */
export class Witnesses {
  readonly traces: TurnTraces;
  readonly watches: readonly LedgerWatch[];
  readonly #context: AttemptContext;
  readonly #wire: CaseWire | undefined;

  constructor(context: AttemptContext, ledgers: readonly WatchedLedger[], wire: CaseWire | undefined) {
    this.#context = context;
    this.#wire = wire;
    this.traces = new TurnTraces(context);
    this.watches = ledgers.map((ledger) => new LedgerWatch(ledger, context));
  }

  /** Takes the ledgers' baselines for the whole case. */
  async open(): Promise<void> {
    await Promise.all(this.watches.map((watch) => watch.open(undefined)));
  }

  /** Takes the baselines of the ledgers that a turn expects something of. */
  async openFor(turn: number, expected: Record<string, unknown> | undefined): Promise<void> {
    await Promise.all(this.watches.filter(({ ledger }) => own(expected, ledger.name)).map((watch) => watch.open(turn)));
  }

  /** Takes their last readings. */
  async closeFor(turn: number, endedAt: number): Promise<void> {
    await Promise.all(this.watches.map((watch) => watch.closeFor(turn, endedAt)));
  }

  async beforeTurn(turn: number, parent: { traceId: string; spanId: string }, scope: Scope): Promise<void> {
    for (const watch of this.watches) void watch.poll();
    if (needsTraces(this.#context.testCase)) await this.traces.follow(turn, parent);
    this.#wire?.claim(parent.traceId, scope);
  }

  /** Waits until all has been seen of the turns so far, the last of which ended at `endedAt`. */
  async settle(endedAt: number): Promise<void> {
    const [wire, { observe, signal }] = [this.#wire, this.#context];
    signal.throwIfAborted();
    const settleMs = Math.max(0, ...this.watches.map(({ ledger }) => ledger.config.settle));
    await Promise.all([this.traces.settle(), sleepUntil(endedAt + settleMs, signal), wire?.drained(signal)]);
    // Spans and requests may come while a ledger settles or is read, and the last reading must follow every call.
    await this.traces.settle();
    for (let seen = -1; seen !== this.traces.callCount; ) {
      seen = this.traces.callCount;
      await wire?.drained(signal);
      await Promise.all(this.watches.map((watch) => this.#readLast(watch)));
      await this.traces.settle();
    }
    if (wire) observe({ kind: "wire", requests: wire.requests() });
  }

  /** Says what each witness has left to say. Call it straight after `settle`. */
  async conclude(): Promise<void> {
    const [wire, { observe }] = [this.#wire, this.#context];
    const others = [wire, ...this.watches].flatMap((witness) => witness?.findings() ?? []);
    observe({ kind: "report", check: "witnesses", findings: [...this.traces.conclude(), ...others] });
    for (const watch of this.watches) {
      for (const text of await watch.warnings()) observe({ kind: "warning", text });
    }
  }

  close(): void {
    for (const watch of this.watches) watch.stop();
    this.traces.close();
  }

  /** One ledger that is down does not keep the other witnesses from being heard. */
  async #readLast(watch: LedgerWatch): Promise<void> {
    const { observe, signal } = this.#context;
    await watch.close().catch((error: unknown) => {
      if (signal.aborted || !(error instanceof FindingError)) throw error;
      observe({ kind: "finding", finding: error.finding });
    });
  }
}
