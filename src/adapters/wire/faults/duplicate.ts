import type { Outcome } from "../message.ts";
import type { Fault } from "./fault.ts";

/** Delivers the same bytes twice, as a mesh or a queue may. The agent gets the first reply. */
export function duplicate(): Fault {
  return {
    words: "delivered twice",
    async apply({ forward }): Promise<Outcome> {
      const first = await forward();
      (await forward())?.rest?.destroy();
      return first;
    },
  };
}
