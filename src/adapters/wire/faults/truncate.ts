import { decompressed } from "../body.ts";
import { type Outcome, withBody } from "../message.ts";
import type { Fault } from "./fault.ts";

/** A well-formed reply that holds only the start of the body: half of it, or so many bytes, but never all. */
export function truncate(bytes: true | number): Fault {
  return {
    words: "reply truncated",
    async apply({ forward }): Promise<Outcome> {
      const answer = await forward();
      if (!answer || answer.own) return answer;
      const whole = decompressed(answer.headers, answer.body) ?? answer.body;
      // With no body to cut short, the reply ends before its head.
      if (whole.length === 0 && !answer.rest) return undefined;
      return withBody(
        answer,
        whole.subarray(0, bytes === true ? whole.length >> 1 : Math.min(bytes, whole.length - 1)),
      );
    },
  };
}
