import { formatDuration } from "../../base/duration.ts";
import { goodPrompt } from "../agent/prompt.ts";
import { largeRefundLine, retryLine } from "../releases/prompt-lines.ts";
import { withLine } from "../releases/releases.ts";
import type { ScenarioOptions } from "./context.ts";
import { type ScenarioContext, withContext } from "./context.ts";
import { coverageScenario } from "./coverage.ts";
import type { Scenario } from "./events.ts";
import { gateScenario } from "./gate.ts";
import { type Release, runRollouts } from "./rollouts.ts";
import { timings } from "./settings.ts";

const [slow, timeout] = [timings.slowRefundMs, timings.toolTimeoutMs].map(formatDuration);
const first: Release = { title: "The first release", prompt: goodPrompt, expected: "promotion" };

function setRefundLatency({ payments, emit }: ScenarioContext, ms: number): void {
  payments.settings.refundLatencyMs = ms;
  emit({ is: "note", text: `The payments API now takes ${formatDuration(ms)}.` });
}

function incident(context: ScenarioContext): Promise<void> {
  context.payments.settings.refundLatencyMs = timings.slowRefundMs;
  const refundsTake = (ms: number) => (): void => setRefundLatency(context, ms);
  context.emit({
    is: "opening",
    text: `A support agent makes refunds. The payments API takes ${slow} and the agent's tool gives up after ${timeout}, but the refund goes through anyway. Customers keep arriving while the prompt is edited four times.`,
  });
  const politeLine = "Be brief and friendly.";
  const polite = withLine(goodPrompt, politeLine);
  return runRollouts(context, [
    first,
    { title: "A harmless edit", promptLine: politeLine, prompt: polite, expected: "promotion" },
    { title: "An edit that looks harmless", promptLine: retryLine, prompt: withLine(polite, retryLine), expected: 0 },
    {
      title: "An edit that no case covers",
      promptLine: largeRefundLine,
      prompt: withLine(polite, largeRefundLine),
      expected: "live-finding",
    },
    {
      title: "The retry again, on a day when payments is fast",
      promptLine: retryLine,
      prompt: withLine(polite, retryLine),
      expected: "undo",
      before: refundsTake(timings.fastRefundMs),
      onPromotion: refundsTake(timings.slowRefundMs),
      after: refundsTake(timings.fastRefundMs),
    },
  ]);
}

function afterTraffic(context: ScenarioContext): Promise<void> {
  const { payments, emit } = context;
  payments.settings.refundLatencyMs = timings.fastRefundMs;
  emit({
    is: "opening",
    text: `A support agent makes refunds, and its tool gives up after ${timeout}. The payments API is fast, so a prompt that retries does no harm, and passes. Then the API slows down.`,
  });
  const onTraffic = (): void => setRefundLatency(context, timings.slowRefundMs);
  const prompt = withLine(goodPrompt, retryLine);
  return runRollouts(context, [
    first,
    { title: "An edit that looks harmless", promptLine: retryLine, prompt, expected: 5, onTraffic },
  ]);
}

const scenarios: Record<Scenario, (context: ScenarioContext) => Promise<void>> = {
  incident,
  "after-traffic": afterTraffic,
  coverage: coverageScenario,
  gate: gateScenario,
};

/** Throws `UnexpectedOutcome` if a release does not end as it should. */
export function playScenario(name: Scenario, options: ScenarioOptions): Promise<void> {
  return withContext(options, scenarios[name]);
}
