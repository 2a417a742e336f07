import { type CaseFinding, caseFindingSchema } from "../api/resource/status.ts";
import { isObject, jsonOrText } from "../base/json.ts";

/** The finding on a line of a runner's log. Any other line, or one from another run, is ignored. */
export function findingIn(line: string, run: string): CaseFinding | undefined {
  if (!line.includes('"finding"')) return undefined;
  const event = jsonOrText(line);
  const isOurs = isObject(event) && event.event === "finding" && event.run === run;
  return isOurs ? caseFindingSchema.safeParse(event).data : undefined;
}
