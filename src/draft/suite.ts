import { markedGap } from "../api/suite/gap.ts";
import { suiteSchema } from "../api/suite/suite.ts";
import type { ToolRule } from "../api/suite/tool.ts";
import { namesIn } from "../api/suite/variables.ts";
import { plural } from "../base/text.ts";
import { detailsIn, snakeCase } from "../redact/personal.ts";
import { plainJson, plainLines } from "../reports/plain.ts";
import { starterHead } from "../suite/starter.ts";
import { casesYaml, type Draft } from "./case.ts";
import type { Conversation } from "./conversations.ts";
import { draftsFor } from "./coverage.ts";
import { consents } from "./expectations.ts";
import { modelsIn } from "./models.ts";
import { type Group, Survey } from "./survey.ts";
import { ToolProfile, wordsOf } from "./tools.ts";

const limits = { tools: 200, cases: 20, flows: 14, refusals: 10 };

const quoted = (text: string): string =>
  /^[a-z_$][\w.-]*$/i.test(text) && !/^(true|false|null)$/i.test(text) ? text : plainJson(text, 0).trim();
const gap = (what: string): string => `"${markedGap(what)}"`;

const changesInPlace = (tool: string): boolean => /^(update|set|change|edit|modify)_/.test(wordsOf(tool));

/** Takes customers' conversations, and writes a suite of what they show. */
export class SuiteDrafter {
  readonly #tools = new Map<string, ToolProfile>();
  readonly #survey = new Survey((tool) => this.#tools.get(tool)?.sideEffect().is === true);
  #conversations = 0;
  #hasUsers = false;

