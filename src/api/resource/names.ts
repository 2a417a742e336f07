import { digest } from "./revision.ts";

export const labels = {
  /** On everything that the controller makes, Jobs' pods included. Its value is the rollout's name. */
  owner: "smokegate.dev/owner",
  /** On the agent's pods alone, so that no Service or autoscaler counts a Job's pod. */
  rollout: "smokegate.dev/rollout",
  revision: "smokegate.dev/revision",
  /** On a Job's pod, and on its kept report. Its value is the Job's name. */
  run: "smokegate.dev/run",
  /** On a watch's Job, and on its pod. Its value is the Job's name. */
  watch: "smokegate.dev/watch",
  /** On a frozen suite. Its value is the suite's hash. */
  suite: "smokegate.dev/suite",
  /** On the copy from which a revision's objects are put back. Its value is the revision. */
  backup: "smokegate.dev/backup",
} as const;

export const releaseAnnotation = "smokegate.dev/release";

/** The container of a Job's pod that runs the suite. */
export const runnerContainer = "smoke";

/** The Services' port that customers and the suite come through. */
export const mainPortName = "http";

/** Leaves room for the suffixes below within Kubernetes' 63 characters. */
export const maxNameLength = 45;
/** A rollout's name is also the start of its Services' names. */
export const namePattern = "^[a-z]([-a-z0-9]*[a-z0-9])?$";

export const names = {
  stableService: (rollout: string): string => `${rollout}-stable`,
  canaryService: (rollout: string): string => `${rollout}-canary`,
  /** A revision's Deployment, and its own Service. */
  revision: (rollout: string, revision: string): string => `${rollout}-${revision}`,
  frozenConfigMap: (rollout: string, revision: string, source: string): string =>
    `${rollout}-${revision}-${source.length <= 150 ? source : digest(source)}`,
  backup: (rollout: string, revision: string): string => `${rollout}-backup-${revision}`,
  frozenSuite: (rollout: string, suite: string): string => `${rollout}-suite-${suite}`,
  job: (rollout: string, uid: string, run: number): string => `${rollout}-${digest(uid)}-${run}`,
  watch: (rollout: string, uid: string, attempt: number): string => `${rollout}-${digest(uid)}-w${attempt}`,
  keptReport: (job: string): string => `${job}-report`,
  /** The annotation that a rollback leaves where it cut the traffic. Several rollouts may share one route. */
  failureMark: (rollout: string): string => `failed.smokegate.dev/${rollout}`,
};
