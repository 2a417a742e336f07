import { type Command, InvalidArgumentError, Option } from "commander";
import { Document } from "yaml";
import { exitCodes } from "../../api/verdict.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { type ConvertOptions, convert } from "../../convert/convert.ts";
import { readManifests } from "../../convert/manifests.ts";
import { type FollowOptions, followStatus, promoteAndWait } from "../../kubernetes/client/follow.ts";
import { giveOrder } from "../../kubernetes/client/orders.ts";
import { readAttemptReport } from "../../kubernetes/client/reports.ts";
import { diffRevisions } from "../../kubernetes/client/revisions.ts";
import { type ClusterOptions, isRefusal, Rollouts } from "../../kubernetes/client/rollouts.ts";
import { plain, plainJson } from "../../reports/plain.ts";
import { colorsFor } from "../../reports/pretty.ts";
import { plainYaml } from "../../reports/yaml.ts";
import { renderDiff } from "../../rollout/status/diff.ts";
import { harmLines, harmOnRecord } from "../../rollout/status/harm.ts";
import type { Order } from "../../rollout/status/orders.ts";
import {
  type AttemptChoice,
  attemptReport,
  chooseAttempt,
  historyTable,
  listTable,
} from "../../rollout/status/records.ts";
import { stableLines } from "../../rollout/status/stable.ts";
import { type FollowResult, renderFollowResult } from "../../rollout/status/view.ts";
import { addClusterOptions, formatOption, parseTimeout, parseWholeNumber } from "../options.ts";
import { checkFiles, type ReportFiles } from "../output/files.ts";
import { addFileOptions, publish } from "../output/index.ts";
import { print, usesColor, warn } from "../output/streams.ts";
import { notesToStderr, openDisplay } from "../rollout/display.ts";

interface Options extends ClusterOptions, AttemptChoice, ConvertOptions, ReportFiles {
  step?: number;
  format?: "pretty" | "json";
  watch?: boolean;
  wait?: boolean;
  untilApproval?: boolean;
  release?: string;
  timeout?: number;
  allNamespaces?: boolean;
  full?: boolean;
  reason?: string;
  to?: string;
}

const examples = `
Examples:
  smoke rollout status support-agent --watch --timeout 30m
  smoke rollout status support-agent --watch --release "$GIT_SHA"
  smoke rollout promote support-agent --wait
  smoke rollout abort support-agent -n agents
  smoke rollout diff support-agent
  smoke rollout undo support-agent
  smoke rollout promote support-agent --full --reason "hotfix; the sandbox is down"
  kubectl get deployment,service support-agent -o yaml | smoke rollout convert -`;

const statusCodes = "\nExit codes: 0 promoted, 1 rolled back or replaced, 2 wrong usage, 3 still open or timed out.";
const promoteCodes =
  "\nExit codes with --wait: 0 the step passed, 1 failed, 2 wrong usage, 3 inconclusive or timed out.\n--full waits until the revision is stable, by default for the progress deadline.";

const orderCodes = "\nExit codes: 0 done, 1 too late or it did not work, 2 refused, 3 not carried out yet.";

const orders = {
  pause: "Take no further step until resumed",
  resume: "End a pause",
  abort: "Roll the candidate back now",
  retry: "Try a rolled-back revision again",
} as const;

