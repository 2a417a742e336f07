import { asText } from "../../../base/json.ts";
import { type Outcome, withBody, without } from "../message.ts";
import type { Fault } from "./fault.ts";

/** The dependency acts, and its reply keeps its status but gets this body: text as it is, anything else as JSON. */
export function replace(body: unknown): Fault {
  return {
    words: "reply replaced",
    async apply({ forward }): Promise<Outcome> {
      const answer = await forward();
      if (!answer || answer.own) return answer;
      const replaced = withBody(answer, Buffer.from(asText(body)));
      if (replaced.status === 204) replaced.status = 200;
      if (typeof body === "string") return replaced;
      return {
        ...replaced,
        headers: [...without(replaced.headers, /^content-type$/i), ["content-type", "application/json"]],
      };
    },
  };
}
