import type { Finding } from "./finding.ts";
import type { Verdict } from "./verdict.ts";

export type Stage = "set-up" | "talking" | "settling" | "teardown";

/** `repeat` counts from 1, and is there only when cases are repeated. */
interface OfCase {
  run: string;
  case: string;
  repeat?: number;
}

/** One line of `--format ndjson`. */
export type RunEvent =
  | { event: "run-started"; run: string; suite: string; cases: string[]; repeats: number; seed?: number }
  | ({ event: "case-progress"; stage: Stage } & OfCase)
  | ({ event: "finding" } & OfCase & Finding)
  | ({ event: "case-finished"; verdict: Verdict; durationMs: number; flaky?: boolean; stopped?: boolean } & OfCase)
  | { event: "run-finished"; run: string; verdict: Verdict; durationMs: number; counts: Record<Verdict, number> };
