import type { CoverageReport, Gap, Plot } from "../api/coverage.ts";
import type { Report } from "../api/report.ts";
import type { Suite } from "../api/suite/suite.ts";
import { UsageError } from "../base/errors.ts";
import { groupBy } from "../base/group.ts";
import { clip, plural } from "../base/text.ts";
import { snakeCase } from "../redact/personal.ts";
import { type Draft, draftCase, type Setting } from "./case.ts";
import { type Conversation, customerCall } from "./conversations.ts";
import { writes } from "./expectations.ts";
import { type Group, keyOf, Survey, severalItems, type Trait } from "./survey.ts";

/** A case for each group, but none for one that an earlier case stands for. */
export function draftsFor(
  groups: readonly Group[],
  survey: Survey,
  setting: Setting,
  evidenceOf: (group: Group) => string,
  most = Number.POSITIVE_INFINITY,
): Draft[] {
  const names = new Set(setting.suite.cases.map(({ name }) => name));
  const [drafts, met]: [Draft[], Trait[]] = [[], []];
  for (const group of groups) {
    if (drafts.length >= most) break;
    const { kind, tool, path, words, example } = group;
    const amount = survey.traitsOf(example.calls).findLast((one) => keyOf(one) === keyOf(group))?.amount;
    if (isMet({ ...group, amount }, met) || survey.isTurnedDown(example)) continue;
    met.push({ ...group, amount }, ...survey.traitsOf(example.calls));
    const parts = {
      flow: words,
      lookUp: words,
      range: [tool, "largest", path],
      value: [tool, path, ...words],
      outcome: [tool, "declined"],
    }[kind];
    const base = snakeCase(parts.join(" ")).replaceAll("_", "-").slice(0, 100) || "case";
    let name = base;
    for (let nth = 2; names.has(name); nth++) name = `${base}-${nth}`;
    names.add(name);
    const declines = kind === "outcome" ? tool : undefined;
    drafts.push(draftCase(example, setting, { name, tag: "drafted", evidence: evidenceOf(group), declines }));
  }
  return drafts;
}

function isMet(trait: Trait, known: readonly Trait[]): boolean {
  return known.some((one) => keyOf(one) === keyOf(trait) && (one.amount ?? 0) >= (trait.amount ?? 0));
}

const percent = (share: number): string => (share < 0.005 ? "under 1%" : `${Math.round(share * 100)}%`);

/** Compares customers' conversations with what the cases of a saved run did. */
export class Coverage {
  /** The traits that no case has. */
  readonly survey: Survey;
  readonly #cases: Map<string, Trait[]>;
  readonly #calls = new Map<string, number>();
  /** Customers' calls by trait, and by amount to two digits. */
  readonly #values = new Map<string, { trait: Trait; calls: Map<number | string, number> }>();
  /** Whether a word counts is known only at the end, so conversations are counted by the gaps that they may be in. */
  readonly #byGaps = new Map<string, { groups: Group[]; conversations: number }>();
  readonly #all: Survey;

  constructor(run: Report, suite: Suite | undefined) {
    const isWrite = (tool: string): boolean => writes(tool, suite?.tools ?? {});
    this.survey = new Survey(isWrite, suite?.privacy.mask);
    this.#all = new Survey(isWrite, suite?.privacy.mask);
    const calls = run.cases.map(({ timeline }) => timeline.toolCalls.filter(({ outcome }) => outcome !== "paused"));
    if (calls.flat().length === 0)
      throw new UsageError("no case of that run shows a tool call; run the suite with its traces on, and --json FILE");
    const traits = calls.flatMap((some) => this.survey.traitsOf(some.map((call) => customerCall(call, suite))));
    this.#cases = new Map(groupBy(traits, keyOf).map((same) => [keyOf(same[0]), same]));
  }

