import * as z from "zod";
import { createHttp } from "../../adapters/http/client.ts";
import { type LiveEvent, recordSchema } from "../../api/live.ts";
import { ruleHashesSchema } from "../../api/record.ts";
import { metricSchema } from "../../api/resource/watch.ts";
import type { JobProgress } from "../../api/watch-job.ts";
import { UsageError } from "../../base/errors.ts";
import { jsonOrText } from "../../base/json.ts";
import type { Judge } from "../judge.ts";
import { type WatchOptions, watch } from "../watch.ts";
import { pollMetric } from "./metrics.ts";
import { RelayFeed } from "./relay.ts";

const jobSchema = z.object({
  metrics: z.array(metricSchema),
  record: recordSchema.optional(),
  rules: ruleHashesSchema.optional(),
});

export interface JobOptions {
  /** The JSON that the controller gave as `--job`. */
  job: string;
  /** Without it, spans come from the watch's own `source`. */
  relayUrl: string | undefined;
  env: NodeJS.ProcessEnv;
  /** Set, the relay asks that namespace's webhook about this watch, and not the controller. */
  namespace?: string;
}

/** A watch as a rollout's Job runs it: fed by the relay, asking Prometheus, and saying all it knows in each progress line. */
export async function watchAsJob(
  options: Omit<WatchOptions, "source"> & Partial<WatchOptions>,
  { job, relayUrl, env, namespace }: JobOptions,
): Promise<Judge> {
  const settings = jobSchema.safeParse(jsonOrText(job)).data;
  if (!settings) throw new UsageError("--job is for the controller to give, and this is not what this version reads");
  const http = createHttp();
  const ended = new AbortController();
  const revision = options.revisions.roles?.candidate ?? "";
  const feed = relayUrl ? new RelayFeed(relayUrl, revision, http, namespace) : undefined;
  const source = feed?.source ?? options.source;
  if (!source) throw new UsageError("a watch needs the relay, or an address to listen on");
  const more: JobProgress = {
    relay: feed?.state,
    metrics: settings.metrics.map((metric, index) => pollMetric({ metric, index, revision, env }, http, ended.signal)),
  };

  function extended(event: LiveEvent): LiveEvent {
    if (!("judgedUntil" in event)) return event;
    const judgedUntil = new Date(Date.parse(event.judgedUntil) - (feed?.lagMs ?? 0)).toISOString();
    return { ...event, ...more, judgedUntil };
  }

  try {
    const onEvent = (event: LiveEvent): void => options.onEvent(extended(event));
    return await watch({ ...options, source, job: settings, onEvent });
  } finally {
    ended.abort();
    http.close();
  }
}
