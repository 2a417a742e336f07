import type { Doubt, Regression, StableRecord } from "../api/live.ts";
import { turnsFor } from "../api/record.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import type { Conversation } from "./conversations.ts";
import type { Roles } from "./identity.ts";
import { canRollBack, Decile } from "./signals.ts";
import { usedKey } from "./tally.ts";
import type { Turn } from "./turn.ts";

/**
 * One conversation. For each tool it is laid to the revision that first used the tool in it or, if none did, to the one
 * that served its last turn. Neither depends on its length, so one that meets both revisions favours neither.
 */
interface Entry {
  usedBy: (string | undefined)[];
  lastBy: string | undefined;
  startMs: number;
  endMs: number;
  /** When its first turn and its latest were judged, on our clock. */
  firstAt: number;
  lastAt: number;
  turns: number;
  isOver: boolean;
}

interface Share {
  conversations: number;
  turns: number;
  used: number;
}
type Shares = Record<keyof Roles, Share>;

const noShare: Share = { conversations: 0, turns: 0, used: 0 };
const thresholds = { regression: 300, doubt: 20 };
/** How long a conversation must be silent to be over, until there are enough pauses between turns to go by. */
const defaultSilenceMs = 60_000;
const maxOpen = 50_000;

/** A tool for reconciling is called after failures, so its use follows a dependency's health. `reconcileWith` judges it. */
export function isUseJudged(tool: string, rules: LiveRules): boolean {
  const reconciles = Object.values(rules.tools).some(({ reconcileWith }) => reconcileWith === tool);
  return rules.tools[tool]?.critical === true && !reconciles && canRollBack("toolUse", rules);
}

/** The signal `toolUse`: a critical tool is used in under half, or over twice, stable's share of conversations. */
export class ToolUse {
  /** By tool, as of the last look. */
  readonly regressions = new Map<string, Regression>();
  readonly #tools: { tool: string; all: Shares; over: Shares; saved: Share }[];
  readonly #roles: Roles;
  readonly #entries = new WeakMap<Conversation, Entry>();
  /** They end in the order in which they began, or the short ones would be counted first. */
  readonly #open = new Set<Entry>();
  readonly #pauses = new Decile();
  readonly #isSingleTurn: boolean;
  #latestMs = 0;

  constructor(rules: LiveRules, roles: Roles, baseline: StableRecord | undefined) {
    const { conversations = 0, turns = 0, counts = {} } = baseline ?? {};
    const none = (): Shares => ({ stable: { ...noShare }, candidate: { ...noShare } });
    this.#roles = roles;
    this.#isSingleTurn = turns < 1.05 * conversations;
    this.#tools = Object.keys(rules.tools)
      .filter((tool) => isUseJudged(tool, rules))
      .map((tool) => ({
        tool,
        all: none(),
        over: none(),
        // A tool that has only just been marked critical has no count for all of the record's conversations.
        saved:
          baseline && turnsFor(baseline, usedKey(tool)) < turns
            ? noShare
            : { conversations, turns, used: counts[usedKey(tool)] ?? 0 },
      }));
  }

