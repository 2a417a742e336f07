import { type Command, Option } from "commander";
import { jobVariables } from "../../api/job.ts";
import { countNotJudged, type LiveCounts, type LiveEvent } from "../../api/live.ts";
import { keepHeapSmall } from "../../base/heap.ts";
import { listening, type WatchOptions, watch } from "../../live/watch.ts";
import { eventLine } from "../../reports/ndjson.ts";
import { plain } from "../../reports/plain.ts";
import { addLiveOptions, durationOption, type LiveOptions, ledgerPolling, runLive } from "../live.ts";
import { addOutputOptions } from "../output/index.ts";
import { interruptSignal } from "../signals.ts";

interface Options extends LiveOptions {
  listen: string;
  listenGrpc?: string;
  for?: number;
  job?: string;
}

const examples = `
It sends nothing to the agent, and ends at the candidate's first certain finding, after --for, or when it is stopped. The suite needs only
version, name and tools. With nothing to compare, every finding counts.

Examples:
  smoke watch cases --listen 0.0.0.0:4318 --stable 1.4.0 --candidate 1.5.0 --for 30m --html watch.html
  smoke watch tools.yaml --by deployment.track --stable stable --candidate canary --format ndjson

Exit codes: 0 clean, 1 a certain finding or a regression, 2 wrong usage, 3 possible findings, a candidate that looks
worse, too little that could be judged, spans that were lost, or a stop before the end of --for.`;

export function define(command: Command): void {
  command
    .argument("[suite]", "a suite file, or a folder with smoke.yaml", "cases")
    .option("--listen <host:port>", "where to take OTLP over HTTP", "127.0.0.1:4318")
    .option("--listen-grpc <host:port>", "where to take OTLP over gRPC too")
    .option("--for <duration>", "end after this long", durationOption)
    .option("--allow-commands", "let the suite's live ledgers run the programs that they name")
    .addOption(new Option("--job <json>", "what the controller asks of a rollout's watch").hideHelp());
  addOutputOptions(addLiveOptions(command)).addHelpText("after", examples).action(run);
}

async function run(path: string, options: Options): Promise<void> {
  keepHeapSmall();
  await runLive("watch", path, options, async (engine, line, inputs) => {
    const settings: WatchOptions = {
      ...{ ...engine, suite: engine.rules.name, durationMs: options.for },
      source: listening(options.listen, options.listenGrpc),
      signal: interruptSignal(),
      poll: await ledgerPolling(engine.rules, inputs),
      onEvent(event: LiveEvent): void {
        if (options.format === "ndjson") process.stdout.write(eventLine(event));
        else if (event.event === "watch-started")
          process.stderr.write(`${plain(`Watching ${event.suite} on ${event.source}`)}\n`);
        else if (event.event === "watch-progress") line.show(() => describe(event.counts));
      },
    };
    const { job } = options;
    const { env } = process;
    if (!job) return watch(settings);
    const { watchAsJob } = await import("../../live/job/index.ts");
    return watchAsJob(settings, { job, env, relayUrl: env[jobVariables.relayUrl] });
  });
}

function describe({ spans, revisions, notJudged }: LiveCounts): string {
  const judged = revisions.map(({ role, revision, conversations }) => `${role ?? revision} ${conversations}`);
  return `${spans} spans; conversations judged: ${judged.join(", ") || 0}; turns not judged: ${countNotJudged(notJudged)}`;
}
