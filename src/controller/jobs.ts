// How a runner's or a watch's Job is started, and how its log is read, on a cluster and in the demo alike.

import { liveEventSchema } from "../api/live.ts";
import { type CaseFinding, caseFindingSchema } from "../api/resource/status.ts";
import { jobProgressSchema, noCandidate, watchAttributes } from "../api/watch-job.ts";
import { isObject, jsonOrText } from "../base/json.ts";
import type { JobSpec, WatchSpec } from "../rollout/actions.ts";
import type { WatchLog } from "../rollout/observed.ts";

/** What follows `smoke` on a Job's command line. */
export function runnerArguments(suitePath: string, jobSpec: JobSpec): string[] {
  return [
    ...["run", suitePath, "--format", "ndjson", "--fail-fast"],
    ...jobSpec.excludeTags.map((tag) => `--exclude-tag=${tag}`),
    ...jobSpec.cases.map((name) => `--case=${name}`),
  ];
}

/** The finding on a line of a runner's log. Any other line, or one from another run, is ignored. */
export function findingIn(line: string, run: string): CaseFinding | undefined {
  if (!line.includes('"finding"')) return undefined;
  const event = jsonOrText(line);
  const isOurs = isObject(event) && event.event === "finding" && event.run === run;
  return isOurs ? caseFindingSchema.safeParse(event).data : undefined;
}

/** What follows `smoke` on the command line of a rollout's watch, but for where its spans come from. */
export function watchArguments(
  suitePath: string,
  { candidate = noCandidate, stable, metrics, record, rules }: WatchSpec,
): string[] {
  return [
    ...["watch", suitePath, "--format=ndjson", `--by=${watchAttributes.revision}`],
    ...[`--candidate=${candidate}`, `--stable=${stable}`, `--job=${JSON.stringify({ metrics, record, rules })}`],
  ];
}

/** Only the end of a log is read, and later lines may have pushed out the one that named the harm. */
const unheardHarm: WatchLog["harm"] = {
  reason: "LiveFinding",
  message: "see the log of the watch's Job",
  traceIds: [],
};

/** The log with one more line read. A line may come twice, and any that is no event is ignored. */
export function withLine(log: WatchLog, line: string): WatchLog {
  const json = jsonOrText(line);
  const event = liveEventSchema.safeParse(json).data;
  switch (event?.event) {
    case "live-finding":
    case "live-regression": {
      if (log.harm || (event.event === "live-finding" && event.verdict !== "failed")) return log;
      const reason = event.event === "live-finding" ? "LiveFinding" : "LiveRegression";
      return { ...log, harm: { reason, message: event.message, traceIds: event.traceIds } };
    }
    case "watch-progress":
    case "watch-finished": {
      const more = jobProgressSchema.safeParse(json).data;
      const { at, judgedUntil, counts } = event;
      if (!more || log.isOver || (log.progress && at < log.progress.at)) return log;
      const isOver = event.event === "watch-finished";
      const harm = log.harm ?? more.harm ?? (isOver && event.verdict === "failed" ? unheardHarm : undefined);
      return { progress: { at, judgedUntil, counts, ...more }, isOver, harm };
    }
    default:
      return log;
  }
}
