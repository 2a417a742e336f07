import type { Timeline, Usage } from "./evidence.ts";
import type { Boundary, Finding } from "./finding.ts";
import type { CaseScore, GateReport } from "./gate-report.ts";
import type { Verdict } from "./verdict.ts";

export interface CaseResult {
  name: string;
  verdict: Verdict;
  durationMs: number;
  traceIds: string[];
  /** The first cause comes first. */
  findings: Finding[];
  tags: string[];
  /** Counts from 1, and is there only when cases are repeated. */
  repeat?: number;
  attempts: number;
  /** It passed, but not at the first attempt. */
  flaky?: boolean;
  /** What the attempts before the last one missed. */
  earlierFindings?: Finding[];
  /** The run ended early, by `--fail-fast` or a signal, before this case had a verdict of its own. */
  stopped?: boolean;
  firstBoundary?: Boundary;
  /** When the first turn was sent: the timeline's zero. */
  startedAt?: string;
  timeline: Timeline;
  /** Every turn's tool calls are known to be in the timeline. */
  traced: boolean;
  /** For each model; missing unless every turn's trace is complete and some tokens were recorded. */
  usage?: Usage[];
  /** What judging its rubrics took, apart from the agent's own `usage`. */
  judgeUsage?: Usage[];
  /** Trouble that does not change the verdict, such as a teardown that failed. */
  warnings?: string[];
  score?: CaseScore;
  /** For `--rejudge` alone. Its shape is not part of the format. */
  evidence?: unknown;
}

export interface Report extends Partial<GateReport> {
  version: 1;
  run: string;
  suite: string;
  verdict: Verdict;
  startedAt: string;
  durationMs: number;
  target?: string;
  revision?: string;
  seed?: number;
  /** Its verdicts are of a saved run's evidence, and say nothing of the agent as it is now. */
  rejudged?: boolean;
  cases: CaseResult[];
}

export function countVerdicts(cases: readonly { verdict: Verdict }[]): Record<Verdict, number> {
  const counts = { passed: 0, failed: 0, inconclusive: 0 };
  for (const { verdict } of cases) counts[verdict] += 1;
  return counts;
}