export function define(rollout: Command): void {
  addClusterOptions(rollout).addHelpText("after", examples);

  function add(
    usage: string,
    summary: string,
    action: (name: string, options: Options, rest: string[]) => Promise<void>,
  ): Command {
    const command = addClusterOptions(rollout.command(usage).description(summary));
    return command.action(async () => {
      await action(command.args[0] ?? "", { ...rollout.opts(), ...command.opts() }, command.args.slice(1)).catch(
        (error) => {
          throw isRefusal(error) ? new UsageError(messageOf(error)) : error;
        },
      );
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
    .option("--attempt <number>", "by its number in the history (default: the latest)", parseWholeNumber)
    .option("--revision <revision>", "the latest attempt of this revision")
    .option("--step <number>", "whose run goes to the report files (default: the last that ran)", parseWholeNumber);
  withWaiting(add("promote <name>", "Let a waiting rollout take one more step", promote))
    .option("--wait", "wait for a step to leave, and then for the next one's verdict")
    .addOption(
      new Option("--full", "promote the spec's revision now, with no more steps or runs").conflicts([
        "release",
        "format",
      ]),
    )
    .option("--reason <text>", "why; --full needs one, and it is kept in the history")
    .addHelpText("after", promoteCodes);
  withTimeout(
    add("undo <name>", "Bring back a revision that was stable before, with no steps and no suite", (name, options) =>
      send(name, { order: "undo", revision: options.to }, options),
    ),
  )
    .option("--to <revision>", "which one (default: the last)", nonEmpty)
    .addHelpText("after", orderCodes);
  withTimeout(
    add("restart <name>", "Test one new pod of stable, and if it passes replace the others", (name, options) =>
      send(name, { order: "restart", reason: reasonOf(options) }, options),
    ),
  )
    .option("--full", "replace them with no test")
    .option("--reason <text>", "why; --full needs one")
    .addHelpText("after", orderCodes);
  withFormat(
    add("diff <name> [from] [to]", "Show what differs between two revisions (default: stable and the newest)", diff),
  );
  for (const order of Object.keys(orders) as (keyof typeof orders)[]) {
    add(`${order} <name>`, orders[order], (name, options) => send(name, { order }, options)).addHelpText(
      "after",
      orderCodes,
    );
  }
  add("convert <file>", "Print a SmokeRollout that can run beside a Deployment; - is standard input", convertFile)
    .option("--deployment <name>", "which one, if the file holds several")
    .option("--name <name>", "the rollout's name (default: the Deployment's)")
    .option("--suite <configmap>", "the suite's ConfigMap (default: NAME-cases)")
    .option("--route <name>", "the HTTPRoute (default: the one in the file, or the Deployment's name)")
    .option("--own-route", "have the controller make a route like that one; best with Helm, Argo CD or Flux")
    .addOption(new Option("--blue-green", "use no HTTPRoute").conflicts(["route", "ownRoute"]));
}

function withFormat(command: Command): Command {
  return command.addOption(formatOption());
}

function withWaiting(command: Command): Command {
  return withFormat(command)
    .option("--release <id>", "first wait for the annotation smokegate.dev/release to be this", nonEmpty)
    .option("--timeout <duration>", "give up after this long, such as 30m (default: never)", parseTimeout);
}

function withTimeout(command: Command): Command {
  return command.option(
    "--timeout <duration>",
    "stop waiting after this long (default: the progress deadline)",
    parseTimeout,
  );
}

function nonEmpty(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty; is a variable unset?");
  return text;
}

function open(name: string, options: Options): Rollouts {
  if (!/^[a-z0-9][-a-z0-9.]{0,252}$/.test(name)) throw new UsageError(`"${name}" is not a SmokeRollout's name`);
  return new Rollouts(options);
}

/** Prints the outcome of a rollout that is followed, with its progress on the way if `waits`. */
async function follow(
  options: Options,
  waits: boolean | undefined,
  run: (options: FollowOptions) => Promise<FollowResult>,
): Promise<void> {
  const listener = waits ? await openDisplay() : undefined;
  const outcome = await run({ release: options.release, timeoutMs: options.timeout, listener }).finally(
    listener?.close,
  );
  process.exitCode = outcome.ending.code;
  await print(process.stdout, renderFollowResult(outcome, options.format, usesColor(process.stdout)));
}

async function send(name: string, order: Order, options: Options): Promise<void> {
  const { line, code } = await giveOrder(open(name, options), name, order, {
    timeoutMs: options.timeout,
    note: notesToStderr(),
  });
  process.exitCode = code;
  await print(code === exitCodes.inconclusive ? process.stderr : process.stdout, `${plain(line)}\n`);
}

async function status(name: string, options: Options): Promise<void> {
  const rollouts = open(name, options);
  const { watch, untilApproval } = options;
  await follow(options, watch, (given) => followStatus(rollouts, name, { ...given, untilApproval }));
}

/** Why the suite is to be skipped, if it is. */
function reasonOf({ full, reason }: Options): string | undefined {
  if (full && !reason?.trim()) throw new UsageError("--full needs a --reason, which is kept in the status");
  if (!full && reason !== undefined) throw new UsageError("--reason goes with --full");
  return reason;
}

async function promote(name: string, options: Options): Promise<void> {
  const reason = reasonOf(options);
  const rollouts = open(name, options);
  if (reason) {
    const { revision = "" } = await rollouts.requireLive(name);
    return send(name, { order: "promote-full", revision, reason }, options);
  }
  if (options.wait) return follow(options, true, (given) => promoteAndWait(rollouts, name, given));
  if (options.release ?? options.timeout ?? options.format)
    throw new UsageError("--release, --timeout and --format need --wait");
  return send(name, { order: "promote" }, options);
}

async function diff(name: string, options: Options, [from, to]: string[]): Promise<void> {
  const found = await diffRevisions(open(name, options), name, from, to);
  await print(
    process.stdout,
    options.format === "json" ? plainJson(found) : renderDiff(found, colorsFor(usesColor(process.stdout))),
  );
}

async function list(_: string, options: Options): Promise<void> {
  const { allNamespaces = false } = options;
  const rollouts = new Rollouts(options);
  const found = await rollouts.list(allNamespaces);
  if (options.format === "json") {
    const rows = found.map(({ metadata: { name, namespace }, status }) => ({ name, namespace, status }));
    return print(process.stdout, plainJson(rows));
  }
  if (found.length > 0) return print(process.stdout, listTable(found, allNamespaces));
  const where = allNamespaces ? "any namespace" : `the namespace "${rollouts.namespace}"`;
  return print(process.stderr, `There is no SmokeRollout in ${plain(where)}.\n`);
}

async function history(name: string, options: Options): Promise<void> {
  const { status } = await open(name, options).require(name);
  if (options.format === "json") return print(process.stdout, plainJson(status.history));
  const colors = colorsFor(usesColor(process.stdout));
  const lines = [...harmLines(harmOnRecord(status), colors), ...stableLines(status, colors)];
  await print(process.stdout, historyTable(status.history) + lines.map((line) => `${line}\n`).join(""));
}

async function report(name: string, options: Options): Promise<void> {
  const files = await checkFiles(options);
  const found = await open(name, options).require(name);
  const attempt = chooseAttempt(found, options);
  const colors = colorsFor(usesColor(process.stdout));
  await print(
    process.stdout,
    options.format === "json" ? plainJson(attempt) : attemptReport(found, attempt, colors, files.length > 0),
  );
  if (files.length === 0) return;
  const run = await readAttemptReport(open(name, options), attempt, options.step);
  if (attempt.failure && run.verdict === "passed") {
    warn(`the files show the run ${run.run}, which passed, and not why the attempt ended (${attempt.failure.reason})`);
  }
  await publish(files, run, options, true);
}

async function convertFile(file: string, options: Options): Promise<void> {
  const { rollout, notes } = convert(await readManifests(file), options);
  await print(process.stdout, plainYaml(new Document(rollout, { version: "1.1", aliasDuplicateObjects: false })));
  await print(process.stderr, notes.map((note) => `note: ${plain(note)}\n`).join(""));
}
