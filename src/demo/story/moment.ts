import type { Report } from "../../api/report.ts";
import type { Attempt, Run } from "../../api/resource/status.ts";
import type { WatchGrant } from "../../api/watch-job.ts";
import type { LocalSource } from "../local/dashboard.ts";

/** What the demo has to tell. The command decides how it looks. */
export type Moment =
  | { is: "opening" | "aside"; text: string }
  | { is: "release"; title: string; promptLine?: string }
  | { is: "waiting"; text: string }
  | { is: "testing"; weight: number; finished: number; cases: number }
  | { is: "tested"; weight: number; run: Run; cases: number; tookMs: number }
  | { is: "fate"; attempt: Attempt; reached: number }
  | { is: "gated"; against: string; report: Report }
  | { is: "ledger"; served: number; failed: number; refundedTwice: number };

/** Something did not go as the scenario says that it must. */
export class Surprise extends Error {
  override name = "Surprise";
}

export const scenarioNames = ["incident", "after-traffic", "gate"] as const;
export type Scenario = (typeof scenarioNames)[number];

export type Tell = (moment: Moment) => void;

/** What a scenario is given. */
export interface Setting {
  /** The file that `smoke` runs from. */
  entryPoint: string;
  /** The sample's cases, packed into one file. */
  suite: string;
  relayUrl: string;
  /** Gives the relay somebody to ask whose spans a watch may have. */
  vouchWith(grantFor: (secret: string) => WatchGrant | undefined): void;
  tell: Tell;
  /** With it, the rollout is shown there, and goes on after the story until the signal. */
  dashboard?: LocalSource;
  signal: AbortSignal;
}
