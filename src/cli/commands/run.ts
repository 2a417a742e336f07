import { type Command, Option } from "commander";
import { jobVariables } from "../../api/job.ts";
import { exitCodes } from "../../api/verdict.ts";
import { UsageError } from "../../base/errors.ts";
import { keepHeapSmall } from "../../base/heap.ts";
import { renderReport } from "../../reports/index.ts";
import { invalidMessage, terminationMessage, writeTermination } from "../../runner/termination.ts";
import { addClusterOptions } from "../options.ts";
import { addOutputOptions, type OutputOptions, openOutput, prepareDelivery } from "../output/index.ts";
import { addSuiteOptions, parseRepeats, prepareRun, type SuiteOptions } from "../run/prepare.ts";
import { interruptSignal } from "../signals.ts";

interface Options extends SuiteOptions, OutputOptions {
  failFast?: boolean;
  repeat: number;
  rollout?: string;
  namespace?: string;
  context?: string;
  kubeconfig?: string;
}

const localOptions = ["target", "case", "tag", "excludeTag", "var", "envFile", "repeat"];

const examples = `
Examples:
  smoke run --target http://localhost:8080
  smoke run cases --tag refunds --env-file .env --html report.html
  smoke run --case refund-once --repeat 20
  smoke run --rejudge last-run.json
  smoke run --rollout support-agent -n agents`;

export function define(command: Command): void {
  addSuiteOptions(command.argument("[suite]", "a suite file, or a folder with smoke.yaml", "cases"))
    .option("--fail-fast", "stop at the first finding")
    .option("--repeat <n>", "run each case n times; all must pass", parseRepeats, 1)
    .addOption(
      new Option("--rollout <name>", "run this SmokeRollout's own suite now, in a Job").conflicts(localOptions),
    )
    .addOption(
      new Option("--rejudge <report>", "send nothing, and judge a saved run against the suite as it is now").conflicts([
        "rollout",
        "target",
        "repeat",
        "failFast",
      ]),
    );
  addOutputOptions(addClusterOptions(command))
    .addHelpText("after", examples)
    .action((path: string, options: Options) => {
      if (options.rollout === undefined) return runHere(path, options);
      if (command.args.length > 0) throw new UsageError("--rollout runs the rollout's own suite, so it takes no other");
      return runInCluster(options.rollout, options);
    });
}

async function runInCluster(name: string, options: Options): Promise<void> {
  const { runOnRollout } = await import("../../kubernetes/client/request.ts");
  const { notesToStderr } = await import("../rollout/display.ts");
  const output = await openOutput(options);
  const report = await runOnRollout(
    name,
    options,
    { onEvent: output.onEvent, note: notesToStderr() },
    interruptSignal(),
  );
  process.exitCode = exitCodes[report.verdict];
  await output.finish(report);
}

async function runHere(path: string, options: Options): Promise<void> {
  if (options.namespace ?? options.context ?? options.kubeconfig) {
    throw new UsageError("--namespace, --context and --kubeconfig go with --rollout");
  }
  keepHeapSmall();
  const signal = interruptSignal();
  try {
    if (options.rejudge !== undefined) return await judgeAgain(path, options.rejudge, options, signal);
    const delivery = await prepareDelivery(options);
    const prepared = await prepareRun(path, options);
    const output = await openOutput(options, delivery);
    const { runSuite } = await import("../../runner/run.ts");
    const run = process.env[jobVariables.run] || undefined;
    const { repeat: repeats, failFast } = options;
    const savesEvidence = !isInJob() && (options.json !== undefined || options.format === "json");
    const report = await runSuite({
      ...prepared,
      run,
      signal,
      repeats,
      failFast,
      savesEvidence,
      onEvent: output.onEvent,
    });
    process.exitCode = exitCodes[report.verdict];
    writeTermination(terminationMessage(report));
    await output.finish(report);
    if (process.env[jobVariables.logReport]) {
      process.stdout.write((await import("../../controller/kept-report.ts")).reportLine(report));
    }
  } catch (error) {
    writeTermination(invalidMessage(error));
    throw error;
  }
}

async function judgeAgain(path: string, reportPath: string, options: Options, signal: AbortSignal): Promise<void> {
  if (isInJob()) {
    throw new UsageError("--rejudge tests no running agent, so it is never a verdict for a rollout");
  }
  const { send } = await prepareDelivery(options);
  const [{ rejudge }, { readReport }] = await Promise.all([
    import("../../runner/rejudge.ts"),
    import("../report/read.ts"),
  ]);
  const saved = await readReport(reportPath);
  const report = await rejudge(saved, { ...(await prepareRun(path, options, { sending: false })), signal });
  process.exitCode = exitCodes[report.verdict];
  await send(renderReport.bind(null, report), report.verdict, false);
}

function isInJob(): boolean {
  return Boolean(process.env[jobVariables.terminationLog] || process.env[jobVariables.revision]);
}
