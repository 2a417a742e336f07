import { type Command, InvalidArgumentError, Option } from "commander";
import { stringify } from "yaml";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { parseDuration } from "../../base/duration.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { type ConvertOptions, convert } from "../../convert/convert.ts";
import { readManifests } from "../../convert/manifests.ts";
import { readAttemptReport } from "../../kubernetes/client/reports.ts";
import { type ClusterOptions, isRefusal, Rollouts } from "../../kubernetes/client/rollouts.ts";
import { plain } from "../../reports/plain.ts";
import { colorsFor } from "../../reports/pretty.ts";
import { approvalEnding, endingOf } from "../../rollout/status/ending.ts";
import { attemptReport, type Choice, chooseAttempt, historyTable, listTable } from "../../rollout/status/records.ts";
import { json } from "../../rollout/status/view.ts";
import { addFileOptions, publish, type ReportFiles, wantsFiles } from "../output/index.ts";
import { print, usesColor } from "../output/streams.ts";
import { follow } from "../rollout/follow.ts";
import { promoteAndWait, steer } from "../rollout/steer.ts";

interface Options extends ClusterOptions, Choice, ConvertOptions, ReportFiles {
  step?: number;
  format?: "pretty" | "json";
  watch?: boolean;
  wait?: boolean;
  untilApproval?: boolean;
  release?: string;
  timeout?: number;
  allNamespaces?: boolean;
}

const examples = `
Examples:
  smoke rollout status support-agent --watch --timeout 30m
  smoke rollout status support-agent --watch --release "$GIT_SHA"
  smoke rollout promote support-agent --wait
  smoke rollout abort support-agent -n agents
  kubectl get deployment,service support-agent -o yaml | smoke rollout convert -`;

const statusCodes = "\nExit codes: 0 promoted, 1 rolled back or replaced, 2 wrong usage, 3 still open or timed out.";
const promoteCodes =
  "\nExit codes with --wait: 0 the step passed, 1 failed, 2 wrong usage, 3 inconclusive or timed out.";

const orders = {
  pause: "Take no further step until resumed",
  resume: "End a pause",
  abort: "Roll the candidate back now",
  retry: "Try a rolled-back revision again",
} as const;

export function define(rollout: Command): void {
  withCluster(rollout).addHelpText("after", examples);

  function add(usage: string, summary: string, action: (name: string, options: Options) => Promise<void>): Command {
    const command = withCluster(rollout.command(usage).description(summary));
    return command.action(async () => {
      await action(command.args[0] ?? "", { ...rollout.opts(), ...command.opts() }).catch((error) => {
        throw isRefusal(error) ? new UsageError(messageOf(error)) : error;
      });
    });
  }

  withWaiting(add("status <name>", "Say what became of the live revision", status))
    .option("-w, --watch", "wait until it is promoted or rolled back")
    .addOption(
      new Option("--until-approval", "also exit 0 once a step has passed and needs `promote`").implies({ watch: true }),
    )
    .addHelpText("after", statusCodes);
  withFormat(add("list", "List rollouts", list)).option("-A, --all-namespaces", "in every namespace");
  withFormat(add("history <name>", "List a rollout's attempts, newest first", history));
  addFileOptions(withFormat(add("report <name>", "Show an attempt's steps and findings", report)))
    .option("--attempt <number>", "by its number in the history (default: the latest)", wholeNumber)
    .option("--revision <revision>", "the latest attempt of this revision")
    .option("--step <number>", "whose run goes to the report files (default: the last that ran)", wholeNumber);
  withWaiting(add("promote <name>", "Let a waiting rollout take one more step", promote))
    .option("--wait", "wait for a step to leave, and then for the next one's verdict")
    .addHelpText("after", promoteCodes);
  for (const order of Object.keys(orders) as (keyof typeof orders)[]) {
    add(`${order} <name>`, orders[order], async (name, options) => steer(open(name, options), name, order));
  }
  add("convert <file>", "Print a SmokeRollout that can run beside a Deployment; - is standard input", convertFile)
    .option("--deployment <name>", "which one, if the file holds several")
    .option("--name <name>", "the rollout's name (default: the Deployment's)")
    .option("--suite <configmap>", "the suite's ConfigMap (default: NAME-cases)")
    .option("--route <name>", "the HTTPRoute (default: the one in the file, or the Deployment's name)")
    .addOption(new Option("--blue-green", "use no HTTPRoute").conflicts("route"));
}

