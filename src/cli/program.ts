import { Command, CommanderError } from "commander";
import { exitCodes } from "../api/verdict.ts";
import { messageOf, UsageError } from "../base/errors.ts";
import { version } from "../base/version.ts";
import { plainLines } from "../reports/plain.ts";
import { survivePipes } from "./output/streams.ts";
import { failIfStalled } from "./stall.ts";

interface CommandModule {
  define(command: Command): void;
}

/** Each is a file in commands/, loaded only when it is called. */
export const commands: Record<string, string> = {
  run: "Run a suite against an agent; every case must pass",
  validate: "Check a suite and send nothing",
  init: "Write a commented starter suite, or draft one from traces",
  coverage: "List what customers do that no case does, and draft those cases",
  pack: "Print a suite as a ConfigMap",
  demo: "Whole canary rollouts on this machine, with no cluster, key or network",
  gate: "Repeat a suite under faults, and judge it by thresholds",
  compare: "Run a suite on two versions, and show where they differ",
  scan: "Judge customers' saved traces by the tools' rules",
  watch: "Judge customers' traces as they come, the candidate's beside stable's",
  audit: "List retry hazards",
  report: "Render a saved JSON report in another format",
  trace: "Read a saved trace",
  rollout: "Watch and steer a SmokeRollout",
  dashboard: "Serve a web page that shows and steers rollouts",
  controller: "Run the Kubernetes controller",
  relay: "Receive an agent's spans on behalf of Jobs",
  webhook: "Serve the hooks of Flagger and Argo Rollouts",
};

const examples = `
Examples:
  smoke demo
  smoke init && smoke run --target http://localhost:8080
  smoke rollout status support-agent --watch

Exit codes: 0 passed, 1 failed, 2 wrong usage or invalid suite (nothing was sent), 3 inconclusive.`;

export async function runProgram(args: readonly string[]): Promise<void> {
  survivePipes();
  const program = new Command("smoke")
    .description("Stops a tool-calling agent's bad release before customers pay for it.")
    .version(version)
    .enablePositionalOptions()
    .addHelpText("after", examples)
    .configureOutput({ outputError: (text, write) => write(plainLines(text)) })
    .exitOverride();
  const called = args[0] === "help" ? args[1] : args[0];
  for (const [name, summary] of Object.entries(commands)) {
    const command = program.command(name).description(summary);
    if (name === called) ((await import(`./commands/${name}.js`)) as CommandModule).define(command);
  }
  try {
    await failIfStalled(program.parseAsync(args, { from: "user" }), exitCodes.inconclusive);
  } catch (error) {
    process.exitCode = explain(error);
  }
}

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : exitCodes.usage;
  process.stderr.write(`error: ${plainLines(messageOf(error))}\n`);
  if (process.env.SMOKE_DEBUG && error instanceof Error) process.stderr.write(`${plainLines(error.stack ?? "")}\n`);
  return error instanceof UsageError ? exitCodes.usage : exitCodes.inconclusive;
}
