export interface Gap {
  kind: "flow" | "range" | "value" | "outcome";
  /** Of a flow, its last tool. */
  tool: string;
  /** In the tool's arguments; null for a flow or an outcome. */
  path: string | null;
  /** Of the conversations with a side effect for a flow, and otherwise of the tool's calls. */
  share: number;
  conversations: number;
  message: string;
  traceIds: string[];
}

/** What customers passed for one argument, beside what the cases did. Customers' numbers are rounded. */
export interface Plot {
  tool: string;
  path: string;
  customers: { value: number | string; calls: number }[];
  cases: (number | string)[];
}

export interface CoverageReport {
  version: 1;
  suite: string;
  /** `failed` below `--min`, and `inconclusive` if some input could not be read. */
  verdict: "passed" | "failed" | "inconclusive";
  /** The share of `conversations` that falls in no gap. */
  covered: number;
  /** Those with a side effect. */
  conversations: number;
  gaps: Gap[];
  plots: Plot[];
  notes: string[];
}
