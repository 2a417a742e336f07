import type { Report } from "../../api/report.ts";
import type { Attempt, Run } from "../../api/resource/status.ts";

/** What the demo has to show. The command decides how it looks. */
export type DemoEvent =
  | { is: "opening" | "note"; text: string }
  | { is: "release"; title: string; promptLine?: string }
  | { is: "waiting"; text: string }
  | { is: "testing"; weight: number; finished: number; cases: number }
  | { is: "tested"; weight: number; run: Run; cases: number; tookMs: number }
  | { is: "outcome"; attempt: Attempt; reached: number }
  | { is: "undone"; reason: string }
  | { is: "gated"; against: string; report: Report }
  | { is: "ledger"; served: number; failed: number; refundedTwice: number };

export const scenarioNames = ["incident", "after-traffic", "coverage", "gate"] as const;
export type Scenario = (typeof scenarioNames)[number];

export type Emit = (event: DemoEvent) => void;