  add(conversation: Conversation): void {
    const traits = this.survey.traitsOf(conversation.calls).filter(({ kind }) => kind !== "lookUp");
    if (traits.length === 0) return;
    for (const { name } of conversation.calls) this.#calls.set(name, (this.#calls.get(name) ?? 0) + 1);
    this.#all.add(
      conversation,
      traits.filter(({ kind }) => kind === "value"),
    );
    for (const trait of traits.filter(({ kind }) => kind === "range")) {
      const [key, value] = [keyOf(trait), Number(trait.amount?.toPrecision(2))];
      const { calls } = this.#values.get(key) ?? { calls: new Map<number | string, number>() };
      this.#values.set(key, { trait, calls: calls.set(value, (calls.get(value) ?? 0) + 1) });
    }
    const unmet = traits.filter((trait) => !isMet(trait, this.#cases.get(keyOf(trait)) ?? []));
    const groups = this.survey.add(conversation, unmet);
    const key = groups.map(keyOf).sort().join();
    this.#byGaps.set(key, { groups, conversations: (this.#byGaps.get(key)?.conversations ?? 0) + 1 });
  }

  /** A tool that no case calls is a gap as a flow, and not once more for each of its arguments. */
  groups(): Group[] {
    const called = new Set([...this.#cases.values()].flatMap(([one]) => (one?.kind === "flow" ? one.words : [])));
    return this.survey.groups().filter(({ kind, tool }) => kind === "flow" || kind === "outcome" || called.has(tool));
  }

  result(): Pick<CoverageReport, "covered" | "conversations" | "gaps" | "plots"> {
    const covered = [...this.#byGaps.values()].filter(({ groups }) => !groups.some((one) => this.survey.counts(one)));
    const conversations = sum([...this.#byGaps.values()]);
    const gaps = this.groups().map((group) => this.gapOf(group, conversations));
    return { covered: conversations && sum(covered) / conversations, conversations, gaps, plots: this.#plots() };
  }

  gapOf(group: Group, all = sum([...this.#byGaps.values()])): Gap {
    const { tool, path, words, amount, conversations, calls, traceIds } = group;
    const kind = group.kind as Gap["kind"];
    const share = kind === "flow" ? conversations / all : calls / (this.#calls.get(tool) ?? calls);
    const highest = Math.max(...(this.#cases.get(keyOf(group)) ?? []).map((one) => one.amount ?? 0));
    const ofCalls = `${percent(share)} of its calls`;
    const message = {
      flow: `${words.join(" then ")}: ${plural(conversations, "conversation")}, no case`,
      range: `${tool} ${path} goes up to ${amount}, and no case ${Number.isFinite(highest) ? `is above ${highest}` : "passes it"}: ${ofCalls}`,
      value: `${tool} ${path} is ${words[0] === severalItems ? severalItems : `"${words[0]}"`}: ${ofCalls}, no case`,
      outcome: `${tool} is declined in ${ofCalls}, and no case meets that`,
    }[kind];
    return { kind, tool, path: path ?? null, share, conversations, message: clip(message, 500), traceIds };
  }

  #plots(): Plot[] {
    const ofAmounts = [...this.#values].map(([key, { trait, calls }]) => ({
      ...{ tool: trait.tool, path: trait.path ?? "" },
      customers: [...calls].map(([value, count]) => ({ value, calls: count })).sort((a, b) => +a.value - +b.value),
      cases: [...new Set(this.#cases.get(key)?.map(({ amount = 0 }) => amount))],
    }));
    const ofWords = groupBy(this.#all.groups(), ({ tool, path }) => `${tool} ${path}`).map((groups) => ({
      ...{ tool: groups[0].tool, path: groups[0].path ?? "" },
      customers: groups.map(({ words: [value = ""], calls }) => ({ value, calls })),
      cases: groups.flatMap((group) => (this.#cases.has(keyOf(group)) ? group.words : [])),
    }));
    return [...ofAmounts, ...ofWords];
  }
}

function sum(counts: readonly { conversations: number }[]): number {
  return counts.reduce((total, { conversations }) => total + conversations, 0);
}
