import type { CaseResult } from "../api/report.ts";

/** Takes secrets and masked personal data out of all that leaves a run. */
export interface Redactor {
  /** For credentials that turn up during a run: a token, a header's value, a URL's password. */
  addSecret(value: string): void;
  /** Notes the values of masked and credential-like fields anywhere in the data, to remove them from text too. */
  learn(data: unknown): void;
  /** Also removes a secret's encoded forms, and a start of one that was clipped with "…". */
  text(text: string): string;
  /** A copy without the values of masked and credential-like fields, and with its text cleaned. */
  data(data: unknown): unknown;
  result(result: CaseResult): CaseResult;
}
