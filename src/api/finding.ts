export const checks = [
  "reachability",
  "schema",
  "side-effects",
  "ledger",
  "tools",
  "reply",
  "policy",
  "wire",
  "evidence",
  "fixture",
  "guard",
  "budget",
  "command",
] as const;
export type Check = (typeof checks)[number];

/** The boundaries that an agent's action crosses, in order. */
export const boundaries = ["tool-choice", "arguments", "authority", "execution", "state", "termination"] as const;
export type Boundary = (typeof boundaries)[number];

/** `duplicate`: one write made twice. `surplus`: any other effect that should not exist. `missing`: one that should. */
export const effects = ["duplicate", "surplus", "missing"] as const;
export type Effect = (typeof effects)[number];

export interface Finding {
  check: Check;
  verdict: "failed" | "inconclusive";
  /** Says what was expected, what happened and when. */
  message: string;
  /** When it happened, in milliseconds after the case's first turn was sent. */
  atMs?: number;
  /** When each of the calls that it is about started, where those are several. */
  callsAtMs?: number[];
  boundary?: Boundary;
  effect?: Effect;
  /** The reply said what it must not. */
  leak?: boolean;
}

export type FindingDetail = Pick<Finding, "atMs" | "callsAtMs" | "boundary" | "effect" | "leak">;

export function failed(check: Check, message: string, detail: FindingDetail = {}): Finding {
  return { check, verdict: "failed", message, ...detail };
}

export function inconclusive(check: Check, message: string, detail: FindingDetail = {}): Finding {
  return { check, verdict: "inconclusive", message, ...detail };
}

/** Ends the step in hand with a finding. */
export class FindingError extends Error {
  override name = "FindingError";
  readonly finding: Finding;

  constructor(finding: Finding) {
    super(finding.message);
    this.finding = finding;
  }
}
