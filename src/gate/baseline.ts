import type { Report } from "../api/report.ts";
import { UsageError } from "../base/errors.ts";
import type { Terms } from "./judge.ts";
import { metricsOf } from "./metrics.ts";

/** The figures of an earlier gate. A report of `smoke run` serves too, for task success alone. */
export function baselineOf(report: Report, source: string): Terms["baseline"] {
  const refuse = (why: string): UsageError => new UsageError(`--baseline: ${source} ${why}`);
  const metrics = report.metrics ?? metricsOf(report.cases);
  if (report.rejudged) throw refuse("comes from --rejudge, and is no run of its own");
  if ((report.gate?.shard?.count ?? 1) > 1) throw refuse("is one shard; merge the shards first");
  if (metrics.taskSuccess === null) throw refuse("has no figure for task success");
  // Its figures would be lower than the version deserves, and so would excuse a drop.
  const [problem] = report.gate?.problems ?? [];
  if (problem) throw refuse(`is of a gate that was not whole: ${problem}`);
  return { run: report.run, metrics };
}
