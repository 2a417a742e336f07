import { explainNoCalls } from "../adapters/traces/advice.ts";
import { findFiles } from "../adapters/traces/formats/files.ts";
import type { SavedTrace } from "../adapters/traces/formats/saved.ts";
import { userMessages } from "../adapters/traces/messages.ts";
import { type Suite, suiteSchema } from "../api/suite/suite.ts";
import { UsageError } from "../base/errors.ts";
import { own } from "../base/json.ts";
import { inputName } from "../base/read.ts";
import { plain } from "../reports/plain.ts";
import { casesYaml, draftCase } from "./case.ts";
import { type Conversation, conversationOf, readConversations, type Turn, turnOf } from "./conversations.ts";
import { modelsIn } from "./models.ts";

export interface CaseOptions {
  suite?: Suite;
  name?: string;
  /** In place of the messages in the trace. */
  say?: string[];
}

/** What to turn on, for each thing that traces may lack. */
export const advice = {
  calls:
    "the traces show no tool call. Turn on your framework's instrumentation, or describe your own tool spans in traces.toolSpans",
  arguments:
    "the traces do not record the tools' arguments, so no subject, schema or value can be read. Turn on content capture " +
    "in the agent's tracing, such as OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true, or set gen_ai.tool.call.arguments",
  words:
    "the traces do not record what the customer said, in up to 20,000 characters. Turn on content capture in the " +
    "agent's tracing, such as OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true, or set gen_ai.input.messages",
};

export function conversationIn(traces: readonly SavedTrace[], suite?: Suite): Conversation {
  if (traces.every(({ toolCalls }) => toolCalls.length === 0))
    throw new UsageError(explainNoCalls(traces.flatMap(({ spans }) => spans)));
  const turns = traces.map(({ spans, toolCalls }) => {
    const said = userMessages(spans, new Set(toolCalls.flatMap(({ spanIds }) => spanIds ?? [])));
    return turnOf(spans, toolCalls, said, suite);
  });
  const users = new Set(turns.flatMap(({ user }) => user ?? [])).size;
  if (users > 1)
    throw new UsageError(
      `these traces are of ${users} users, and a case is one conversation; name it with --conversation`,
    );
  return conversationOf(turns);
}

/** The whole conversation that has this id, or a trace with this id. */
export async function findConversation(
  path: string,
  id: string,
  suite: Suite | undefined,
  onLoss: (problem: string) => void,
): Promise<Conversation> {
  const found: Turn[] = [];
  await readConversations(await findFiles([path]), suite, {
    onLoss,
    onTurns(turns): void {
      if (turns.some(({ ids }) => ids.includes(id) || ids[0] === id.toLowerCase())) found.push(...turns);
    },
  });
  if (found.length > 0) return conversationOf(found);
  throw new UsageError(
    `cannot read traces from ${inputName(path)}: no trace there has the conversation id or trace id "${id}"`,
  );
}

/** A file for a suite's `include`, and what its reader should know. */
export function toCase(recorded: Conversation, options: CaseOptions): { yaml: string; notes: string[] } {
  const { suite = suiteSchema.parse({ version: 1, name: "none" }), say: said = recorded.said } = options;
  if (recorded.calls.length === 0) throw new UsageError(advice.calls);
  if (options.suite && !recorded.calls.some(({ name }) => own(suite.tools, name)))
    throw new UsageError("the suite declares none of the tools that this trace calls");
  if (said.every((words) => words === undefined))
    throw new UsageError(`${advice.words}, or give each turn's words with --say`);
  if (said.length > 100 || said.some((words = "") => words.length > 20_000))
    throw new UsageError("a case takes 100 turns of 20000 characters at most. Give each turn's words with --say");
  // Words that are given for other turns than those recorded end where the recording does.
  const shift = said.length - recorded.said.length;
  const calls = recorded.calls.map((call) => ({ ...call, turn: Math.max(0, call.turn + shift) }));
  const request = { name: options.name ?? `regression-${recorded.traceId.slice(0, 8)}`, tag: "regression" };
  const draft = draftCase({ ...recorded, said, calls }, { suite, models: modelsIn(suite) }, request);
  const yaml = casesYaml([draft]);
  const notes = [
    !draft.fault &&
      "the trace shows no repeated write, loop or broken tool, so the case expects what happened. Edit its expect",
    calls.every((call) => call.arguments === undefined) && advice.arguments,
    yaml.includes('"${TODO: ') && "no fixture stands for some of its ids. Fill in each TODO, or the suite will not run",
    !options.suite &&
      `the suite must declare these tools, with sideEffect: true on those that write: ${[...new Set(calls.map(({ name }) => name))].join(", ")}`,
    "personal details are found by their fields and shapes, so some can be missed. Read the case before you commit it",
  ];
  return { yaml, notes: notes.flatMap((note) => (note ? [plain(note)] : [])) };
}
