import { type Command, Option } from "commander";
import type { Suite } from "../../api/suite/suite.ts";
import { readTraceFile } from "../../trace/read.ts";
import { showJson, showPretty } from "../../trace/show.ts";
import { collect } from "../options.ts";
import { warn } from "../output/streams.ts";

const fileHelp =
  "OTLP as JSON or protobuf, or JSON from Tempo, Jaeger, Langfuse or Python's console exporter; - is standard input";

const showExamples = `
Examples:
  smoke trace show trace.json
  curl -s http://localhost:16686/api/traces/TRACE_ID | smoke trace show - --format json`;

const toCaseExamples = `
The case says what the user said, with personal details replaced by variables, and expects the first fault that the
trace shows not to happen: a repeated write, a loop, or a tool that never succeeded. Read it before you commit it.

Examples:
  smoke trace to-case incident.json --suite cases > cases/flows/incident.yaml
  smoke trace to-case incident.json --name refund-once --say "Please refund order 1042."
  smoke trace to-case traces/ --suite cases --conversation 7f3a9c`;

const inputs = { env: process.env, vars: {} };

interface Options {
  suite?: string;
  format?: string;
  conversation?: string;
  name?: string;
  say?: string[];
}

export function define(command: Command): void {
  command.addHelpText("after", "\nExamples:\n  smoke trace show trace.json\n  smoke trace to-case trace.json");
  command
    .command("show")
    .description("List the tool calls and tokens in a saved trace")
    .argument("<file>", fileHelp)
    .addOption(new Option("--format <format>", "what to print").choices(["pretty", "json"]).default("pretty"))
    .option("--suite <path>", "read the trace as this suite would, with its traces.toolSpans and its tools' names")
    .addHelpText("after", showExamples)
    .action(async (file: string, options: Options) => {
      const traces = await readTraceFile(file, await suiteAt(options.suite), warn);
      process.stdout.write(options.format === "json" ? showJson(traces) : showPretty(traces));
    });
  command
    .command("to-case")
    .description("Print a regression case made from a saved trace")
    .argument("<file>", fileHelp)
    .option("--suite <path>", "the suite that the case is for; its nearest case lends a fixture and ledgers")
    .option("--conversation <id>", "take the conversation with this id or trace id out of a file or folder of any size")
    .option("--name <name>", "the case's name")
    .option(
      "--say <text>",
      "what the user said, where the trace does not record it (repeatable, one for each turn)",
      collect,
    )
    .addHelpText("after", toCaseExamples)
    .action(async (file: string, options: Options) => {
      const { loadForDrafting } = await import("../draft.ts");
      const { conversationIn, findConversation, toCase } = await import("../../draft/to-case.ts");
      const suite = options.suite === undefined ? undefined : await loadForDrafting(options.suite, inputs);
      const conversation =
        options.conversation === undefined
          ? conversationIn(await readTraceFile(file, suite, warn), suite)
          : await findConversation(file, options.conversation, suite, warn);
      const { yaml, notes } = toCase(conversation, { ...options, suite });
      for (const note of notes) process.stderr.write(`note: ${note}\n`);
      process.stdout.write(yaml);
    });
}

async function suiteAt(path: string | undefined): Promise<Suite | undefined> {
  if (path === undefined) return undefined;
  const { loadRules } = await import("../../suite/load.ts");
  return loadRules(path, inputs);
}
