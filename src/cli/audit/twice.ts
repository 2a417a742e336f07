import type { CaseResult } from "../../api/report.ts";
import { UsageError } from "../../base/errors.ts";
import { runSuite } from "../../runner/run.ts";
import { openProgress } from "../output/progress.ts";
import { interruptSignal } from "../run/interrupt.ts";
import type { PreparedRun } from "../run/prepare.ts";

export interface Doubled {
  results: CaseResult[];
  /** Why the run does not show that nothing piles up. */
  problems: string[];
}

function problemOf({ name, findings, timeline }: CaseResult): string[] {
  const doubt = findings.find(({ verdict }) => verdict === "inconclusive");
  if (doubt) return [`${name}: ${doubt.message}`];
  const [failure] = findings;
  if (failure && !timeline.wire.some(({ fault }) => fault))
    return [`${name}: it failed with no write repeated: ${failure.message}`];
  const wrote = timeline.wire.some(({ write, status = 200 }) => write && status < 400);
  return wrote && timeline.records.length === 0 ? [`${name}: it wrote, but no ledger shows what that left behind`] : [];
}

/** Runs the cases against the real dependencies, with each of the agent's writes delivered twice. */
export async function runDoubled({ suite, inputs, cases }: PreparedRun): Promise<Doubled> {
  if (Object.keys(suite.dependencies).length === 0) {
    throw new UsageError("--twice repeats writes at the proxy, but the suite declares no dependencies");
  }
  if (Object.keys(suite.testAccounts).length === 0) {
    throw new UsageError("--twice makes duplicates on purpose, so the suite must declare testAccounts");
  }
  const signal = interruptSignal();
  const progress = await openProgress(process.stderr);
  const { cases: results } = await runSuite({
    suite,
    inputs,
    signal,
    cases: cases.map((testCase) => ({ ...testCase, faults: [], attempts: 1 })),
    wire: { kind: "live", twice: true },
    onEvent: (event) => progress.onEvent(event),
  }).finally(() => progress.close());
  const problems = results.flatMap(problemOf);
  if (!results.some(({ timeline }) => timeline.wire.some(({ fault }) => fault))) {
    problems.push("no write came through the proxy with a case's traceparent, so none was repeated");
  }
  return { results, problems };
}
