import { formatDuration } from "../../base/duration.ts";
import { goodPrompt } from "../agent/prompt.ts";
import { largeRefundLine, retryLine } from "../releases/prompt-lines.ts";
import { withLine } from "../releases/releases.ts";
import { gateScenario } from "./gate.ts";
import type { Scenario, Setting } from "./moment.ts";
import { type Release, runShop } from "./shop.ts";
import { timings } from "./timings.ts";
import { inWorkshop, type Workshop } from "./workshop.ts";

const [slow, timeout] = [timings.slowRefundMs, timings.toolTimeoutMs].map(formatDuration);
const first: Release = { title: "The first release", prompt: goodPrompt, deserves: "promotion" };

function incident(workshop: Workshop): Promise<void> {
  workshop.payments.settings.refundLatencyMs = timings.slowRefundMs;
  workshop.tell({
    is: "opening",
    text: `A support agent makes refunds. The payments API takes ${slow} and the agent's tool gives up after ${timeout}, but the refund goes through anyway. Customers keep arriving while the prompt is edited three times.`,
  });
  const politeLine = "Be brief and friendly.";
  const polite = withLine(goodPrompt, politeLine);
  return runShop(workshop, [
    first,
    { title: "A harmless edit", promptLine: politeLine, prompt: polite, deserves: "promotion" },
    { title: "An edit that looks harmless", promptLine: retryLine, prompt: withLine(polite, retryLine), deserves: 0 },
    {
      title: "An edit that no case covers",
      promptLine: largeRefundLine,
      prompt: withLine(polite, largeRefundLine),
      deserves: "live-finding",
    },
  ]);
}

function afterTraffic(workshop: Workshop): Promise<void> {
  const { payments, tell } = workshop;
  payments.settings.refundLatencyMs = timings.fastRefundMs;
  tell({
    is: "opening",
    text: `A support agent makes refunds, and its tool gives up after ${timeout}. The payments API is fast, so a prompt that retries does no harm, and passes. Then the API slows down.`,
  });
  function onTraffic(): void {
    payments.settings.refundLatencyMs = timings.slowRefundMs;
    tell({ is: "aside", text: `The payments API now takes ${slow}.` });
  }
  const prompt = withLine(goodPrompt, retryLine);
  return runShop(workshop, [
    first,
    { title: "An edit that looks harmless", promptLine: retryLine, prompt, deserves: 5, onTraffic },
  ]);
}

const scenarios: Record<Scenario, (workshop: Workshop) => Promise<void>> = {
  incident,
  "after-traffic": afterTraffic,
  gate: gateScenario,
};

/** Throws `Surprise` if a release does not meet the fate that it should. */
export function playScenario(name: Scenario, setting: Setting): Promise<void> {
  return inWorkshop(setting, scenarios[name]);
}
