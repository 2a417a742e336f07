import type { StableRecord } from "../api/live.ts";
import type { RuleHashes } from "../api/record.ts";
import type { ConfigMaps } from "../api/resource/revision.ts";
import type { PodTemplate } from "../api/resource/spec.ts";
import type { CaseFinding, RolloutStatus, Run } from "../api/resource/status.ts";
import type { Metric } from "../api/resource/watch.ts";

/** What a Job is for. The platform keeps it with the Job, and gives it back unchanged. */
export interface JobSpec extends Pick<Run, "purpose" | "revision" | "attempt" | "step"> {
  /** The hash of the frozen suite. */
  suite: string;
  excludeTags: string[];
  /** Only these cases; all of them when empty. */
  cases: string[];
  /** The copy of the revision that is to be tested in its place. */
  trial?: string;
}

/** What a rollout's `smoke watch` is to do. */
export interface WatchSpec {
  candidate?: string;
  stable: string;
  /** The hash of the frozen suite. */
  suite: string;
  metrics: Metric[];
  /** What earlier watches saw stable do, and under which rules. */
  record?: StableRecord;
  rules?: RuleHashes;
  /** The platform keeps it with the Job, and gives it back unchanged. */
  fingerprint: string;
}

/** For affinity: the stamps on the responses of the two Services, and the revisions whose stamps are honoured. */
export interface Stamps {
  stable?: string;
  canary?: string;
  pinned: string[];
}

/** What the controller's own route says, besides the spec. */
export interface OwnRoute {
  weight: number;
  stamps?: Stamps;
  /** Why its gateway cannot do affinity. The route keeps this, so that the filters are not put on again. */
  affinityRefusal?: string;
}

/** What a revision is made of, by subject: an image by its name, and anything else by its hash. */
export type Fingerprint = Record<string, string>;

/** Each is safe to repeat. One with a `version` must be refused if the object has changed since. */
export type Action =
  /** One write, with no precondition: the route's weight goes to 0, or the Service back to stable, with the mark. */
  | { type: "cut-route"; route: string; revision: string; mark: string }
  | { type: "cut-service"; name: string; revision: string; targetPort: number | string; mark: string }
  | { type: "set-weight"; route: string; weight: number; version?: string }
  /** The controller's own route, whole. Creates it when there is no `version`. */
  | ({ type: "set-route"; version?: string } & OwnRoute)
  | { type: "delete-route" }
  /** Creates the Service when there is no `version`. `standsInFor`: stable, while its Service selects the candidate. */
  | {
      type: "set-service";
      name: string;
      revision: string;
      port: number;
      targetPort: number | string;
      standsInFor?: string;
      version?: string;
    }
  /** The rest of `spec.service`. It is a write of its own, so that a setting which is refused holds no selector back. */
  | { type: "configure-service"; name: string; version: string }
  | {
      type: "create-revision";
      revision: string;
      replicas: number;
      template: PodTemplate;
      configMaps: ConfigMaps;
      fingerprint?: Fingerprint;
    }
  /** One pod of the revision under another name, with the same frozen ConfigMaps. */
  | { type: "copy-revision"; revision: string; as: string }
  /** Saves its Deployment and frozen ConfigMaps, or makes again from that copy whichever of them are missing. */
  | { type: "back-up-revision" | "restore-revision"; revision: string }
  | { type: "restart-revision"; revision: string; at: string }
  | { type: "scale-revision"; revision: string; replicas: number }
  /** With its frozen ConfigMaps, its backup and its own Service. */
  | { type: "delete-revision"; revision: string }
  | { type: "freeze-suite"; suite: string; text: string }
  | { type: "delete-suite"; suite: string }
  /** Suspended. */
  | { type: "create-job"; name: string; jobSpec: JobSpec }
  /** Only the Job with this uid, and only once. */
  | { type: "start-job"; name: string; uid: string }
  /** A runner that is still going is asked to stop, and may tear its fixtures down. */
  | { type: "delete-job"; name: string; uid: string }
  /** It starts at once, since it sends nothing. */
  | { type: "create-watch"; name: string; watchSpec: WatchSpec }
  | { type: "delete-watch"; name: string; uid: string }
  /** Takes back what a deleted rollout of this name has left with no owner. */
  | { type: "adopt" };

export interface RolloutEvent {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  /** What it is about, for a notification. */
  about?: {
    revision?: string;
    release?: string;
    attempt?: number;
    step?: number;
    reason?: string;
    findings?: CaseFinding[];
  };
}

/** Carried out in this order. If the status cannot be written, the actions are dropped. */
export interface Decision {
  /** Takes traffic away. It goes before everything else, and its failure stops nothing. */
  rollback: Action[];
  /** The rollback's cause cannot be an artefact of a stale cache, so it need not wait for a live read. */
  certain: boolean;
  status: RolloutStatus;
  actions: Action[];
  events: RolloutEvent[];
  /** When to decide again, even if nothing has changed. */
  recheckAfterMs?: number;
}
