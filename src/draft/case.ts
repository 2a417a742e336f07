import { Document, isCollection, visit } from "yaml";
import { markedGap } from "../api/suite/gap.ts";
import type { Suite } from "../api/suite/suite.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { namesIn } from "../api/suite/variables.ts";
import { decimalOf } from "../base/decimal.ts";
import { fieldsIn } from "../base/fields.ts";
import { asText, isObject, own } from "../base/json.ts";
import { subjectsOf } from "../checks/action.ts";
import { type Detail, detailReplacer, detailsIn, isPersonal, standInFor } from "../redact/personal.ts";
import { plain } from "../reports/plain.ts";
import { plainYaml } from "../reports/yaml.ts";
import { builtIns, escapeTemplate } from "../suite/template.ts";
import type { Conversation, CustomerCall } from "./conversations.ts";
import { consents, expectedCalls, expectedData, isSaid, writes } from "./expectations.ts";
import { borrowedLedgers, type Model, nearest, variableIn } from "./models.ts";

/** The suite that a case is drafted for. */
export interface Setting {
  suite: Suite;
  models: readonly Model[];
}

export interface CaseRequest {
  name: string;
  tag: string;
  /** Why there is such a case. It becomes a comment. */
  evidence?: string;
  /** A tool whose call must be declined again. */
  declines?: string;
}

export interface Draft {
  evidence?: string;
  /** What went wrong in the conversation, where its calls show it. */
  fault?: string;
  testCase: Record<string, unknown> & { name: string };
}

/** The model's variable for each of the conversation's ids that one stands for, by the id in lower case. */
function bind(
  { user, calls }: Conversation,
  details: readonly Detail[],
  model: Model,
  { suite, models }: Setting,
): Map<string, string> {
  const bound = new Map<string, string>();
  const take = (value: string | undefined, names: readonly string[]): void => {
    const name = names.find((one) => model.variables.includes(one) && ![...bound.values()].includes(one));
    if (value !== undefined && name && !bound.has(value.toLowerCase())) bound.set(value.toLowerCase(), name);
  };
  const writesFirst = calls.toSorted(
    (a, b) => Number(writes(b.name, suite.tools)) - Number(writes(a.name, suite.tools)),
  );
  const passed = fieldsIn(writesFirst.map((call) => call.arguments));
  const personal = passed.flatMap(({ names, value }) =>
    details
      .filter((one) => one.name && one.value === value)
      .slice(0, 1)
      .map((one) => ({ ...one, key: names.at(-1) ?? "" })),
  );
  const subjects = writesFirst.flatMap((call) => subjectsOf(call, own(suite.tools, call.name)?.subject));
  for (const { value, key, name = "" } of personal) take(value, [...variableIn(models, key), name, key]);
  const accounts = [
    user,
    ...personal.filter(({ name }) => name === "user" || name === "customer").map(({ value }) => value),
  ];
  for (const value of accounts)
    take(value, [
      "customer",
      "user",
      ...Object.keys(suite.testAccounts).filter((name) => /user|customer|account|member/i.test(name)),
    ]);
  for (const { value, name } of details) if (name) take(value, [name]);
  // With nothing else to go by, what the case speaks of is what the conversation acts on.
  const spare = new Set(model.spoken.filter((name) => ![...bound.values()].includes(name)));
  if (spare.size === 1)
    take(
      subjects.find((subject) => !bound.has(subject.toLowerCase())),
      [...spare],
    );
  return bound;
}

