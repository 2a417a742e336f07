import { runnerContainer } from "../../api/resource/names.ts";
import type { ObservedRevision } from "../../rollout/observed.ts";
import { type ContainerStatus, conditionOf, type Pod } from "../objects.ts";

const ordinaryWaits = ["ContainerCreating", "PodInitializing"];
const lastingWaits = ["InvalidImageName", "ErrImageNeverPull"];
/** An agent may crash once or twice while a dependency starts. */
const crashLoopRestarts = 3;

export function isReady(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && conditionOf(pod.status?.conditions, "Ready")?.status === "True";
}

export function runnerOf(pod: Pod): ContainerStatus | undefined {
  return pod.status?.containerStatuses?.find(({ name }) => name === runnerContainer);
}

export function hasEnded(pod: Pod): boolean {
  return pod.status?.phase === "Failed" || pod.status?.phase === "Succeeded";
}

/** What is wrong with one of its containers, if anything is. */
export function containerTrouble(pod: Pod): ObservedRevision["trouble"] {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  for (const { name, ready, state, restartCount = 0 } of [...initContainerStatuses, ...containerStatuses]) {
    if (ready) continue;
    const reason = state?.waiting?.reason ?? "";
    if (reason === "CrashLoopBackOff" || state?.terminated?.exitCode) {
      return { message: `the container ${name} keeps crashing`, hopeless: restartCount >= crashLoopRestarts };
    }
    if (reason !== "" && !ordinaryWaits.includes(reason)) {
      const message = [reason, state?.waiting?.message].filter(Boolean).join(": ");
      return { message, hopeless: lastingWaits.includes(reason) };
    }
  }
  return undefined;
}

export function schedulingTrouble(pod: Pod): string | undefined {
  const scheduled = conditionOf(pod.status?.conditions, "PodScheduled");
  return scheduled?.status === "False" ? `${scheduled.reason}: ${scheduled.message}` : undefined;
}
