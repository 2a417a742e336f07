import { UsageError } from "../../base/errors.ts";
import type { Terms } from "../../gate/judge.ts";
import { metricsOf } from "../../gate/metrics.ts";
import { plain } from "../../reports/plain.ts";
import { readReport } from "../report/read.ts";

/** The figures of an earlier gate. A report of `smoke run` serves too, for task success alone. */
export async function readBaseline(path: string | undefined, suite: string): Promise<Terms["baseline"]> {
  if (path === undefined) return undefined;
  const report = await readReport(path);
  const metrics = report.metrics ?? metricsOf(report.cases);
  if ((report.gate?.shard?.count ?? 1) > 1)
    throw new UsageError(`--baseline: ${path} is one shard; merge the shards first`);
  if (metrics.taskSuccess === null) throw new UsageError(`--baseline: ${path} has no figure for task success`);
  // Its figures would be lower than the version deserves, and so would excuse a drop.
  const [problem] = report.gate?.problems ?? [];
  if (problem) throw new UsageError(`--baseline: ${path} is of a gate that was not whole: ${problem}`);
  if (report.suite !== suite) {
    process.stderr.write(`warning: ${plain(`the baseline is of the suite ${report.suite}, not of ${suite}`)}\n`);
  }
  return { run: report.run, metrics };
}