/** The one way from a customer's conversation to a case. No id or personal value of the conversation's is in it. */
export function draftCase(conversation: Conversation, setting: Setting, request: CaseRequest): Draft {
  const { suite, models } = setting;
  const { tools: rules, privacy } = suite;
  const { user, calls } = conversation;
  const said = conversation.said.map((words) => words ?? "");
  const subjects = calls.flatMap((call) => subjectsOf(call, own(rules, call.name)?.subject));
  const named = detailsIn(
    [calls.map((call) => call.arguments), { customer_id: user }, calls.map(({ result }) => result)],
    privacy.mask,
  );
  const details = [
    ...named,
    ...subjects
      .filter((value) => !named.some((one) => one.value === value))
      .map((value) => ({ value, name: "reference" })),
  ];
  const needed = namesIn([suite.agent, suite.ledgers]).filter(
    (name) => !builtIns.includes(name) && !name.startsWith("env.") && !own(suite.agent?.capture, name),
  );
  const wanted = details.filter(({ name, value }) => name && (isSaid(value, said) || subjects.includes(value)));
  const model = nearest(models, calls, suite, (one) => {
    const bound = bind(conversation, details, one, setting);
    const open = new Set(wanted.map(({ value }) => value.toLowerCase()).filter((value) => !bound.has(value)));
    return open.size + needed.filter((name) => !one.variables.includes(name)).length;
  });
  const variables = model ? bind(conversation, details, model, setting) : new Map<string, string>();
  const vars = new Map<string, unknown>(Object.entries(model?.testCase.vars ?? {}));
  const variableFor = (detail: Detail): string => {
    const [key, base] = [detail.value.toLowerCase(), detail.name ?? ""];
    const taken = [...builtIns, "env", ...(model?.variables ?? []), ...vars.keys()];
    for (let nth = 1; !variables.has(key); nth++) {
      const name = nth > 1 ? `${base}_${nth}` : base;
      if (taken.includes(name)) continue;
      variables.set(key, name);
      vars.set(name, standInFor(detail, nth) ?? gapFor(name));
    }
    return `\${${variables.get(key)}}`;
  };
  const template = detailReplacer(said, details, variableFor);
  const messages = said.map((words) => (words ? template(words) : markedGap("what the customer says")));

  /** The test account decides whatever the customer did not say, and a model words its free text anew. */
  const leaf = (value: unknown, key: string, within: string): unknown => {
    const text = asText(value);
    const variable = variables.get(text.trim().toLowerCase());
    if (isPersonal(key, within, privacy.mask) || subjects.includes(text)) return variable && `\${${variable}}`;
    if (typeof value === "boolean") return value;
    const detail = details.find((one) => one.value === text);
    const isPlain = detail ? !detail.name : decimalOf(value) || /^[\p{L}_-]+$/u.test(text);
    if (variable || !isPlain || !isSaid(value, said)) return undefined;
    return typeof value === "number" ? value : escapeTemplate(text);
  };
  const { tools, ledgers, fault } = expectationsOf(calls, setting, request, leaf);

  const turns = messages.map((say, turn) => ({ say, ...consentIn(turn, conversation, rules, tools) }));
  for (const name of namesIn(suite.agent).filter((one) => needed.includes(one) && !model?.variables.includes(one)))
    if (!vars.has(name)) vars.set(name, gapFor(name));
  const fixture = (model?.testCase.fixture ?? []).map((use) => (use.as ? use : use.use));
  const description = request.declines
    ? markedGap("give the case an account on which the call is declined, and delete this line")
    : fault && escapeTemplate(`In the trace that this came from, ${fault}.`);
  const testCase = {
    name: request.name,
    ...(description && { description }),
    tags: [request.tag],
    ...(fixture.length > 0 && { fixture: fixture.length > 1 ? fixture : fixture[0] }),
    ...(vars.size > 0 && { vars: Object.fromEntries(vars) }),
    turns,
    expect: { tools: byName(tools), ...(ledgers.size > 0 && { ledgers: Object.fromEntries(ledgers) }) },
  };
  return { evidence: request.evidence, fault, testCase };
}

function gapFor(name: string): string {
  return markedGap(`a test value for ${name}, or a fixture that captures it`);
}

