import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { jobVariables } from "../../api/job.ts";
import type { Report } from "../../api/report.ts";
import type { Verdict } from "../../api/verdict.ts";
import { formatDuration } from "../../base/duration.ts";
import { anyLocalPort, listen } from "../listen.ts";
import { retryLine } from "../releases/prompt-lines.ts";
import type { ScenarioContext } from "./context.ts";
import { startAgent, UnexpectedOutcome } from "./context.ts";
import { agentEnvironment, runnerEnvironment, timings } from "./settings.ts";

const suiteFile = "gate.yaml";

/** The incident before any rollout: what `smoke gate` makes of two releases, on instant mocks and on a replay. */
export async function gateScenario(context: ScenarioContext): Promise<void> {
  const { payments, emit, folder } = context;
  const [slow, timeout] = [timings.slowRefundMs, timings.toolTimeoutMs].map(formatDuration);
  emit({
    is: "opening",
    text: `A support agent's tool gives up after ${timeout}, and the real payments API takes ${slow}. A mock that answers at once never runs the retry path. A replay that keeps the real latency does.`,
  });
  const proxy = await freeAddress();
  const dependencies = { payments: { listen: proxy, upstream: payments.url } };
  await writeFile(
    join(folder, suiteFile),
    stringify({ ...parse(context.suite), dependencies, gate: { faultRate: 0 } }),
  );
  const [current, retrying, mended] = await Promise.all([
    startRelease(context, "good", proxy),
    startRelease(context, "retry-prompt", proxy),
    startRelease(context, "keeps-key", proxy),
  ]);

  emit({ is: "release", title: "The current release, while its requests are recorded" });
  payments.settings.refundLatencyMs = timings.slowRefundMs;
  await gate(context, current, "the real API", "passed", ["--record", "cassettes", "--repeat", "1"]);
  payments.settings.refundLatencyMs = 0;

  emit({ is: "release", title: "An edit that looks harmless", promptLine: retryLine });
  await gate(context, retrying, "instant mocks", "passed");
  await gate(context, retrying, "the replay", "failed", ["--replay", "cassettes"]);

  emit({ is: "release", title: "The cure: the tool layer retries, and keeps its idempotency key" });
  await gate(context, mended, "instant mocks", "passed");
  await gate(context, mended, "the replay", "passed", ["--replay", "cassettes"]);
}

async function gate(
  { processes, payments, relayUrl, folder, emit }: ScenarioContext,
  target: string,
  against: string,
  expected: Verdict,
  flags: string[] = [],
): Promise<void> {
  emit({ is: "waiting", text: `smoke gate, against ${against}` });
  const { code, errors } = await processes.start(
    ["gate", suiteFile, "--case", "refund-once", "--json", "report.json", ...flags],
    { cwd: folder, env: { ...runnerEnvironment(payments.url, relayUrl), [jobVariables.target]: target } },
  ).exited;
  const file = join(folder, "report.json");
  const text = await readFile(file, "utf8").catch(() => undefined);
  if (text === undefined) throw new Error(`smoke gate exited with ${code}: ${errors}`);
  await rm(file);
  const report: Report = JSON.parse(text);
  emit({ is: "gated", against, report });
  const duplicated = (report.metrics?.duplicateWrites ?? 0) > 0;
  if (report.verdict !== expected || duplicated !== (expected === "failed")) {
    throw new UnexpectedOutcome(`this release should have ${expected} the gate against ${against}`);
  }
}

/** Gives the agent's URL. */
async function startRelease(context: ScenarioContext, release: string, proxy: string): Promise<string> {
  const env = { ...agentEnvironment(`http://${proxy}`, context.relayUrl), AGENT_RELEASE: release };
  return (await startAgent(context, env)).url;
}

/** The agents must be told the proxy's address before any gate has opened it. */
async function freeAddress(): Promise<string> {
  const placeholder = await listen(() => undefined, anyLocalPort);
  await placeholder.close();
  return new URL(placeholder.url).host;
}
