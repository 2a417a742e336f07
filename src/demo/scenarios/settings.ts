import { jobVariables } from "../../api/job.ts";
import type { ConfigMaps } from "../../api/resource/revision.ts";
import { type RolloutSpec, specSchema, suiteKey } from "../../api/resource/spec.ts";

/** The incident's timings, at a third of their length. */
export const timings = {
  toolTimeoutMs: 1000,
  slowRefundMs: 1600,
  fastRefundMs: 20,
  settleMs: 2000,
  quietMs: 500,
  exportDelayMs: 100,
  /** How long an undo is waited for. */
  undoMs: 60_000,
} as const;

type Variables = Record<string, string>;

export function agentEnvironment(paymentsUrl: string, relayUrl: string): Variables {
  return {
    PAYMENTS_URL: paymentsUrl,
    // Only the timeout that the story is about is short, so that a busy machine does not fail a good release.
    TOOL_TIMEOUT: "20s",
    REFUND_TIMEOUT: `${timings.toolTimeoutMs}ms`,
    OTEL_EXPORTER_OTLP_ENDPOINT: relayUrl,
    OTEL_BSP_SCHEDULE_DELAY: String(timings.exportDelayMs),
  };
}

export function runnerEnvironment(paymentsUrl: string, relayUrl: string): Variables {
  return {
    PAYMENTS_URL: paymentsUrl,
    SMOKE_SETTLE: `${timings.settleMs}ms`,
    SMOKE_QUIET: `${timings.quietMs}ms`,
    [jobVariables.relayUrl]: relayUrl,
  };
}

/** The SmokeRollout of manifests/sample/, with shorter waits and one step fewer. */
export function demoSpec(paymentsUrl: string, relayUrl: string, isWatched: boolean): RolloutSpec {
  const listed = (variables: Variables): object[] =>
    Object.entries(variables).map(([name, value]) => ({ name, value }));
  const env = listed({ ...agentEnvironment(paymentsUrl, relayUrl), PROMPT_FILE: "prompt.txt" });
  return specSchema.parse({
    template: {
      spec: {
        containers: [{ name: "agent", image: "smokegate", args: ["demo", "agent"], env }],
        volumes: [{ name: "prompt", configMap: { name: "prompt" } }],
      },
    },
    traffic: { httpRoute: "support-agent", propagation: "100ms", drain: "3s" },
    smoke: { suite: { configMap: "cases" }, deadline: "2m", env: listed(runnerEnvironment(paymentsUrl, relayUrl)) },
    steps: [{ weight: 5 }, { weight: 100 }],
    ...(isWatched && { watch: { minConversations: 1 } }),
    debounce: "0s",
    progressDeadline: "1m",
  });
}

export function demoConfigMaps(prompt: string, suite: string): ConfigMaps {
  return { prompt: { data: { "prompt.txt": prompt } }, cases: { data: { [suiteKey]: suite } } };
}
