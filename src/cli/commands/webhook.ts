import { type Command, InvalidArgumentError, Option } from "commander";
import type { Report } from "../../api/report.ts";
import { UsageError } from "../../base/errors.ts";
import { plain } from "../../reports/plain.ts";
import { render } from "../../reports/pretty.ts";
import { type RunOptions, runSuite } from "../../runner/run.ts";
import { normalTarget } from "../../servers/webhook/call.ts";
import { Releases } from "../../servers/webhook/releases.ts";
import { startWebhook, type WebhookOptions } from "../../servers/webhook/server.ts";
import { usesColor } from "../output/streams.ts";
import { addSuiteOptions, prepareRun, type SuiteOptions } from "../run/prepare.ts";
import { untilStopped } from "../signals.ts";

interface Options extends SuiteOptions {
  allowTarget?: string[];
  namespace?: string;
  listen: string;
}

const help = `
A POST of Flagger's payload runs the suite against the hook's metadata.target. It answers 200 for a pass, and 422 with
the findings for anything else. GET /healthz answers 200.

With --namespace it tests and watches whole releases for Argo Rollouts or Flagger. The chart's value "host" sets that up.

Example:
  smoke webhook cases --allow-target http://support-agent-canary.agents`;

export function define(command: Command): void {
  addSuiteOptions(command.argument("[suite]", "a suite file, or a folder with smoke.yaml", "cases"), { target: false })
    .option("--allow-target <url>", "a URL that a hook may name as its target (repeatable)", addTarget)
    .addOption(
      new Option("--namespace <name>", "or serve every release there, each with the suite in its ConfigMap").conflicts(
        "allowTarget",
      ),
    )
    .option("--listen <host:port>", "the address to serve on", "0.0.0.0:8080")
    .addHelpText("after", help)
    .action(serve);
}

function addTarget(text: string, earlier: string[] = []): string[] {
  if (!normalTarget(text)) throw new InvalidArgumentError("It must be an http or https URL.");
  return [...earlier, text];
}

const log = (message: string): void => void process.stderr.write(`${plain(message)}\n`);

async function run(options: RunOptions): Promise<Report> {
  if (options.signal?.aborted) throw new Error("the webhook is shutting down");
  const report = await runSuite({ ...options, failFast: true });
  process.stdout.write(render(report, { color: usesColor(process.stdout) }));
  return report;
}

async function served(path: string, options: Options, signal: AbortSignal): Promise<WebhookOptions["serves"]> {
  const { allowTarget: targets, namespace } = options;
  if (namespace) {
    const { hostedChecks } = await import("../hosted.ts");
    return new Releases({ namespace, checksFor: hostedChecks(namespace, options, run), log });
  }
  if (!targets) throw new UsageError("give --allow-target or --namespace");
  const prepared = await prepareRun(path, { ...options, target: targets[0] });
  return { targets, run: (target) => run({ ...prepared, inputs: { ...prepared.inputs, target }, signal }) };
}

async function serve(path: string, options: Options): Promise<void> {
  const { listen: address } = options;
  const stopping = new AbortController();
  const stopped = untilStopped();
  const webhook = await startWebhook({ address, serves: await served(path, options, stopping.signal), log });
  log(`the webhook is listening on ${address.replace(/\d+$/, String(webhook.port))}`);
  await stopped;
  stopping.abort();
  await webhook.close();
}
