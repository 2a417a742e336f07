import type { ConfigMaps } from "../api/resource/revision.ts";
import type { PodTemplate } from "../api/resource/spec.ts";
import type { RolloutStatus, Run } from "../api/resource/status.ts";

/** What a Job is for. The platform keeps it with the Job, and gives it back unchanged. */
export interface JobSpec extends Pick<Run, "purpose" | "revision" | "attempt" | "step"> {
  /** The hash of the frozen suite. */
  suite: string;
  excludeTags: string[];
  /** Only these cases; all of them when empty. */
  cases: string[];
}

/** Each is safe to repeat. One with a `version` must be refused if the object has changed since. */
export type Action =
  /** One write, with no precondition: the route's weight goes to 0, or the Service back to stable, with the mark. */
  | { type: "cut-route"; route: string; mark: string }
  | { type: "cut-service"; name: string; revision: string; targetPort: number | string; mark: string }
  | { type: "set-weight"; route: string; weight: number; version?: string }
  /** Creates the Service when there is no `version`. */
  | { type: "set-service"; name: string; revision: string; port: number; targetPort: number | string; version?: string }
  | { type: "create-revision"; revision: string; replicas: number; template: PodTemplate; configMaps: ConfigMaps }
  | { type: "scale-revision"; revision: string; replicas: number }
  /** With its frozen ConfigMaps and its own Service. */
  | { type: "delete-revision"; revision: string }
  | { type: "freeze-suite"; suite: string; text: string }
  | { type: "delete-suite"; suite: string }
  /** Suspended. */
  | { type: "create-job"; name: string; jobSpec: JobSpec }
  /** Only the Job with this uid, and only once. */
  | { type: "start-job"; name: string; uid: string }
  /** A runner that is still going is asked to stop, and may tear its fixtures down. */
  | { type: "delete-job"; name: string; uid: string };

export interface RolloutEvent {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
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