  add({ revision, calls, startMs, endMs }: Turn, conversation: Conversation, now: number): void {
    if (this.#tools.length === 0) return;
    const known = this.#entries.get(conversation);
    const entry = known ?? {
      usedBy: [],
      lastBy: revision,
      endMs,
      firstAt: now,
      lastAt: now,
      startMs,
      turns: 0,
      isOver: false,
    };
    if (known) this.#count(known, -1);
    else this.#open.add(entry);
    if (!known || startMs > entry.endMs) entry.turns++;
    if (startMs > entry.endMs) this.#pauses.add(endMs - entry.endMs);
    if (endMs >= entry.endMs) Object.assign(entry, { lastBy: revision, endMs, lastAt: now });
    for (const [index, { tool }] of this.#tools.entries())
      if (calls.some(({ name }) => name === tool)) entry.usedBy[index] ??= revision;
    this.#count(entry, 1);
    this.#entries.set(conversation, entry);
    this.#latestMs = startMs;
    this.#endSilent(now);
  }

  /** At an infinite time, the input has ended. */
  look(now: number): void {
    if (Number.isFinite(now)) this.#endSilent(now);
    for (const { tool, all, over, saved } of this.#tools) {
      // Conversations that the end has cut count only if they are as long as stable's, since a tool tends to be used late.
      const isFair = !Number.isFinite(now) && lengthOf(all.candidate) >= 0.9 * lengthOf(sum(all.stable, saved));
      const shares = isFair ? all : over;
      if (!changeIn(shares, saved, true)) continue;
      const [ours, theirs] = [shares.candidate, sum(shares.stable, saved)];
      const message = `${ours.used} of the candidate's ${ours.conversations} conversations used ${tool}, against ${theirs.used} of stable's ${theirs.conversations}`;
      this.regressions.set(tool, { signal: "toolUse", tool, message, traceIds: [] });
    }
  }

  /** Ends the conversations that have been silent for long, by our clock or, as in a scan, by that of later turns. */
  #endSilent(now: number): void {
    const silenceMs = 3 * (this.#pauses.value ?? (this.#isSingleTurn ? 0 : defaultSilenceMs / 3));
    for (const entry of this.#open) {
      const isSilent = Math.max(now - entry.lastAt, this.#latestMs - entry.endMs) >= silenceMs;
      const isLong = Math.max(now - entry.firstAt, this.#latestMs - entry.startMs) >= 5 * silenceMs;
      if (!isSilent && !isLong && this.#open.size <= maxOpen) return;
      this.#count(entry, -1);
      entry.isOver = true;
      this.#count(entry, 1);
      this.#open.delete(entry);
    }
  }

  /** Conversations that are still going count here, so that a step waits for them. */
  doubts(): Doubt[] {
    return this.#tools.flatMap(({ tool, all, saved }): Doubt[] => {
      const change = !this.regressions.has(tool) && changeIn(all, saved, false);
      const message = `far ${change} of the candidate's conversations than of stable's have used ${tool}, though too few have ended to be sure`;
      return change ? [{ reason: "LooksWorse", message, traceIds: [] }] : [];
    });
  }

  #count({ usedBy, lastBy, turns, isOver }: Entry, change: number): void {
    for (const [index, { all, over }] of this.#tools.entries()) {
      const role = (usedBy[index] ?? lastBy) === this.#roles.candidate ? "candidate" : "stable";
      for (const { [role]: share } of isOver ? [all, over] : [all]) {
        share.conversations += change;
        share.turns += change * turns;
        if (usedBy[index] !== undefined) share.used += change;
      }
    }
  }
}

function sum(left: Share, right: Share): Share {
  return {
    conversations: left.conversations + right.conversations,
    turns: left.turns + right.turns,
    used: left.used + right.used,
  };
}

function lengthOf({ turns, conversations }: Share): number {
  return turns / conversations;
}

/** To be sure, the share must be clearly beyond half or twice stable's. For a doubt, it is beyond, and clearly not stable's. */
function changeIn({ stable, candidate }: Shares, saved: Share, isSure: boolean): "fewer" | "more" | undefined {
  const record = sum(stable, saved);
  if (record.used === 0 || candidate.conversations === 0) return undefined;
  const ratioTo = ({ used, conversations }: Share): number =>
    (candidate.used * conversations) / (candidate.conversations * used);
  const bound = ratioTo(record) < 1 ? 0.5 : 2;
  const isBeyond = (share: Share): boolean => (bound < 1 ? ratioTo(share) < bound : ratioTo(share) > bound);
  // Where stable's own customers have changed in the same way since its record was made, the candidate is not the cause.
  // A few of them are enough to hold a rollback back, and it takes more to clear a doubt.
  const uses = Math.max(stable.used, (stable.conversations * record.used) / record.conversations);
  const isShared = !isBeyond(stable) && uses >= 3 && (isSure || stable.conversations >= 20);
  if (!isBeyond(record) || isShared) return undefined;
  // Given how many conversations used the tool in all, the likelihood ratio of the candidate's part of them.
  const weight = (isSure ? bound : 1) * candidate.conversations;
  const [part, total] = [weight / (weight + record.conversations), candidate.used + record.used];
  const term = (seen: number, expected: number): number => (seen === 0 ? 0 : seen * Math.log(seen / expected));
  const evidence = Math.exp(term(candidate.used, total * part) + term(record.used, total * (1 - part)));
  return evidence < thresholds[isSure ? "regression" : "doubt"] ? undefined : bound < 1 ? "fewer" : "more";
}
