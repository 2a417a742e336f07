import type { LiveCounts } from "../api/live.ts";
import type { ConfigMaps } from "../api/resource/revision.ts";
import type { SmokeRollout } from "../api/resource/rollout.ts";
import type { CaseFinding } from "../api/resource/status.ts";
import type { JobProgress } from "../api/watch-job.ts";
import type { Action, Fingerprint, JobSpec, OwnRoute } from "./actions.ts";

/** Everything that a decision rests on. The lists hold only what this rollout owns, unless they say otherwise. */
export interface Observed {
  rollout: SmokeRollout;
  /** The live contents of `versionedConfigMaps(spec)` and of the suite's ConfigMap. */
  configMaps: ConfigMaps;
  revisions: ObservedRevision[];
  /** The hashes of the frozen suites. */
  suites: string[];
  services: ObservedService[];
  /** The route named by `routeName(rollout)`, if it exists. */
  route?: ObservedRoute;
  /** The controller's own route exists, and is not that one. */
  spareRoute?: boolean;
  /** Some of what is listed here has this rollout's label, and no owner. */
  unadopted?: boolean;
  jobs: ObservedJob[];
  /** The Jobs that run `smoke watch`, which are not among `jobs`. */
  watches?: ObservedWatch[];
  /** Runners that may still be sending turns, those of deleted Jobs included. */
  runners: number;
  /** Other people's Services in the namespace. */
  foreignServices?: { name: string; selector?: Record<string, string> }[];
  /** Why the resource could not be read whole. The fields at fault hold their defaults. */
  unreadable?: string;
  /** An action that the platform will never carry out. The loop fills this in. */
  refused?: { action: Action; message: string };
}

export interface ObservedRevision {
  revision: string;
  /** Pods asked for. */
  replicas: number;
  /** Pods that are ready and not on their way out. */
  ready: number;
  /** Its Deployment or one of its frozen ConfigMaps has gone. */
  incomplete?: boolean;
  /** `missing`: the platform keeps backups, and has none of this revision. */
  backup?: "kept" | "missing";
  /** Why a pod is not ready. `hopeless` means that waiting will not help, as in a crash loop. */
  trouble?: { message: string; hopeless: boolean };
  labels?: Record<string, string>;
  fingerprint?: Fingerprint;
  /** The latest restart that it was given, and whether every pod is from since. */
  restart?: { at: string; replaced: boolean };
}

export interface ObservedService {
  name: string;
  version: string;
  /** The revision that it selects; empty when it selects none. */
  revision: string;
  port: number;
  targetPort: number | string;
  /** The revisions of the ready pods that it sends requests to. This lags behind `revision`. */
  endpoints: string[];
  standsInFor?: string;
  /** Its settings are not those of `spec.service`. */
  outdated?: boolean;
  mark?: string;
}

export interface ObservedRoute {
  version: string;
  /** The canary's share; undefined unless every rule of ours splits exactly 100 in the same way. */
  weight?: number;
  /**
   * `pending`: no gateway has answered for its latest change. `unprogrammed`: its Gateway says that it could not carry
   * its routes out. `unrelated`: no rule names both Services.
   */
  state: "accepted" | "pending" | "unprogrammed" | "refused" | "unrelated";
  message?: string;
  /** Worth knowing, and in nobody's way. */
  notes?: string[];
  mark?: string;
  /** For the controller's own. `outdated`: it is not what `spec.traffic` describes. `answered`: by any gateway, ever. */
  own?: Omit<OwnRoute, "weight"> & { outdated: boolean; answered: boolean };
}

export interface ObservedJob {
  name: string;
  uid: string;
  jobSpec: JobSpec;
  state: JobState;
  /** What its log has reported so far. */
  findings: CaseFinding[];
}

export interface ObservedWatch {
  name: string;
  uid: string;
  fingerprint: string;
  state: JobState;
  log: WatchLog;
}

export type WatchProgress = JobProgress & { at: string; judgedUntil: string; counts: LiveCounts };

/** What a watch's log has reported so far. */
export interface WatchLog {
  progress?: WatchProgress;
  harm?: { reason: "LiveFinding" | "LiveRegression"; message: string; traceIds: string[] };
  /** It has ended, so `progress` has its last counts and vouches for nothing. */
  isOver?: boolean;
}

export type JobState =
  | { is: "suspended" }
  /** Started, but its runner is not running yet. `stuck` marks a cause that seldom clears, such as a failed pull. */
  | { is: "starting"; message?: string; stuck?: boolean }
  | { is: "running" }
  /** `message` is the termination message. `lingering`: a sidecar keeps the pod alive. `loss`: why it was told to stop. */
  | { is: "exited"; code: number; message: string; lingering?: boolean; loss?: string; evicted?: boolean }
  /** It will give no verdict: past its deadline, its pod deleted, or `evicted` or pre-empted by the cluster. */
  | { is: "lost"; message: string; evicted?: boolean };