  add(conversation: Conversation): void {
    for (const [index, call] of conversation.calls.entries()) {
      const { name } = call;
      const hasRoom = this.#tools.size < limits.tools && name.length <= 150;
      const profile = this.#tools.get(name) ?? (hasRoom ? new ToolProfile(name) : undefined);
      if (!profile) continue;
      this.#tools.set(name, profile);
      profile.add(call, conversation.calls.slice(0, index), conversation);
    }
    const calls = conversation.calls.filter(({ name }) => this.#tools.has(name));
    this.#conversations++;
    this.#hasUsers ||= conversation.user !== undefined;
    const traits = this.#survey.traitsOf(calls);
    // A customer who confirms what is already done is where agents act twice, so that is a flow of its own.
    const lastWrite = calls.findLast(({ name }) => this.#tools.get(name)?.sideEffect().is);
    const confirmsAgain = conversation.said.some(
      (words = "", turn) => turn > (lastWrite?.turn ?? turn) && consents(words),
    );
    const again = traits
      .filter(({ kind }) => confirmsAgain && kind === "flow")
      .map((flow) => ({ ...flow, words: [...flow.words, "another yes"] }));
    this.#survey.add(conversation, [...traits, ...again]);
  }

  /** The suite's text, and the schema files beside it by their paths. */
  files(): { suite: string; schemas: Map<string, string>; summary: string } {
    const profiles = [...this.#tools.values()].sort((a, b) => b.calls - a.calls);
    const rules = Object.fromEntries(
      profiles.map((profile): [string, ToolRule] => {
        const [sideEffect, subject] = [profile.sideEffect().is, profile.subject()?.path];
        return [profile.name, { sideEffect, subject, ledger: sideEffect && subject ? profile.name : undefined }];
      }),
    );
    const ids = Object.values(rules).flatMap(({ subject = "" }) =>
      detailsIn({ [subject.replace(/^\$\./, "")]: "-1" }, []),
    );
    const things = ids.flatMap(({ name = "user", isId }) => (isId && name !== "user" ? name : []));
    const drafts = this.#drafts(rules, ["customer", ...things]);
    const captures = [...new Set(["customer", ...things.filter((name) => namesIn(drafts).includes(name))])];
    const schemas = new Map<string, string>();
    const ledgers = Object.values(rules).flatMap(({ ledger }) => ledger ?? []);
    const largest = this.#survey.groups().filter(({ kind }) => kind === "range");
    const lines = [
      starterHead(
        `${gap("the URL that takes a message; check body and reply too")} # such as \${target}/chat`,
        this.#hasUsers,
      ),
      `# Drafted from ${plural(this.#conversations, "conversation")}. Read it, and fill in each TODO; \`smoke validate\` lists them.\n`,
      "# A value that does not match is never sent.",
      "testAccounts:",
      `  customer: ${gap("a pattern that only test customers match, such as ^test_")}`,
      "",
      "# A proposal in a comment could let a fault pass, or stop a good release. Take its # away if it is right.",
      "tools:",
      ...profiles.flatMap((profile) => [
        `  ${quoted(profile.name)}:`,
        ...toolLines(profile, rules, schemas).map((line) => `    ${line}`),
      ]),
      "",
      "# Each case gets a test account of its own.",
      ...largest.map(({ tool, path, amount }) => `# It needs room for ${quoted(tool)} with ${path} up to ${amount}.`),
      "fixtures:",
      "  account:",
      "    setup:",
      '      # For example: {method: POST, url: "${env.API_URL}/orders", json: {total: 5000}}',
      `      - request: ${gap("a request that makes a test account")}`,
      "        capture:",
      ...captures.map((name) => `          ${name}: ${gap(`the path of the ${name} in its answer, such as $.id`)}`),
      "",
      "# What really happened to that account, which shows a retry that no trace does. Where a tool has no such record,",
      "# delete its entry here, its `ledger` above, and what the cases expect of it.",
      `# For example: {url: "\${env.API_URL}/refunds?${captures.at(-1)}=\${${captures.at(-1)}}", records: $.data}`,
      ledgers.length > 0 ? "ledgers:" : "ledgers: {}",
      ...ledgers.map(
        (name) =>
          `  ${quoted(name)}: ${gap(changesInPlace(name) ? "the one record that this tool changes, with record: $ in place of records" : "a query for the records that this tool adds")}`,
      ),
      "",
      casesYaml(drafts),
    ];
    const summary = `${plural(profiles.length, "tool")} and ${plural(drafts.length, "case")}, from ${plural(this.#conversations, "conversation")}`;
    return { suite: plainLines(lines.join("\n")), schemas, summary };
  }

  /** The commonest flows, then the extremes, then the rest. A call that was declined needs an account that traces cannot make. */
  #drafts(tools: Record<string, ToolRule>, variables: string[]): Draft[] {
    const capture = Object.fromEntries(variables.map((name) => [name, "$"]));
    const fixtures = { account: { setup: [{ request: { url: "-" }, capture }] } };
    const ledgers = Object.fromEntries(
      Object.keys(tools).map((name) => [name, { url: "-", [changesInPlace(name) ? "record" : "records"]: "$" }]),
    );
    const suite = suiteSchema.parse({
      version: 1,
      name: "draft",
      tools,
      fixtures,
      ledgers,
      agent: { url: "${customer}" },
    });
    const of = (...kinds: Group["kind"][]): Group[] => this.#survey.groups().filter(({ kind }) => kinds.includes(kind));
    const [flows, lookUps] = [of("flow"), of("lookUp").filter(({ example }) => !this.#survey.isTurnedDown(example))];
    const common = [...flows, ...lookUps.slice(0, 4)]
      .sort((a, b) => b.conversations - a.conversations)
      .slice(0, limits.flows);
    const evidenceOf = ({ kind, tool, path, words, amount, conversations }: Group): string => {
      if (kind === "range") return `${tool} ${path} went up to ${amount}.`;
      const what = kind === "value" ? `${tool} ${path} was ${words[0]}` : words.join(" then ");
      return `${what}: in ${conversations} of ${this.#conversations} conversations.`;
    };
    const groups = [...common, ...of("range", "value"), ...flows, ...lookUps];
    return draftsFor(groups, this.#survey, { suite, models: modelsIn(suite) }, evidenceOf, limits.cases);
  }
}

function toolLines(profile: ToolProfile, rules: Record<string, ToolRule>, schemas: Map<string, string>): string[] {
  const { name, calls, succeeded, refusals } = profile;
  const [{ is, evidence }, subject] = [profile.sideEffect(), profile.subject()];
  const lines = [`sideEffect: ${is} # ${evidence}`];
  if (subject) lines.push(`subject: ${quoted(subject.path)} # ${subject.evidence}`);
  if (is && subject) lines.push(`ledger: ${quoted(name)}`);
  for (const [part, all] of [
    ["arguments", calls],
    ["result", succeeded],
  ] as const) {
    const schema = profile[part].schema();
    // A schema for what is not always recorded would make cases inconclusive.
    if (profile[part].count < all || !schema.type) continue;
    let file = `schemas/${snakeCase(name) || "tool"}-${part}.json`;
    if (schemas.has(file)) file = file.replace(/\.json$/, `-${schemas.size}.json`);
    schemas.set(file, plainJson(schema));
    lines.push(`${part}: { $ref: ${file} } # from ${plural(all, "call")}`);
  }
  if (!is) return lines;
  const { after, requires } = profile.proposals(rules);
  const always = `# in ${calls} of ${calls} calls`;
  if (after.length > 0) lines.push(`# after: [${after.map(quoted).join(", ")}] ${always}`);
  if (requires.size > 0)
    lines.push("# requires:", ...[...requires].map(([key, rule]) => `#   ${key}: ${rule} ${always}`));
  const commonest = [...refusals].sort((a, b) => b[1] - a[1]).slice(0, limits.refusals);
  const refused = commonest.map(
    ([pattern, count]) =>
      `#   - { error: { $matches: '${pattern.replaceAll("'", "''")}' } } # in ${count} of ${calls} calls`,
  );
  return refused.length > 0 ? [...lines, "# noEffectWhen:", ...refused] : lines;
}
