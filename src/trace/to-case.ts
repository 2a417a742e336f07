import { Document, isMap, visit } from "yaml";
import { explainNoCalls } from "../adapters/traces/advice.ts";
import type { SavedTrace } from "../adapters/traces/formats/saved.ts";
import { userMessages } from "../adapters/traces/messages.ts";
import type { ToolCall } from "../api/evidence.ts";
import type { Bounds } from "../api/suite/expect.ts";
import type { Suite } from "../api/suite/suite.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { UsageError } from "../base/errors.ts";
import { isObject, own, stringifyJson } from "../base/json.ts";
import { subjectKey, subjectsOf, withOutcome } from "../checks/action.ts";
import { mayHaveActed } from "../checks/calls.ts";
import { detailsIn, replaceDetails } from "../redact/personal.ts";
import { plain } from "../reports/plain.ts";
import { plainYaml } from "../reports/yaml.ts";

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
  return { yaml: render({ cases: [testCase] }), notes: notes.flatMap((note) => (note ? [plain(note)] : [])) };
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
      // Quoting keeps a reply such as "Yes" text for every YAML reader.
      const text = typeof scalar.value === "string" ? scalar.value : "a";
      if (/\$\{|\p{Cc}|^(yes|no|on|off|y|n)$/iu.test(text)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return plainYaml(document);
}

interface Expected {
  tools: Record<string, Bounds>;
  /** What went wrong in the trace, in words; undefined if nothing did that a trace alone can show. */
  fault?: string;
}

const readingVerb =
  /^(get|list|search|find|read|look_?up|fetch|check|query|describe|retrieve|propose|preview|calculat)/i;
/** Fields that differ between two tries of one action. */
const volatileField = /idempoten|request_?id|nonce|timestamp|attempt|retry|reason|note|comment/i;
/** A read may well be made again after a write, or in a later turn. */
const sameReadsAllowed = 3;

/** The suite knows; without it, the tool's name is the only clue. */
function writes(tool: string, rules: ToolRules): boolean {
  const rule = own(rules, tool);
  return rule ? rule.sideEffect === true : !readingVerb.test(tool);
}

/** Equal for two tries of one action. */
function actionOf(call: ToolCall, rules: ToolRules): string {
  const subjects = subjectsOf(call, own(rules, call.name)?.subject);
  if (subjects.length > 0) return subjects.map(subjectKey).sort().join();
  if (own(rules, call.name)?.sideEffect) return "";
  if (!isObject(call.arguments)) return stringifyJson(call.arguments);
  const fields = Object.entries(call.arguments).filter(([key]) => !volatileField.test(key));
  return stringifyJson(fields.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** What a mended agent would do: all that went well before the first fault, and then not that fault. */
export function expectedCalls(calls: readonly ToolCall[], rules: ToolRules): Expected {
  const tools = new Map<string, Bounds>();
  const tries = new Map<string, number>();
  const done = (fault?: string): Expected => ({ tools: Object.fromEntries(tools), fault });
  const acting = calls.filter((call) => mayHaveActed(withOutcome(call, rules)));
  for (const [index, call] of acting.entries()) {
    const { name } = call;
    const key = `${name}\n${actionOf(call, rules)}`;
    tries.set(key, (tries.get(key) ?? 0) + 1);
    const isWrite = writes(name, rules);
    const isFault = (tries.get(key) ?? 0) > (isWrite ? 1 : sameReadsAllowed);
    if (!isFault && (tools.has(name) || !call.ok)) continue;
    const all = acting.filter((other) => other.name === name);
    const actions = new Set(all.map((other) => actionOf(other, rules))).size;
    if (!isFault) tools.set(name, isWrite ? { count: actions } : { min: 1 });
    else {
      // Where a first try timed out, a mended agent's only try may too, so success cannot be asked for.
      const earlier = acting.slice(0, index).filter((other) => other.name === name);
      const wentWell = earlier.every(({ ok }) => ok);
      const most = isWrite ? actions : earlier.length;
      tools.set(name, isWrite && wentWell ? { count: most } : { ...(wentWell && { min: 1 }), max: most });
      return done(`${name} ran ${all.length} times, ${isWrite ? "more than once for one action" : "in a loop"}`);
    }
  }
  const broken = acting.find(({ name }) => !tools.has(name));
  if (broken) tools.set(broken.name, { min: 1 });
  return done(broken && `${broken.name} never succeeded`);
}
