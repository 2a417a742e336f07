import { labels, names, runnerContainer } from "../api/resource/names.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import { jobsIn } from "../api/resource/status.ts";
import { packedReportIn } from "../controller/kept-report.ts";
import { type Api, hasStatus } from "./api.ts";
import { kinds, pathOf } from "./kinds.ts";
import { ownedMetadata } from "./manifests/owned.ts";
import { runnerOf } from "./observe/pods.ts";
import type { Snapshot } from "./observe/snapshot.ts";

export const reportKey = "report.json.gz";
const logTimeoutMs = 15_000;

export async function packedReportInLog(
  api: Api,
  namespace: string,
  pod: string,
  job: string,
): Promise<string | undefined> {
  const path = pathOf(kinds.pod, namespace, pod, "log");
  for await (const line of api.lines(path, { container: runnerContainer }, AbortSignal.timeout(logTimeoutMs))) {
    const packed = packedReportIn(line, job);
    if (packed) return packed;
  }
  return undefined;
}

/** Copies the report of each run that did not pass to a ConfigMap, since a pod's log goes with its node. */
export class KeptReports {
  readonly #api: Api;
  readonly #fence: () => Promise<void>;
  readonly #copying = new Set<string>();

  constructor(api: Api, fence: () => Promise<void>) {
    this.#api = api;
    this.#fence = fence;
  }

  /** Keeps those that the status names, and no others. What fails is done at the next reading. */
  async update({ rollout, pods, frozen }: Snapshot): Promise<void> {
    const wanted = jobsIn(rollout.status);
    for (const { metadata } of frozen) {
      const job = metadata.labels?.[labels.run];
      if (job === undefined) continue;
      if (wanted.delete(job)) continue;
      await this.#fence();
      await this.#api.delete(kinds.configMap, metadata.namespace, metadata.name, metadata.uid);
    }
    for (const pod of pods) {
      const { uid, name } = pod.metadata;
      const job = pod.metadata.labels?.[labels.run] ?? "";
      if (!wanted.has(job) || !runnerOf(pod)?.state?.terminated?.exitCode || this.#copying.has(uid)) continue;
      this.#copying.add(uid);
      await this.#copy(rollout, name, job).finally(() => this.#copying.delete(uid));
    }
  }

  /** A run that printed no report gets an empty ConfigMap, so that its log is read only once. */
  async #copy(rollout: SmokeRollout, pod: string, job: string): Promise<void> {
    const { namespace } = rollout.metadata;
    const binaryData = { [reportKey]: await packedReportInLog(this.#api, namespace, pod, job) };
    const metadata = ownedMetadata(rollout, names.keptReport(job), { [labels.run]: job });
    await this.#fence();
    await this.#api.create(kinds.configMap, namespace, { metadata, immutable: true, binaryData }).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }
}
