import type { ToolCall, WireRequest } from "../../api/evidence.ts";
import type { Finding } from "../../api/finding.ts";
import type { Case } from "../../api/suite/case.ts";
import type { Variables } from "../../api/suite/variables.ts";
import type { Http } from "../http/port.ts";
import type { LedgerQuery } from "../ledgers/port.ts";

export type WireMode =
  /** With `twice`, each write that bears a case's traceparent is delivered twice. */
  | { kind: "live"; twice?: boolean }
  | { kind: "record"; folder: string }
  /** `onWarning` hears, before anything is sent, of the side effects that replay may not hold back. */
  | { kind: "replay"; folder: string; faultRate: number; seed: number; onWarning?(warning: string): void };

/** The proxy's part in one attempt at a case. It is opened before set-up and closed after teardown. */
export interface CaseWire {
  /** The client for the case's fixtures, probes and request turns, which are recorded and replayed too. */
  http: Http;
  /** Called before each turn: requests under this trace id are this case's. */
  claim(traceId: string, variables: Variables): void;
  /**
   * The query to use in place of a ledger's own. Recording notes what it read. On replay nothing is sent: the
   * readings are worked out from the writes that the proxy has answered.
   */
  ledger(name: string, query: LedgerQuery): LedgerQuery;
  /** The agent's requests so far. */
  requests(): WireRequest[];
  /**
   * Call it as soon as the last turn has ended. It waits out the dependencies' `settle`, and then until none of the
   * case's requests is in flight. A later call waits only for requests in flight.
   */
  drained(signal: AbortSignal): Promise<void>;
  /** Asked once at the end: faults that never fired, unrecorded requests, writes that belong to no case. */
  findings(): Finding[];
  /** `calls` tell which tool made each request. It throws a `FindingError` if that shows a write too many. */
  close(calls?: readonly ToolCall[]): Promise<void>;
}

export interface LateFinding {
  case: string;
  repeat: number;
  finding: Finding;
}

export interface Wire {
  /** `onRequest` is called whenever `requests()` has changed. */
  open(attempt: { case: Case; repeat: number; attempt: number }, onRequest: () => void): Promise<CaseWire>;
  /** Asked once, when all cases are over: what came for a case after its own `findings()`. */
  late(): LateFinding[];
  close(): Promise<void>;
}
