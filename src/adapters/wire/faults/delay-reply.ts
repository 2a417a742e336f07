import { pause } from "../../../base/backoff.ts";
import { formatDuration } from "../../../base/duration.ts";
import type { Outcome } from "../message.ts";
import type { Fault } from "./fault.ts";

/** The dependency acts at once, and only its reply is late: the agent's timeout fires after the write is made. */
export function delayReply(ms: number): Fault {
  return {
    words: `reply delayed by ${formatDuration(ms)}`,
    async apply({ forward, left }): Promise<Outcome> {
      const outcome = await forward();
      await pause(ms, left);
      return outcome;
    },
  };
}
