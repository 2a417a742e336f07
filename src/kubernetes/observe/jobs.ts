import * as z from "zod";
import { purposeSchema } from "../../api/resource/status.ts";
import type { JobSpec } from "../../rollout/actions.ts";
import type { JobState } from "../../rollout/observed.ts";
import { ownAnnotations } from "../manifests/owned.ts";
import { conditionOf, type Job, type KubeEvent, type Pod } from "../objects.ts";
import { containerTrouble, hasEnded, runnerOf, schedulingTrouble } from "./pods.ts";

const jobSpecSchema = z.object({
  purpose: purposeSchema,
  revision: z.string(),
  attempt: z.number(),
  step: z.number(),
  suite: z.string(),
  excludeTags: z.array(z.string()),
  cases: z.array(z.string()),
  trial: z.string().optional(),
});

/** Matches no run that is ever wanted, so a Job whose spec was tampered with is never started. */
const noJobSpec: JobSpec = {
  purpose: "step",
  revision: "",
  attempt: 0,
  step: 0,
  suite: "",
  excludeTags: [],
  cases: [],
};

/** A pod on a lost node stays for ever. By this long after its grace period, it is taken for dead. */
const lostNodeMs = 60_000;

const eviction = "its pod was evicted";

export function jobSpecOf(job: Job): JobSpec {
  try {
    return jobSpecSchema.parse(JSON.parse(job.metadata.annotations?.[ownAnnotations.jobSpec] ?? ""));
  } catch {
    return noJobSpec;
  }
}

/** Read from the runner's container, which knows seconds before the Job's conditions do and needs no sidecar to exit. */
export function stateOf(job: Job, pods: readonly Pod[], warnings: readonly KubeEvent[] = []): JobState {
  const [pod] = pods;
  if (pods.length > 1) return { is: "lost", message: "it has had more than one pod" };
  const loss = lossOf(job, pod);
  const evicted = loss?.startsWith(eviction) || undefined;
  const exit = pod && runnerOf(pod)?.state?.terminated;
  if (pod && exit) {
    const message = exit.message ?? (exit.reason === "Error" || exit.reason === "Completed" ? "" : (exit.reason ?? ""));
    return { is: "exited", code: exit.exitCode, message, lingering: hasLiveSidecar(pod), loss, evicted };
  }
  const warning = latestWarning(warnings, (pod ?? job).metadata.uid);
  if (loss) return { is: "lost", message: !pod && warning ? `${loss}; ${warning}` : loss, evicted };
  if (!pod)
    return job.spec.suspend ? { is: "suspended" } : { is: "starting", message: warning ?? "no pod was made for it" };
  if (runnerOf(pod)?.state?.running) return { is: "running" };
  const trouble = containerTrouble(pod);
  return {
    is: "starting",
    message: trouble?.message ?? schedulingTrouble(pod) ?? warning,
    stuck: trouble !== undefined,
  };
}

export function maySendTurns(pod: Pod, now: number): boolean {
  const { deletionTimestamp } = pod.metadata;
  if (deletionTimestamp && now > Date.parse(deletionTimestamp) + lostNodeMs) return false;
  return !hasEnded(pod) && !runnerOf(pod)?.state?.terminated;
}

/** The scheduler's stays long after it has ceased to be true, and the pod's own condition says the same. */
function latestWarning(warnings: readonly KubeEvent[], uid: string): string | undefined {
  const latest = warnings
    .filter(({ involvedObject, reason }) => involvedObject.uid === uid && reason !== "FailedScheduling")
    .toSorted((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? ""))
    .at(-1);
  return latest && `${latest.reason}: ${latest.message}`;
}

function lossOf(job: Job, pod: Pod | undefined): string | undefined {
  const failed = ["FailureTarget", "Failed"].map((type) => conditionOf(job.status?.conditions, type));
  if (failed.some((condition) => condition?.reason === "DeadlineExceeded")) return "it overran spec.smoke.deadline";
  if (job.spec.suspend && job.metadata.annotations?.[ownAnnotations.started] !== "false")
    return "somebody suspended it";
  if (!pod && failed.some((condition) => condition?.reason === "PodFailurePolicy")) return eviction;
  if (!pod)
    return job.status?.failed || job.status?.succeeded || failed.some(Boolean) ? "its pod was deleted" : undefined;
  const disruption = conditionOf(pod.status?.conditions, "DisruptionTarget");
  if (disruption?.status === "True") return `${eviction} (${disruption.reason})`;
  if (pod.metadata.deletionTimestamp) return "its pod was deleted";
  if (!hasEnded(pod) || runnerOf(pod)?.state?.terminated) return undefined;
  return `its pod failed: ${pod.status?.message ?? pod.status?.reason ?? containerTrouble(pod)?.message ?? pod.status?.phase}`;
}

/** Kubernetes ends the sidecars that are init containers by itself. */
function hasLiveSidecar(pod: Pod): boolean {
  return !hasEnded(pod) && (pod.status?.containerStatuses?.some(({ state }) => !state?.terminated) ?? false);
}
