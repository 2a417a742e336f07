import { decimalOf } from "../base/decimal.ts";
import { asText, isObject } from "../base/json.ts";
import { isPersonal } from "../redact/personal.ts";
import type { Conversation, CustomerCall } from "./conversations.ts";
import { consents, isSaid } from "./expectations.ts";
import { isFieldName } from "./shape.ts";
import { wordsOf } from "./tools.ts";

/** One thing about a conversation that a case could have too. `lookUp` is the flow of one with no side effect. */
export interface Trait {
  kind: "flow" | "lookUp" | "range" | "value" | "outcome";
  tool: string;
  path?: string;
  /** A flow's tools, or a word that an argument held. */
  words: string[];
  /** Of a range. */
  amount?: number;
}

/** The conversations that share a trait, and the best of them to make a case of. */
export interface Group extends Trait {
  conversations: number;
  calls: number;
  traceIds: string[];
  example: Conversation;
  cost: number[];
}

export const severalItems = "a list of several";
const limits = { groups: 2000, words: 10, traceIds: 5, depth: 6 };

export function keyOf({ kind, tool, path, words }: Trait): string {
  return [kind, tool, path, ...words].join("\n");
}

/** Counts conversations by their traits. It keeps one conversation for each, and no id or personal value as a trait. */
export class Survey {
  readonly #groups = new Map<string, Group>();
  /** For each argument, the words that it has held. */
  readonly #words = new Map<string, Set<string>>();
  readonly #personal = new Map<string, boolean>();
  readonly #verbs = new Set<string>();
  readonly #writes: (tool: string) => boolean;
  readonly #masked: readonly string[];

  constructor(writes: (tool: string) => boolean, masked: readonly string[] = []) {
    this.#writes = writes;
    this.#masked = masked;
  }

