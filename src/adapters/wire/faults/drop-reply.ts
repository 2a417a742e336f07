import { pause } from "../../../base/backoff.ts";
import type { Outcome } from "../message.ts";
import type { Fault } from "./fault.ts";

/** The dependency acts, and the connection closes with no answer, after `silenceMs` if the agent waits that long. */
export function dropReply(silenceMs = 0): Fault {
  return {
    words: silenceMs > 0 ? "timed out" : "reply dropped",
    async apply({ forward, left }): Promise<Outcome> {
      (await forward())?.rest?.destroy();
      await pause(silenceMs, left);
      return undefined;
    },
  };
}
