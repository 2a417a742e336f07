import { type CaseFinding, caseFindingSchema } from "../api/resource/status.ts";

/** The finding on a line of a runner's log. Any other line, or one from another run, is ignored. */
export function findingIn(line: string, run: string): CaseFinding | undefined {
  if (!line.includes('"finding"')) return undefined;
  try {
    const event = JSON.parse(line) as { event?: unknown; run?: unknown };
    return event.event === "finding" && event.run === run ? caseFindingSchema.safeParse(event).data : undefined;
  } catch {
    return undefined;
  }
}
