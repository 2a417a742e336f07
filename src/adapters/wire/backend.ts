import type { ToolCall } from "../../api/evidence.ts";
import type { Http } from "../http/port.ts";
import type { LedgerQuery } from "../ledgers/port.ts";
import type { Fault } from "./faults/fault.ts";
import type { Incoming, Source } from "./message.ts";

/** What stands behind the proxy for one attempt at a case: the dependencies, a recorder of them, or a recording. */
export interface Backend {
  answer: Source;
  http: Http;
  /** `watch` has the fields whose change matters, if not all do. */
  ledger(name: string, query: LedgerQuery, watch?: readonly string[]): LedgerQuery;
  /** Told the variables' values before each turn. */
  turn?(values: Record<string, string>): void;
  /** Asked once for each request, before it is answered. */
  fault?(request: Incoming, traced: boolean): Fault | undefined;
  /** Why the attempt proves nothing. */
  doubts?(): string[];
  /** Called after teardown, unless the attempt was cut short. */
  keep?(calls: readonly ToolCall[]): Promise<void>;
}