function withCluster(command: Command): Command {
  return command
    .option("-n, --namespace <namespace>", "as in kubectl")
    .option("--context <context>", "as in kubectl")
    .option("--kubeconfig <file>", "as in kubectl");
}

function withFormat(command: Command): Command {
  return command.addOption(new Option("--format <format>", "what goes to standard output").choices(["pretty", "json"]));
}

function withWaiting(command: Command): Command {
  return withFormat(command)
    .option("--release <id>", "first wait for the annotation smokegate.dev/release to be this", nonEmpty)
    .option("--timeout <duration>", "give up after this long, such as 30m (default: never)", duration);
}

function duration(text: string): number {
  const ms = parseDuration(text);
  if (!ms) throw new InvalidArgumentError("Expected a duration above zero, such as 90s or 30m.");
  return ms;
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(text);
}

function nonEmpty(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty; is a variable unset?");
  return text;
}

function open(name: string, options: Options): Rollouts {
  if (!/^[a-z0-9][-a-z0-9.]{0,252}$/.test(name)) throw new UsageError(`"${name}" is not a SmokeRollout's name`);
  return new Rollouts(options);
}

async function read(name: string, options: Options): Promise<SmokeRollout> {
  const rollouts = open(name, options);
  const found = await rollouts.read(name);
  if (!found) throw rollouts.missing(name);
  return found;
}

async function status(name: string, options: Options): Promise<void> {
  const { release, timeout: timeoutMs, format, watch, untilApproval } = options;
  await follow(open(name, options), name, {
    ...{ release, timeoutMs, format, once: !watch },
    judge: (standing, sight, revision) =>
      endingOf(standing, revision) ??
      (untilApproval && sight.revision === revision ? approvalEnding(standing, sight.rollout) : undefined),
  });
}

async function promote(name: string, options: Options): Promise<void> {
  const { release, timeout: timeoutMs, format } = options;
  if (options.wait) return promoteAndWait(open(name, options), name, { release, timeoutMs, format });
  if (release ?? timeoutMs ?? format) throw new UsageError("--release, --timeout and --format need --wait");
  return steer(open(name, options), name, "promote");
}

async function list(_: string, options: Options): Promise<void> {
  const { allNamespaces = false } = options;
  const rollouts = new Rollouts(options);
  const found = await rollouts.list(allNamespaces);
  if (options.format === "json") {
    const rows = found.map(({ metadata: { name, namespace }, status }) => ({ name, namespace, status }));
    return print(process.stdout, json(rows));
  }
  if (found.length > 0) return print(process.stdout, listTable(found, allNamespaces));
  const where = allNamespaces ? "any namespace" : `the namespace "${rollouts.namespace}"`;
  return print(process.stderr, `There is no SmokeRollout in ${plain(where)}.\n`);
}

async function history(name: string, options: Options): Promise<void> {
  const attempts = (await read(name, options)).status.history;
  await print(process.stdout, options.format === "json" ? json(attempts) : historyTable(attempts));
}

async function report(name: string, options: Options): Promise<void> {
  const found = await read(name, options);
  const attempt = chooseAttempt(found, options);
  const colors = colorsFor(usesColor(process.stdout));
  await print(process.stdout, options.format === "json" ? json(attempt) : attemptReport(found, attempt, colors));
  if (wantsFiles(options))
    await publish(await readAttemptReport(open(name, options), attempt, options.step), options, true);
}

async function convertFile(file: string, options: Options): Promise<void> {
  const { rollout, notes } = convert(await readManifests(file), options);
  await print(process.stdout, stringify(rollout, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 }));
  await print(process.stderr, notes.map((note) => `note: ${plain(note)}\n`).join(""));
}
