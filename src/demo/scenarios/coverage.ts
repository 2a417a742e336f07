import { createWriteStream } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import type { CoverageReport } from "../../api/coverage.ts";
import { jobVariables } from "../../api/job.ts";
import { goodPrompt } from "../agent/prompt.ts";
import { anyLocalPort, listen } from "../listen.ts";
import { largeRefundLine } from "../releases/prompt-lines.ts";
import { withLine } from "../releases/releases.ts";
import { type ScenarioContext, startAgent, UnexpectedOutcome } from "./context.ts";
import { Customers } from "./customers.ts";
import { runRollouts } from "./rollouts.ts";
import { agentEnvironment, runnerEnvironment, timings } from "./settings.ts";

/** The release that passes every case, once `smoke coverage` has drafted the case that was missing. */
export async function coverageScenario(context: ScenarioContext): Promise<void> {
  const { payments, folder, emit } = context;
  payments.settings.refundLatencyMs = timings.fastRefundMs;
  emit({
    is: "opening",
    text: "A support agent makes refunds. Some customers ask for a large one, and no case does, so a release that doubles only those would pass. Their traces show the gap.",
  });
  emit({ is: "release", title: "Customers' traces, against what the cases do" });
  emit({ is: "waiting", text: "serving customers, and running the cases" });
  await writeFile(join(folder, "smoke.yaml"), context.suite);
  const [, tested] = await Promise.all([
    saveTraces(context),
    startAgent(context, agentEnvironment(payments.url, context.relayUrl)),
  ]);
  await smoke(context, ["run", ".", "--json", "run.json"], tested.url);
  await smoke(context, [
    "coverage",
    "traces",
    "--run",
    "run.json",
    "--suite",
    ".",
    "--json",
    "gaps.json",
    "--draft",
    "drafted.yaml",
  ]);
  const { gaps }: CoverageReport = JSON.parse(await readFile(join(folder, "gaps.json"), "utf8"));
  if (gaps.length === 0) throw new UnexpectedOutcome("smoke coverage should have found a gap");
  for (const { message } of gaps) emit({ is: "note", text: `smoke coverage: ${message}.` });

  const [suite, drafted] = [parse(context.suite), parse(await readFile(join(folder, "drafted.yaml"), "utf8"))];
  for (const { name, turns } of drafted.cases)
    emit({ is: "note", text: `It drafts the case ${name}: "${turns[0].say}"` });
  const prompt = withLine(goodPrompt, largeRefundLine);
  await runRollouts({ ...context, suite: stringify({ ...suite, cases: [...suite.cases, ...drafted.cases] }) }, [
    { title: "The current release, with that case", prompt: goodPrompt, expected: "promotion" },
    { title: "An edit that no case covered before", promptLine: largeRefundLine, prompt, expected: 0 },
  ]);
}

/** Serves a few customers, and keeps each export of their spans as a file. */
async function saveTraces(context: ScenarioContext): Promise<void> {
  const traces = join(context.folder, "traces");
  await mkdir(traces);
  let exports = 0;
  const collector = await listen((request, response) => {
    request.pipe(createWriteStream(join(traces, `${++exports}.pb`))).once("close", () => response.end());
  }, anyLocalPort);
  try {
    const agent = await startAgent(context, {
      ...agentEnvironment(context.payments.url, collector.url),
      REFUND_TIMEOUT: "20s",
    });
    const customers = new Customers(context.payments.books, agent.url);
    await Promise.all(Array.from({ length: 12 }, () => customers.visit()));
    await agent.stop();
  } finally {
    await collector.close();
  }
}

async function smoke(
  { processes, payments, relayUrl, folder }: ScenarioContext,
  args: string[],
  target = "",
): Promise<void> {
  const env = { ...runnerEnvironment(payments.url, relayUrl), [jobVariables.target]: target };
  const { code, errors } = await processes.start(args, { cwd: folder, env }).exited;
  if (code !== 0) throw new UnexpectedOutcome(`smoke ${args[0]} exited with ${code}: ${errors}`);
}
