import { parseKind, type RevisionCounts, type StableRecord, signalNames } from "../api/live.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { own } from "../base/json.ts";
import type { Conversation } from "./conversations.ts";
import type { Roles } from "./identity.ts";
import type { Limits } from "./limits.ts";

const other = "(other)";
const used = "used ";

export function usedKey(tool: string): string {
  return used + tool;
}

/** Conversations by what they showed: a signal, a kind of finding, a tool, `harmed` or `suspect`. */
class Counter {
  conversations = 0;
  turns = 0;
  readonly counts = new Map<string, number>();

  add(keys: Iterable<string>, change = 1): void {
    for (const key of keys) this.counts.set(key, this.of(key) + change);
  }

  of(key: string): number {
    return this.counts.get(key) ?? 0;
  }

  toRecord(): StableRecord {
    const { conversations, turns, counts } = this;
    return { conversations, turns, counts: Object.fromEntries([...counts].filter(([, count]) => count > 0)) };
  }
}

/** The running counts of each revision, and stable's record. */
export class Tally {
  readonly totals = {
    spans: 0,
    conversations: 0,
    withoutId: 0,
    leftOut: 0,
    gaps: 0,
  };
  readonly record = new Counter();
  readonly #revisions = new Map<string, Counter>();
  readonly #undeclared = new Set<string>();
  readonly #roles: Roles | undefined;
  readonly #tools: ToolRules;
  readonly #limits: Limits;

  constructor(roles: Roles | undefined, baseline: StableRecord | undefined, tools: ToolRules, limits: Limits) {
    this.#roles = roles;
    this.#tools = tools;
    this.#limits = limits;
    if (roles) for (const revision of [roles.stable, roles.candidate]) this.of(revision);
    this.record.conversations = baseline?.conversations ?? 0;
    this.record.turns = baseline?.turns ?? 0;
    for (const [key, count] of Object.entries(baseline?.counts ?? {})) this.record.add([key], count);
  }

  /** A model can make a name up, out of a customer's words too, so only one that looks like a tool's is repeated. */
  toolName(name: string): string {
    if (own(this.#tools, name) || this.#undeclared.has(name)) return name;
    if (this.#undeclared.size >= this.#limits.toolNames || !/^(?!.*\d{4})[a-z][\w.:/-]{0,99}$/i.test(name))
      return other;
    this.#undeclared.add(name);
    return name;
  }

  of(name: string): Counter {
    const revision = this.#revisions.has(name) || this.#revisions.size < this.#limits.revisions ? name : other;
    const counter = this.#revisions.get(revision) ?? new Counter();
    this.#revisions.set(revision, counter);
    return counter;
  }

  /** Counts a conversation once for each thing that it shows with a revision. */
  count(conversation: Conversation, revision: string, keys: readonly string[], turns: number): void {
    const { counted } = conversation;
    const { stable, candidate } = this.#roles ?? {};
    if (counted.size === 0) {
      this.totals.conversations++;
      if (conversation.keys.length === 0) this.totals.withoutId++;
    }
    const isNew = !counted.has(revision);
    if (revision === candidate) this.leaveRecord(conversation);
    const known = counted.get(revision) ?? [];
    const fresh = [...new Set(keys)].filter((key) => !known.includes(key));
    counted.set(revision, known.concat(fresh));
    const isInRecord = revision === stable && !conversation.isMixed;
    for (const counter of isInRecord ? [this.of(revision), this.record] : [this.of(revision)]) {
      counter.conversations += Number(isNew);
      counter.turns += turns;
      counter.add(fresh);
    }
    if (isInRecord) conversation.recordTurns += turns;
  }

  /** A conversation that the candidate had a hand in is no part of stable's record. */
  leaveRecord(conversation: Conversation): void {
    const { counted, recordTurns, isMixed } = conversation;
    const keys = counted.get(this.#roles?.stable ?? "");
    conversation.isMixed = true;
    if (!keys || isMixed) return;
    this.record.conversations--;
    this.record.turns -= recordTurns;
    this.record.add(keys, -1);
  }

  revisions(): RevisionCounts[] {
    return [...this.#revisions].map(([revision, counter]) => {
      const entries = [...counter.counts];
      const role = (["stable", "candidate"] as const).find((one) => this.#roles?.[one] === revision);
      const tools = entries
        .filter(([key]) => key.startsWith(used))
        .map(([key, count]) => [key.slice(used.length), count]);
      return {
        ...{ revision, ...(role && { role }), conversations: counter.conversations, turns: counter.turns },
        ...{ harmed: counter.of("harmed"), possiblyHarmed: counter.of("suspect") - counter.of("harmed") },
        signals: Object.fromEntries(signalNames.map((signal) => [signal, counter.of(signal)])),
        tools: Object.fromEntries(tools),
        kinds: Object.fromEntries(entries.filter(([key]) => parseKind(key))),
      };
    });
  }
}
