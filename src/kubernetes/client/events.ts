import type { RunEvent } from "../../api/event.ts";
import { eventIn } from "../../api/event-line.ts";
import { pause } from "../../base/backoff.ts";
import { hasStatus } from "../api.ts";
import { kinds } from "../kinds.ts";
import { followLog, type LogOptions } from "../log.ts";
import type { Rollouts } from "./rollouts.ts";

/** Follows a Job's log from the moment that it has a pod. Without the right to see pods, it gives nothing. */
export async function followJobLog(
  { api, namespace }: Rollouts,
  job: string,
  options: Omit<LogOptions, "namespace" | "pod">,
): Promise<void> {
  const { signal } = options;
  let pod: string | undefined;
  while (!signal.aborted) {
    try {
      const { items } = await api.list(kinds.pod, namespace, { labelSelector: `job-name=${job}` });
      pod = items[0]?.metadata.name;
    } catch (error) {
      if (hasStatus(error, 403)) return;
    }
    if (pod) break;
    await pause(500, signal);
  }
  if (pod) await followLog(api, { ...options, namespace, pod });
}

/** Gives a Job's events until its last, or until the signal. They are for show: a verdict comes from the status. */
export async function followEvents(
  rollouts: Rollouts,
  job: string,
  onEvent: (event: RunEvent) => void,
  signal: AbortSignal,
): Promise<void> {
  let finished = false;
  const line = (text: string): void => {
    const event = eventIn(text, job);
    if (!event || signal.aborted) return;
    finished ||= event.event === "run-finished";
    onEvent(event);
  };
  await followJobLog(rollouts, job, { line, signal, finished: () => finished });
}
