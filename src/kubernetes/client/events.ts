import * as z from "zod";
import type { RunEvent } from "../../api/event.ts";
import { checks } from "../../api/finding.ts";
import { labels } from "../../api/resource/names.ts";
import { verdicts } from "../../api/verdict.ts";
import { pause } from "../../base/backoff.ts";
import { hasStatus } from "../api.ts";
import { kinds } from "../kinds.ts";
import { followLog } from "../log.ts";
import type { Rollouts } from "./rollouts.ts";

const verdict = z.enum(verdicts);
const ofCase = { run: z.string(), case: z.string() };

// Loose, so that a newer runner's fields pass through.
const eventSchema = z.discriminatedUnion("event", [
  z.looseObject({
    event: z.literal("run-started"),
    run: z.string(),
    suite: z.string(),
    cases: z.array(z.string()),
    repeats: z.number(),
  }),
  z.looseObject({
    event: z.literal("case-progress"),
    ...ofCase,
    stage: z.enum(["set-up", "talking", "settling", "teardown"]),
  }),
  z.looseObject({
    event: z.literal("finding"),
    ...ofCase,
    check: z.enum(checks),
    verdict: z.enum(["failed", "inconclusive"]),
    message: z.string(),
  }),
  z.looseObject({ event: z.literal("case-finished"), ...ofCase, verdict, durationMs: z.number() }),
  z.looseObject({
    event: z.literal("run-finished"),
    run: z.string(),
    verdict,
    durationMs: z.number(),
    counts: z.record(verdict, z.number()),
  }),
]);

/** The event on a line of a runner's log. Any other line, or one from another run, is ignored. */
export function eventIn(line: string, run: string): RunEvent | undefined {
  try {
    const event = eventSchema.safeParse(JSON.parse(line)).data;
    return event?.run === run ? event : undefined;
  } catch {
    return undefined;
  }
}

/** Gives a Job's events until its last, or until the signal. They are for show: a verdict comes from the status. */
export async function followEvents(
  { api, namespace }: Rollouts,
  job: string,
  onEvent: (event: RunEvent) => void,
  signal: AbortSignal,
): Promise<void> {
  let pod: string | undefined;
  while (!signal.aborted) {
    try {
      const { items } = await api.list(kinds.pod, namespace, { labelSelector: `${labels.run}=${job}` });
      pod = items[0]?.metadata.name;
    } catch (error) {
      if (hasStatus(error, 403)) return;
    }
    if (pod) break;
    await pause(500, signal);
  }
  if (!pod) return;
  let finished = false;
  const line = (text: string): void => {
    const event = eventIn(text, job);
    if (!event || signal.aborted) return;
    finished ||= event.event === "run-finished";
    onEvent(event);
  };
  await followLog(api, { namespace, pod, line, signal, finished: () => finished });
}
