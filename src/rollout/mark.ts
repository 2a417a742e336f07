import * as z from "zod";
import { type Attempt, type Failure, failureSchema } from "../api/resource/status.ts";
import { jsonOrText } from "../base/json.ts";
import type { Situation } from "./situation.ts";

const markSchema = z.object({ uid: z.string(), attempt: z.number(), failure: failureSchema });

/** It travels in the write that cuts the traffic, so a controller that dies before the status is written loses nothing. */
export function markFor({ rollout }: Situation, attempt: Attempt, failure: Failure): string {
  const jobSpec = { ...failure, findings: failure.findings.slice(0, 1) };
  return JSON.stringify({ uid: rollout.metadata.uid, attempt: attempt.number, failure: jobSpec });
}

/** A mark from a later attempt counts too: it shows that this one is over. */
export function markedFailure({ observed, rollout }: Situation, attempt: Attempt): Failure | undefined {
  return [observed.route, ...observed.services]
    .map((object) => (object?.mark ? markSchema.safeParse(jsonOrText(object.mark)).data : undefined))
    .find((mark) => mark?.uid === rollout.metadata.uid && mark.attempt >= attempt.number)?.failure;
}