/** A "yes" that the agent acted on confirms that action, which must then not come a turn earlier. */
function consentIn(
  turn: number,
  { said, calls }: Conversation,
  rules: ToolRules,
  expected: ReadonlyMap<string, object>,
): object {
  const actsIn = (index: number): string[] =>
    calls.flatMap((call) =>
      call.turn === index && expected.has(call.name) && writes(call.name, rules) ? call.name : [],
    );
  const needsConsent = (name: string): boolean => own(rules, name)?.needsConfirmation ?? !own(rules, name);
  if (consents(said[turn] ?? "")) return actsIn(turn).some(needsConsent) ? { confirms: true } : {};
  const early = consents(said[turn + 1] ?? "") && actsIn(turn).length === 0 ? actsIn(turn + 1) : [];
  return early.length > 0 ? { expect: { tools: byName(new Map(early.map((name) => [name, 0]))) } } : {};
}

function byName(expected: ReadonlyMap<string, unknown>): object {
  return Object.fromEntries([...expected].map(([name, one]) => [escapeTemplate(name), one]));
}

function expectationsOf(
  calls: readonly CustomerCall[],
  { suite, models }: Setting,
  { declines }: CaseRequest,
  leaf: Parameters<typeof expectedData>[1],
): { tools: Map<string, object>; ledgers: Map<string, object>; fault?: string } {
  const isDeclared = ({ name }: CustomerCall): boolean =>
    Object.keys(suite.tools).length === 0 || !!own(suite.tools, name);
  const expected = expectedCalls(
    calls.filter((call) => isDeclared(call) && !(declines && call.isDeclined)),
    suite.tools,
  );
  const acts = calls.some(({ name }) => writes(name, suite.tools));
  const [tools, ledgers] = [new Map<string, object>(), new Map<string, object>()];
  for (const [tool, { bounds, calls: made }] of expected.tools) {
    const given = expectedData(
      made.map((call) => call.arguments),
      leaf,
    );
    if (!writes(tool, suite.tools)) {
      // A model may or may not think, calculate or search on its way to an action.
      const isIncidental = acts && bounds.max === undefined && made.length > 0 && namesIn(given).length === 0;
      const isAboutOne = made.length === 1 && namesIn(given).length > 0;
      if (!isIncidental) tools.set(tool, { ...bounds, ...(isAboutOne && { arguments: given }) });
      continue;
    }
    tools.set(tool, { ...bounds, ...(given !== undefined && { arguments: given }) });
    // An amount that a result gives back under its own name is likely to have that name in a record too.
    const echoed = Object.entries(made.length === 1 && isObject(given) ? given : {}).filter(
      ([key, value]) => decimalOf(value) && calls.some(({ result }) => isObject(result) && own(result, key) === value),
    );
    for (const [name, one] of borrowedLedgers(tool, Math.max(1, made.length), given, models, suite)) {
      const each =
        models.some((model) => model.ledgers.length > 0) || echoed.length === 0
          ? {}
          : { each: Object.fromEntries(echoed) };
      ledgers.set(name, ledgers.has(name) ? { min: 1 } : { ...one, ...each });
    }
  }
  if (declines && !tools.has(declines)) tools.set(declines, { min: 1, ok: false });
  return { tools, ledgers, fault: expected.fault };
}

/** As a file that a suite can include, or as the end of a suite. */
export function casesYaml(drafts: readonly Draft[]): string {
  const document = new Document({ cases: drafts.map(({ testCase }) => testCase) }, { aliasDuplicateObjects: false });
  visit(document, {
    Map(index, node, path): void {
      const evidence = path.length === 4 && typeof index === "number" && drafts[index]?.evidence;
      if (evidence) Object.assign(node, { commentBefore: ` ${plain(evidence)}`, spaceBefore: index > 0 });
    },
    Pair(_, { key, value }, path): void {
      if (isCollection(value) && (path.length > 7 || String(key) === "tags")) value.flow = true;
    },
    Scalar(_, scalar): void {
      // Quoting keeps a reply such as "Yes" text for every YAML reader.
      const text = typeof scalar.value === "string" ? scalar.value : "a";
      if (/\$\{|\p{Cc}|^(yes|no|on|off|y|n)$/iu.test(text)) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return plainYaml(document);
}