  traitsOf(calls: readonly CustomerCall[]): Trait[] {
    const writes = calls.filter(({ name }) => this.#writes(name));
    const made = writes.filter(({ isDeclined }) => !isDeclined);
    const names = (writes.length > 0 ? made : calls).map(({ name }) => name);
    const words = writes.length > 0 ? names.filter((name, index) => name !== names[index - 1]) : [...new Set(names)];
    return [
      ...words.slice(-1).map((tool): Trait => ({ kind: writes.length > 0 ? "flow" : "lookUp", tool, words })),
      ...writes.flatMap(({ name: tool, isDeclined, arguments: given }): Trait[] => {
        if (isDeclined) return [{ kind: "outcome", tool, words: [] }];
        // A call counts once for each trait, with the highest amount of a list.
        const traits = this.#valuesIn(given, tool).sort((a, b) => (a.amount ?? 0) - (b.amount ?? 0));
        return [...new Map(traits.map((trait) => [keyOf(trait), trait])).values()];
      }),
    ];
  }

  /** Gives the groups that it joined. */
  add(conversation: Conversation, traits: readonly Trait[]): Group[] {
    const joined = new Set<Group>();
    const flaws = traits.length > 0 ? this.#flawsOf(conversation) : 0;
    const length = conversation.said.reduce((sum, words = "") => sum + 100 + words.length, 0);
    const actions = conversation.calls.filter(({ name }) => this.#writes(name)).length;
    for (const trait of traits) {
      const key = keyOf(trait);
      if (trait.kind === "flow") this.#verbs.add(wordsOf(trait.tool).split("_")[0] ?? "");
      if (trait.kind === "value" && !this.#isOfFewWords(trait, true)) continue;
      const cost = [flaws, -(trait.amount ?? 0), actions, length];
      const group = this.#groups.get(key) ?? {
        ...trait,
        conversations: 0,
        calls: 0,
        traceIds: [],
        example: conversation,
        cost,
      };
      // What there is no room for still counts against its conversation.
      if (this.#groups.size < limits.groups) this.#groups.set(key, group);
      group.calls++;
      if (trait.amount !== undefined) group.amount = Math.max(trait.amount, group.amount ?? trait.amount);
      if (isLess(cost, group.cost)) Object.assign(group, { example: conversation, cost });
      if (joined.has(group)) continue;
      joined.add(group);
      if (group.conversations++ < limits.traceIds) group.traceIds.push(conversation.traceId);
    }
    return [...joined];
  }

  /** Those with the most conversations come first. */
  groups(): Group[] {
    return [...this.#groups.values()]
      .filter((group) => this.counts(group))
      .sort((a, b) => b.conversations - a.conversations);
  }

  /** A word is one of a fixed set only if there are few, and more than one customer used it. */
  counts(group: Group): boolean {
    return (
      group.kind !== "value" ||
      (this.#isOfFewWords(group) && (group.conversations > 1 || group.words[0] === severalItems))
    );
  }

  /** The customer asked for an action and got none, or a look-up failed, which a test account in another state would not repeat. */
  isTurnedDown({ said, calls }: Conversation): boolean {
    const asks = (words = ""): boolean =>
      consents(words) ||
      words
        .toLowerCase()
        .split(/\W+/)
        .some((word) => this.#verbs.has(word));
    return !calls.some(({ name }) => this.#writes(name)) && (said.some(asks) || calls.some(({ ok }) => !ok));
  }

  /** A case needs all of the words, and is best made of a whole conversation in which nothing went wrong. */
  #flawsOf(conversation: Conversation): number {
    const { said, calls, user } = conversation;
    if (said.includes(undefined)) return 8;
    const writes = calls.filter(({ name }) => this.#writes(name));
    // A recording's start cuts conversations, and leaves a "yes" that acts on an id from nowhere.
    const isCut = consents(said[0] ?? "") && calls[0] === writes[0] && !isSaid(calls[0]?.arguments, [user, ...said]);
    const isRepeated = new Set(writes.map((call) => asText([call.name, call.arguments]))).size < writes.length;
    return (
      4 * Number(isCut || this.isTurnedDown(conversation)) +
      2 * Number(isRepeated) +
      Number(calls.some(({ ok }) => !ok))
    );
  }

  #isOfFewWords({ tool, path, words: [word = ""] }: Trait, isNew = false): boolean {
    const words = this.#words.get(`${tool} ${path}`) ?? new Set();
    if (isNew && words.size <= limits.words && this.#words.size < limits.groups)
      this.#words.set(`${tool} ${path}`, words.add(word));
    return words.size <= limits.words;
  }

  #valuesIn(value: unknown, tool: string, path = "$", keys: string[] = []): Trait[] {
    if (path.split(/[.[]/).length > limits.depth) return [];
    if (Array.isArray(value)) {
      const several: Trait[] = value.length > 1 ? [{ kind: "value", tool, path, words: [severalItems] }] : [];
      return [...several, ...value.flatMap((item) => this.#valuesIn(item, tool, `${path}[*]`, keys))];
    }
    if (isObject(value)) {
      const fields = Object.keys(value).filter(isFieldName);
      return fields.flatMap((key) => this.#valuesIn(value[key], tool, `${path}.${key}`, [key, ...keys]));
    }
    const [key = "", within = ""] = keys;
    if (!this.#personal.has(path) && this.#personal.size < limits.groups)
      this.#personal.set(path, isPersonal(key, within, this.#masked));
    if (keys.length === 0 || this.#personal.get(path) !== false) return [];
    const amount = decimalOf(value)?.toNumber();
    // A longer number is a time, or an id.
    if (amount !== undefined) return Math.abs(amount) < 1e9 ? [{ kind: "range", tool, path, words: [], amount }] : [];
    const isWord = value !== null && /^[\p{L}_-]{1,30}$/u.test(asText(value));
    return isWord ? [{ kind: "value", tool, path, words: [asText(value)] }] : [];
  }
}

/** By the first place in which they differ. */
export function isLess(left: readonly number[], right: readonly number[]): boolean {
  const index = left.findIndex((one, at) => one !== right[at]);
  return (left[index] ?? 0) < (right[index] ?? 0);
}
