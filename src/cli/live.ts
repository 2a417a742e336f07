import { type Command, InvalidArgumentError } from "commander";
import { createLogUpdate } from "log-update";
import type { LiveReport, StableRecord } from "../api/live.ts";
import type { Inputs, Suite } from "../api/suite/suite.ts";
import { exitCodes } from "../api/verdict.ts";
import { parseDuration } from "../base/duration.ts";
import { UsageError } from "../base/errors.ts";
import { collectOften } from "../base/heap.ts";
import { inputName } from "../base/read.ts";
import { recordIn } from "../live/baseline.ts";
import type { EngineOptions } from "../live/engine.ts";
import { byAttribute, type RevisionOf, type Revisions } from "../live/identity.ts";
import type { Judge } from "../live/judge.ts";
import { reportOf } from "../live/report.ts";
import type { WatchOptions } from "../live/watch.ts";
import { renderLiveReport } from "../reports/live/index.ts";
import { plain } from "../reports/plain.ts";
import { loadRules } from "../suite/load.ts";
import { Scope } from "../suite/variables.ts";
import { type OutputOptions, prepareDelivery } from "./output/index.ts";
import { isTerminal } from "./output/streams.ts";
import { readLiveReport } from "./report/read.ts";
import { addInputOptions, type InputOptions, readInputs } from "./run/inputs.ts";

export interface LiveOptions extends InputOptions, OutputOptions {
  candidate?: string;
  stable?: string;
  baseline?: string;
  by: string;
  warmUp?: number;
  allowCommands?: boolean;
}

export function addLiveOptions(command: Command): Command {
  return addInputOptions(command, { target: false })
    .option("--candidate <revision>", "the new revision, as --by names it")
    .option("--stable <revision>", "the revision to compare it with")
    .option("--baseline <report>", "the JSON report of an earlier scan or watch, as stable's record")
    .option("--by <attribute>", "the resource or span attribute that names a span's revision", "service.version")
    .option(
      "--warm-up <duration>",
      "do not report a missing earlier call in conversations that start this soon",
      durationOption,
    );
}

/** With a baseline, all traffic but a named stable's is the candidate's, or all but a named candidate's is stable's. */
function revisionsOf({ candidate, stable, baseline, by }: LiveOptions): Revisions {
  const revisions = byAttribute(by);
  if (candidate === undefined && stable === undefined && baseline === undefined) return revisions;
  if (candidate === "" || stable === "" || (baseline === undefined && !(candidate && stable)))
    throw new UsageError(
      "--candidate and --stable go together unless there is a --baseline, and each names a revision",
    );
  if (candidate && candidate === stable) throw new UsageError("--candidate and --stable name the same revision");
  if (candidate && stable) return { ...revisions, roles: { stable, candidate } };
  const [named, rest] = [candidate ?? stable, "(the rest)"];
  const of: RevisionOf = (span) => {
    const revision = revisions.of(span);
    return named !== undefined && (revision === named || revision === undefined) ? revision : rest;
  };
  return {
    ...revisions,
    of,
    roles: { stable: stable ?? (candidate ? rest : "(baseline)"), candidate: candidate ?? rest },
  };
}

async function baselineOf(path: string | undefined, { roles }: Revisions): Promise<StableRecord | undefined> {
  return path === undefined || !roles ? undefined : recordIn(await readLiveReport(path), roles, inputName(path));
}

export function durationOption(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError("It must be a duration with a unit, such as 90s or 10m.");
  return ms;
}

type Judging = (engine: EngineOptions & { rules: Suite }, line: StatusLine, inputs: Inputs) => Promise<Judge>;

/** All that `scan` and `watch` do before and after they judge. */
export async function runLive(
  command: LiveReport["command"],
  suitePath: string,
  options: LiveOptions,
  judging: Judging,
): Promise<void> {
  collectOften();
  const { send } = await prepareDelivery(options);
  const [inputs, revisions, started] = [readInputs(options), revisionsOf(options), Date.now()];
  const suite = await loadRules(suitePath, inputs, {
    sending: command === "watch",
    allowCommands: options.allowCommands,
  });
  const baseline = await baselineOf(options.baseline, revisions);
  const line = statusLine();
  const judge = await judging({ rules: suite, revisions, baseline, warmUpMs: options.warmUp }, line, inputs).finally(
    line.clear,
  );
  const times = { startedAt: new Date(started).toISOString(), durationMs: Date.now() - started };
  const report = reportOf(judge, { command, suite, inputs, ...times });
  process.exitCode = exitCodes[report.verdict];
  await send(renderLiveReport.bind(null, report), report.verdict, options.format === "ndjson");
}

export async function ledgerPolling(suite: Suite, inputs: Inputs): Promise<WatchOptions["poll"]> {
  if (Object.keys(suite.live?.ledgers ?? {}).length === 0) return undefined;
  const { pollLedgers } = await import("../live/ledger-polls.ts");
  // A live ledger is about all customers, so the guards for test accounts are not for it.
  const scope = Scope.of({ ...suite, testAccounts: {} }, inputs);
  return (ledgers) => pollLedgers(suite, (times) => scope.withConfigured(times), ledgers);
}

type StatusLine = ReturnType<typeof statusLine>;

const frameMs = 100;

/** One line on standard error that redraws itself. Off a terminal it shows nothing. */
export function statusLine(): { show(text: () => string): void; clear(): void } {
  const update = isTerminal(process.stderr) ? createLogUpdate(process.stderr, { showCursor: true }) : undefined;
  let drawnAt = Number.NEGATIVE_INFINITY;
  return {
    show(text): void {
      if (!update || performance.now() - drawnAt < frameMs) return;
      drawnAt = performance.now();
      update(plain(text()));
    },
    clear: () => update?.clear(),
  };
}
