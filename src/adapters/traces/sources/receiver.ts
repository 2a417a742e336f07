import { setImmediate } from "node:timers/promises";
import { explainSilence } from "../advice.ts";
import type { Feed, FeedSource } from "../follower.ts";
import { Intake, listen, shut, type TraceSink } from "../otlp/intake.ts";

/** Takes the agent's exports in this process. */
export async function openReceiver(address: string): Promise<FeedSource> {
  const sinks = new Map<string, TraceSink>();
  const intake = new Intake(sinks);
  const advice = "Stop the collector or the other run that has it, or set traces.listen to a free port";
  const server = await listen(address, (request, response) => void intake.handle(request, response), advice);
  const endpoint = `http://${address.replace(/^(0\.0\.0\.0|\[::\]|):/, "THIS_HOST:")}`;
  const local = /^(127\.|localhost:|\[::1\])/.test(address);
  const reach = local ? ". An agent in a container or on another host needs traces.listen on 0.0.0.0" : "";
  return {
    open: async (traceId, sink): Promise<Feed> => {
      sinks.set(traceId, sink);
      return {
        // Timers run before sockets are read, so a busy process may have an export waiting.
        refresh: () => setImmediate(undefined),
        explainSilence: (): string => {
          const deaf = intake.heard.wantedSpans + intake.heard.otherSpans === 0;
          return explainSilence(intake.heard, `the receiver on ${address}`, endpoint) + (deaf ? reach : "");
        },
        close: () => void sinks.delete(traceId),
      };
    },
    close: () => shut(server),
  };
}
