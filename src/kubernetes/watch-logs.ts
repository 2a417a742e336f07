import { setTimeout } from "node:timers/promises";
import { labels } from "../api/resource/names.ts";
import { withLine } from "../controller/jobs.ts";
import type { WatchLog } from "../rollout/observed.ts";
import type { Api } from "./api.ts";
import { followLog } from "./log.ts";
import { isOwnedBy, type Job, type Pod } from "./objects.ts";
import { runnerOf } from "./observe/pods.ts";

/** Progress says all in each line, so the end of a log is all that needs reading. */
const tailLines = 20;
const catchUpMs = 3000;

export interface FollowedWatch {
  pod: Pod;
  log: WatchLog;
  /** Its container has exited, and all that it wrote has been read. */
  isRead: boolean;
}

/** Follows the logs of one rollout's watches. */
export class WatchLogs {
  readonly #api: Api;
  readonly #changed: () => void;
  readonly #byPod = new Map<string, FollowedWatch & { stop: AbortController }>();

  constructor(api: Api, changed: () => void) {
    this.#api = api;
    this.#changed = changed;
  }

  of(job: Job): FollowedWatch | undefined {
    return [...this.#byPod.values()].find(({ pod }) => isOwnedBy(pod, job.metadata.uid));
  }

  follow(pods: readonly Pod[]): void {
    for (const pod of pods.filter(({ metadata }) => metadata.labels?.[labels.watch])) {
      const followed = this.#byPod.get(pod.metadata.uid);
      const state = runnerOf(pod)?.state;
      if (followed && !hasExited(followed.pod)) followed.pod = pod;
      if (!followed && (state?.running || state?.terminated)) this.#start(pod);
    }
  }

  /** Gives the logs a moment to be read up to the present, or a new controller would take every watch for dead. */
  async catchUp(pods: readonly Pod[]): Promise<void> {
    this.follow(pods);
    const began = Date.now();
    const isBehind = ({ log, isRead }: FollowedWatch): boolean =>
      !isRead && !log.harm && !(Date.parse(log.progress?.at ?? "") > began - catchUpMs);
    while ([...this.#byPod.values()].some(isBehind) && Date.now() < began + catchUpMs) await setTimeout(20);
  }

  /** Forgets every pod but these. */
  keepOnly(pods: readonly Pod[]): void {
    for (const [uid, { stop }] of this.#byPod) {
      if (pods.some(({ metadata }) => metadata.uid === uid)) continue;
      stop.abort();
      this.#byPod.delete(uid);
    }
  }

  #start(pod: Pod): void {
    const followed = { pod, log: {}, isRead: false, stop: new AbortController() };
    this.#byPod.set(pod.metadata.uid, followed);
    void followLog(this.#api, {
      namespace: pod.metadata.namespace,
      pod: pod.metadata.name,
      tailLines,
      signal: followed.stop.signal,
      finished: () => hasExited(followed.pod),
      line: (text) => {
        followed.log = withLine(followed.log, text);
        this.#changed();
      },
    }).then(() => {
      followed.isRead = true;
      this.#changed();
    });
  }
}

function hasExited(pod: Pod): boolean {
  return runnerOf(pod)?.state?.terminated !== undefined;
}
