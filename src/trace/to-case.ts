import { Document, isMap, visit } from "yaml";
import { explainNoCalls } from "../adapters/traces/advice.ts";
import { userMessages } from "../adapters/traces/messages.ts";
import type { SavedTrace } from "../adapters/traces/saved.ts";
import type { Suite } from "../api/suite/suite.ts";
import { UsageError } from "../base/errors.ts";
import { own } from "../base/json.ts";
import { printable } from "../base/text.ts";
import { detailsIn, replaceDetails } from "../redact/personal.ts";
import { expectedCalls, writes } from "./fault.ts";

export interface CaseOptions {
  suite?: Suite;
  name?: string;
  /** In place of the messages in the trace. */
  say?: string[];
}

const maxTurns = 100;
const maxMessageLength = 20_000;
const consent = /^\W*(yes|yep|sure|ok|okay)\b|\bI (confirm|approve)\b|\bgo ahead\b/i;
const refusal = /\b(no|not|never|don['’]t|but|wait)\b/i;

/** A file for a suite's `include`, made from the turns of one conversation, and what its reader should know. */
export function toCase(traces: readonly SavedTrace[], options: CaseOptions): { yaml: string; notes: string[] } {
  const { suite } = options;
  const rules = suite?.tools ?? {};
  const all = traces.flatMap(({ toolCalls }) => toolCalls);
  if (all.length === 0) throw new UsageError(explainNoCalls(traces.flatMap(({ spans }) => spans)));
  const calls = suite ? all.filter(({ name }) => own(rules, name)) : all;
  if (calls.length === 0) throw new UsageError("the suite declares none of the tools that this trace calls");
  const { tools, fault } = expectedCalls(calls, rules);

  const messages = options.say ?? conversationIn(traces);
  const masked = suite?.privacy.mask ?? [];
  const identities = traces.flatMap(({ spans }) =>
    spans.map(({ attributes }) => ({ customer: attributes["user.id"] ?? attributes["enduser.id"] })),
  );
  const data = [all.map((call) => call.arguments), identities, all.map(({ result }) => result)];
  const { templates, vars } = replaceDetails(messages, detailsIn(data, masked));
  const { fixture, captured } = bestFixture(suite, Object.keys(vars));
  const given = [...captured, ...Object.keys({ ...suite?.vars, ...suite?.pools })];
  const open = Object.entries(vars).filter(([name]) => !given.includes(name));

  const acts = calls.some(({ name }) => (suite ? own(rules, name)?.needsConfirmation : writes(name, rules)));
  const confirming = acts ? messages.findIndex((text) => consent.test(text) && !refusal.test(text)) : -1;
  const testCase = {
    name: options.name ?? `regression-${traces[0]?.traceId.slice(0, 8)}`,
    ...(fault && { description: `In the trace that this came from, ${fault}.`.replaceAll("${", () => "$${") }),
    tags: ["regression"],
    ...(fixture && { fixture }),
    ...(open.length > 0 && { vars: Object.fromEntries(open) }),
    turns: templates.map((say, index) => ({ say, ...(index === confirming && { confirms: true }) })),
    expect: { tools },
  };
  const notes = [
    !fault &&
      "the trace shows no repeated write, loop or broken tool, so the case expects what happened. Edit its expect",
    open.length > 0 &&
      `${open.map(([name]) => name).join(", ")}: these vars hold stand-ins. Give them test values, or replace them with a fixture`,
    !suite &&
      `the suite must declare these tools, with sideEffect: true on those that write: ${Object.keys(tools).join(", ")}`,
    "personal details are found by their fields and shapes, so some can be missed. Read the case before you commit it",
  ];
  return { yaml: render({ cases: [testCase] }), notes: notes.flatMap((note) => (note ? [printable(note)] : [])) };
}

/** The first trace's messages with the turns before it, and then the one that each later trace adds. */
function conversationIn(traces: readonly SavedTrace[]): string[] {
  const messages = traces.flatMap(({ spans, toolCalls }, index) => {
    const said = userMessages(spans, new Set(toolCalls.flatMap(({ spanIds }) => spanIds ?? [])));
    return index === 0 ? said : said.slice(-1);
  });
  const advice = "Give each turn's words with --say";
  if (messages.length === 0) throw new UsageError(`the trace does not record what the user said. ${advice}`);
  if (messages.length > maxTurns || messages.some((text) => text.length > maxMessageLength)) {
    throw new UsageError(`a case takes ${maxTurns} turns of ${maxMessageLength} characters at most. ${advice}`);
  }
  return messages;
}

/** The first of the fixtures that capture the most of what the case or the agent's request needs. */
function bestFixture(suite: Suite | undefined, names: readonly string[]): { fixture?: string; captured: string[] } {
  const request = JSON.stringify(suite?.agent ?? {});
  const score = (captured: string[]): number =>
    captured.filter((name) => names.includes(name) || request.includes(`\${${name}}`)).length;
  return Object.entries(suite?.fixtures ?? {})
    .map(([fixture, { setup }]) => ({ fixture, captured: setup.flatMap((step) => Object.keys(step.capture ?? {})) }))
    .reduce<{ fixture?: string; captured: string[] }>(
      (best, next) => (score(next.captured) > score(best.captured) ? next : best),
      { captured: [] },
    );
}

function render(file: object): string {
  const document = new Document(file);
  visit(document, {
    Pair(_, { value }, path): void {
      const isBounds = isMap(value) && path.length > 7 && ["count", "min", "max"].some((key) => value.has(key));
      if (isBounds) value.flow = true;
    },
    Scalar(_, scalar): void {
      // Quoting keeps a reply such as "Yes" text for every YAML reader, and control characters out of the terminal.
      const text = typeof scalar.value === "string" ? scalar.value : "a";
      if (/\$\{|\p{Cc}|^(yes|no|on|off|y|n)$/iu.test(text)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return document.toString({ lineWidth: 0 });
}
