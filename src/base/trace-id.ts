import { randomBytes } from "node:crypto";

/** It stands outside the last seven bytes, which samplers need to be random. */
const mark = "5a0ce6a7";

/** The id of a trace that a suite starts. It bears a mark, so that a watch can leave the suite's turns out. */
export function suiteTraceId(): string {
  return `${randomBytes(4).toString("hex")}${mark}${randomBytes(8).toString("hex")}`;
}

export function isSuiteTrace(traceId: string): boolean {
  return traceId.startsWith(mark, 8);
}
