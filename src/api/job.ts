import type { Check } from "./finding.ts";
import type { Verdict } from "./verdict.ts";

/** The variables through which the controller briefs the runner in a Job. */
export const jobVariables = {
  target: "SMOKE_TARGET",
  revision: "SMOKE_REVISION",
  relayUrl: "SMOKE_RELAY_URL",
  run: "SMOKE_RUN_ID",
  terminationLog: "SMOKE_TERMINATION_LOG",
  /** Set, the run ends its log with its whole report. */
  logReport: "SMOKE_LOG_REPORT",
} as const;

/** In the message of a finding that tells of the relay's own trouble, such as a restart, and nothing of the agent. */
export const relayFault = "Smokegate's relay failed, not the agent";

export function isRelayFault({ check, message }: { check: string; message: string }): boolean {
  return check === "evidence" && message.includes(relayFault);
}

/** Kubernetes cuts termination messages off at 12 KiB for all of a pod. This leaves room for five sidecars. */
export const terminationMessageBytes = 2048;

/** What the runner writes to the termination log as it exits. `findings` holds as many as fit, first ones first. */
export interface TerminationMessage {
  run: string;
  /** `invalid`: the suite could not be run, and `message` says why. */
  verdict: Verdict | "invalid";
  message?: string;
  findings: { case: string; check: Check; verdict: "failed" | "inconclusive"; message: string }[];
}
