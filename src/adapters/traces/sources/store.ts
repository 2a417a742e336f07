import { FindingError, inconclusive } from "../../../api/finding.ts";
import { messageOf } from "../../../base/errors.ts";
import { describeAnswer, showUrl } from "../../http/answer.ts";
import type { Http } from "../../http/port.ts";
import { propagate } from "../advice.ts";
import type { SpanProvider, Subscription } from "../follower.ts";
import { readText } from "../formats/document.ts";
import { limits } from "../limits.ts";
import { unknownTrace } from "../otlp/fields.ts";
import type { TraceSink } from "../router.ts";
import { TraceDataError } from "../span.ts";

export interface Endpoint {
  /** With no slash at its end. */
  url: string;
  headers: Record<string, string>;
  auth?: string;
}

/** Paths are newest first. Both stores answer 404 to an unknown trace and to an unknown path alike. */
export const stores = {
  tempo: { title: "Tempo", paths: ["/api/v2/traces/", "/api/traces/"] },
  jaeger: { title: "Jaeger", paths: ["/api/v3/traces/", "/api/traces/"] },
} as const;

export function openStore(kind: keyof typeof stores, endpoint: Endpoint, http: Http, quietMs: number): SpanProvider {
  const { url, auth } = endpoint;
  const headers = { accept: "application/json", ...endpoint.headers };
  const store = `${stores[kind].title} at ${showUrl(url)}`;
  let paths: readonly string[] = stores[kind].paths;

  async function fetchTrace(traceId: string, sink: TraceSink, signal: AbortSignal): Promise<string | undefined> {
    try {
      for (const path of paths) {
        const request = { method: "GET", url: `${url}${path}${traceId}`, headers, auth, signal };
        const answer = await http.read({ ...request, timeoutMs: 10_000, maxBytes: limits.bodyBytes });
        if (answer.status === 404) continue;
        // The v3 API of an old Jaeger calls a missing trace a server error, so its other API is used from here on.
        if (kind === "jaeger" && answer.status === 500 && /trace not found/i.test(answer.text)) {
          paths = stores.jaeger.paths.slice(1);
          continue;
        }
        if (answer.status !== 200 && answer.status !== 206) return `${store} ${describeAnswer(answer)}`;
        const { spans, partial } = readText(answer.text, (id) => id === traceId || id.startsWith(unknownTrace));
        // Only the newest API can say that a trace is partial, so an older one is never settled on.
        if (path === stores[kind].paths[0]) paths = [path];
        sink.add(spans);
        return partial || answer.status === 206 ? `${store} says that it returned only part of the trace` : undefined;
      }
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      return `${store} ${error instanceof TraceDataError ? "did not answer with a trace: " : ""}${messageOf(error)}`;
    }
  }

  let proven = false;
  return {
    open: async (traceId, sink, signal): Promise<Subscription> => {
      const failure = proven ? undefined : await fetchTrace(traceId, sink, signal);
      if (failure !== undefined) {
        throw new FindingError(
          inconclusive("evidence", `the turn was not sent, since its trace could not be read: ${failure}`),
        );
      }
      proven = true;
      return {
        refresh: (stop) => fetchTrace(traceId, sink, stop),
        pollMs: Math.min(Math.max(quietMs / 12, 50), 1000),
        explainSilence: () =>
          `${store} has no trace ${traceId}. Check that the agent exports to it, that traces.url is its query API ` +
          `and that no sampler drops the trace. If the spans are there under other trace ids: ${propagate}`,
        close: (): void => {},
      };
    },
    close: async (): Promise<void> => {},
  };
}
