import { labels } from "../../api/resource/names.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import type { WatchGrant } from "../../api/watch-job.ts";
import type { ObservedWatch } from "../../rollout/observed.ts";
import { ownAnnotations } from "../manifests/owned.ts";
import { isOwnedBy, type Job, type KubeEvent, type Pod } from "../objects.ts";
import type { FollowedWatch } from "../watch-logs.ts";
import { stateOf } from "./jobs.ts";
import { hasEnded } from "./pods.ts";

export function isWatch({ metadata }: Job): boolean {
  return metadata.labels?.[labels.watch] !== undefined;
}

export function observeWatch(
  job: Job,
  { pods, warnings }: { pods: Pod[]; warnings: KubeEvent[] },
  followed: FollowedWatch | undefined,
): ObservedWatch {
  const { name, uid, annotations } = job.metadata;
  const own = pods.filter((pod) => isOwnedBy(pod, uid));
  const state = stateOf(job, own, warnings);
  // Its last lines may tell of harm, so it must not be replaced before they have been read.
  const isUnread = state.is === "exited" && state.code === 1 && !followed?.isRead;
  return {
    name,
    uid,
    fingerprint: annotations?.[ownAnnotations.fingerprint] ?? "",
    state: isUnread ? { is: "running" } : state,
    log: followed?.log ?? {},
  };
}

/** A pod on the host's network shares its address, and one that has ended has given its address up. */
export function watchedPods({ metadata: { namespace, name } }: SmokeRollout, pods: readonly Pod[]): WatchGrant {
  return {
    namespace,
    rollout: name,
    pods: pods
      .filter(({ metadata }) => metadata.labels?.[labels.rollout] === name)
      .map((pod) => ({
        name: pod.metadata.name,
        revision: pod.metadata.labels?.[labels.revision] ?? "",
        addresses: pod.spec?.hostNetwork || hasEnded(pod) ? [] : (pod.status?.podIPs ?? []).map(({ ip }) => ip),
      })),
  };
}
