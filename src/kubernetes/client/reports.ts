import type { Report } from "../../api/report.ts";
import { labels, names } from "../../api/resource/names.ts";
import type { Attempt } from "../../api/resource/status.ts";
import { unpackReport } from "../../controller/kept-report.ts";
import { packedReportInLog, reportKey } from "../kept-reports.ts";
import { kinds } from "../kinds.ts";
import type { Pod } from "../objects.ts";
import { runnerOf } from "../observe/pods.ts";
import type { Rollouts } from "./rollouts.ts";

/** A run's full report: the kept one, or else the one in its pod's log, for as long as the pod lasts. */
export async function readRunReport({ api, namespace }: Rollouts, job: string): Promise<Report | undefined> {
  const kept = await api.get<{ binaryData?: Record<string, string> }>(
    kinds.configMap,
    namespace,
    names.keptReport(job),
  );
  let packed = kept?.binaryData?.[reportKey];
  if (!kept) {
    const [pod] = (await api.list<Pod>(kinds.pod, namespace, { labelSelector: `${labels.run}=${job}` })).items;
    if (pod && !runnerOf(pod)?.state?.waiting) packed = await packedReportInLog(api, namespace, pod.metadata.name, job);
  }
  return packed === undefined ? undefined : unpackReport(packed, job);
}

/** The report of the attempt's run at `step`, or of its last that has one: a rollback may have cut a later one short. */
export async function readAttemptReport(rollouts: Rollouts, attempt: Attempt, step?: number): Promise<Report> {
  const runs = attempt.runs.filter((one) => one.step === (step ?? one.step)).reverse();
  const [run] = runs;
  if (!run) throw new Error(`attempt ${attempt.number} has no run${step === undefined ? "" : ` at step ${step}`}`);
  for (const { job } of attempt.failure?.findings.length ? [run] : runs) {
    const report = await readRunReport(rollouts, job);
    if (report) return report;
  }
  const why = "it is still running, it was stopped, or it passed and its pod has gone";
  throw new Error(`the run ${run.job} has no report: ${why}`);
}
