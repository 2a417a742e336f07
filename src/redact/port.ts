import type { Finding } from "../api/finding.ts";
import type { CaseResult } from "../api/report.ts";

/** Takes secrets and masked personal data out of all that leaves a run. */
export interface Redactor {
  /** For credentials that turn up during a run: a token, a header's value, a URL's password. */
  addSecret(value: string): void;
  /** Notes the values of masked and credential-like fields anywhere in the data, in any notation, to remove them from text too. */
  learn(data: unknown): void;
  /** Also removes a secret's encoded forms, and a start of one that was clipped with "…". */
  text(text: string): string;
  /** A copy without the values of masked and credential-like fields, and with its text cleaned. */
  data(data: unknown): unknown;
  /**
   * A finding's message while evidence is still to come. It stops with "…" before what a later span or record might
   * mask: any quote of the agent if the suite masks fields, and otherwise a word that could be a token.
   */
  early(finding: Finding): string;
  /** `isCutShort`: not all of the evidence came, so the replies get the caution of `early`. */
  result(result: CaseResult, options?: { isCutShort?: boolean }): CaseResult;
}
