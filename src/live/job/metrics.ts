import * as z from "zod";
import { showUrl } from "../../adapters/http/answer.ts";
import type { Http } from "../../adapters/http/port.ts";
import type { Metric } from "../../api/resource/watch.ts";
import { type MetricState, type Reading, secretsOf } from "../../api/watch-job.ts";
import { maxDurationMs, parseDuration } from "../../base/duration.ts";
import { messageOf } from "../../base/errors.ts";
import { jsonOrText } from "../../base/json.ts";
import { clip } from "../../base/text.ts";
import { now, pause } from "../../base/time.ts";

const timeoutMs = 10_000;

const sample = z.tuple([z.number(), z.string()]).transform(([, text]) => Number(text.replace("Inf", "Infinity")));
const answerSchema = z.object({
  status: z.literal("success"),
  isPartial: z.boolean().nullish(),
  warnings: z.array(z.string()).nullish(),
  data: z.discriminatedUnion("resultType", [
    z.object({ resultType: z.literal("scalar"), result: sample.transform((value) => [{ value }]) }),
    z.object({ resultType: z.literal("vector"), result: z.array(z.object({ value: sample })) }),
  ]),
});
const errorSchema = z.object({ errorType: z.string(), error: z.string() });

export interface Query {
  metric: Metric;
  /** Its place among the rollout's metrics. */
  index: number;
  revision: string;
  /** Holds the metric's secrets, but for those that do not exist. */
  env: NodeJS.ProcessEnv;
}

/** Asks at the metric's interval until the signal. The state that it gives is kept up to date. */
export function pollMetric(query: Query, http: Http, signal: AbortSignal): MetricState {
  const state: MetricState = { name: query.metric.name };
  void (async (): Promise<void> => {
    while (!signal.aborted) {
      state.latest = await readMetric(query, http);
      if (state.latest.state === "failed") state.lastFailed = state.latest;
      await pause(parseDuration(query.metric.interval) ?? maxDurationMs, signal);
    }
  })();
  return state;
}

/** Never rejects. Every series of the result must be within the bounds. */
export async function readMetric(query: Query, http: Http): Promise<Reading> {
  const at = new Date(now()).toISOString();
  const { min = -Infinity, max = Infinity } = query.metric;
  try {
    const values = (await valuesOf(query, http)).filter((value) => !Number.isNaN(value));
    const outside = values.find((value) => value > max || value < min);
    if (outside !== undefined) {
      const bound = outside > max ? `above its max of ${max}` : `below its min of ${min}`;
      return { at, state: "failed", result: `${rounded(outside)}, ${bound}` };
    }
    if (values.length === 0) return { at, state: "empty", result: "an empty result or NaN" };
    return {
      at,
      state: "passed",
      result: values.length === 1 ? values.map(rounded).join() : `${values.length} series within bounds`,
    };
  } catch (error) {
    const result = `an error: ${showUrl(query.metric.prometheus.url)} ${messageOf(error)}`;
    return { at, state: "error", result: clip(result, 400) };
  }
}

function rounded(value: number): number {
  return Number(value.toPrecision(6));
}

function headersOf({ metric, index, env }: Query): Record<string, string> {
  const secrets = new Map<string, string>();
  for (const [use, { name, key, variable }] of secretsOf(metric, index)) {
    const value = env[variable]?.trim();
    if (!value) throw new Error(`was not asked: the Secret ${name} has no key ${key}`);
    secrets.set(use, value);
  }
  const basic = Buffer.from(`${secrets.get("username")}:${secrets.get("password")}`).toString("base64");
  const own = (metric.prometheus.headers ?? []).map(({ name, value = "" }, place) => [
    name.toLowerCase(),
    secrets.get(`header_${place}`) ?? value,
  ]);
  return {
    ...Object.fromEntries(own),
    ...(secrets.has("token") && { authorization: `Bearer ${secrets.get("token")}` }),
    ...(secrets.has("username") && { authorization: `Basic ${basic}` }),
    "content-type": "application/x-www-form-urlencoded",
  };
}

async function valuesOf(asked: Query, http: Http): Promise<number[]> {
  const { url, query } = asked.metric.prometheus;
  const { status, text } = await http.send({
    method: "POST",
    url: `${url.replace(/\/+$/, "")}/api/v1/query`,
    headers: headersOf(asked),
    body: new URLSearchParams({ query: query.replaceAll("${revision}", asked.revision) }).toString(),
    timeoutMs,
  });
  const body = jsonOrText(text);
  const answer = answerSchema.safeParse(body).data;
  // The query engine's own remarks start so. Any other warning is an error that left some of the data out.
  if (answer?.warnings?.some((warning) => !warning.startsWith("PromQL "))) {
    throw new Error("answered with a warning, so its data may be partial");
  }
  if (answer?.isPartial) throw new Error("answered with partial data");
  if (status === 200 && answer) return answer.data.result.map(({ value }) => value);
  const { errorType, error } = errorSchema.safeParse(body).data ?? {};
  // Only a syntax error is sure to quote no series, whose labels may name customers.
  const detail = errorType === "bad_data" ? error : errorType;
  if (status === 200) throw new Error("answered with no scalar and no instant vector of numbers");
  throw new Error(`answered ${status}${detail ? ` (${detail})` : ""}`);
}
