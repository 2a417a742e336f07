import { kindOf, type LiveFinding } from "../api/live.ts";
import type { Served } from "../api/record.ts";
import type { Breach } from "./breaches.ts";
import type { LiveCall } from "./call.ts";
import type { Conversation } from "./conversations.ts";
import type { LiveAction } from "./duplicates.ts";
import type { Limits } from "./limits.ts";
import type { Turn } from "./turn.ts";

export interface StoredFinding {
  /** Safe for a status. */
  finding: LiveFinding;
  conversation: string;
  /** When its conversation began. */
  originMs: number;
  /** The calls that it is about, where they are still held. The last is the one that broke the rule. */
  calls: LiveCall[];
  startMs: number;
  sensitive: unknown[];
  /** For a timeline, which only the first findings have. */
  turns: Turn[] | undefined;
}

export const unknownRevision = "(unknown)";
const timelineTurns = 20;

/** Every finding, once however often its trace is read. */
export class Findings {
  /** How many were not kept. */
  unlisted = 0;
  /** By revision and kind, the latest certain finding in which the other revision had no hand. It knows no limit. */
  readonly latest = new Map<string, Map<string, Served["examples"][string]>>();
  readonly #found = new Map<string, StoredFinding>();
  #new: StoredFinding[] = [];
  /** Of each verdict, and of each kind with a verdict and a revision. */
  readonly #counts = new Map<string, number>();
  readonly #limits: Limits;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get all(): StoredFinding[] {
    return [...this.#found.values()];
  }

  /** Those that have come, or become certain, since the last call. */
  takeNew(): StoredFinding[] {
    return this.#new.splice(0);
  }

  has(breach: Breach): boolean {
    const verdict = this.#found.get(keyOf(breach))?.finding.verdict;
    return verdict === "failed" || (verdict !== undefined && !breach.isCertain);
  }

  /** `tool` stands for the call's name. Stable's findings have timelines of their own, so they leave the candidate's theirs. */
  add(breach: Breach, tool: string, conversation: Conversation, isStables: boolean): void {
    const { rule, name, check, isCertain, what, action, earlier } = breach;
    const key = keyOf(breach);
    const verdict = isCertain ? "failed" : "inconclusive";
    const known = this.#found.get(key);
    if (known?.finding.verdict === "failed" && !isCertain) return;
    const isNew = known?.finding.verdict !== verdict;
    const revision = action.revision ?? unknownRevision;
    // The first of each sort is kept past the limit, since the verdict may hang on it.
    const isFirst = isNew && this.#next(`${kindOf({ rule, name, tool })} ${verdict} ${revision}`) === 1;
    if (isNew && this.#next(verdict) > this.#limits.findings && !isFirst && !known) {
      this.unlisted++;
      return;
    }
    const about = earlier ? [earlier, action] : [action];
    const traceIds = [...new Set(about.map(({ traceId }) => traceId))];
    const hasTimeline =
      known?.turns || (isNew && this.#next(`timeline ${verdict} ${isStables}`) <= this.#limits.timelines);
    const { turns } = conversation;
    const stored: StoredFinding = {
      finding: { rule, tool, ...(name && { name }), check, verdict, revision, message: `${tool} ${what}`, traceIds },
      conversation: conversation.id,
      originMs: conversation.startMs,
      calls: about.flatMap((one) => callOf(one, turns) ?? []),
      startMs: action.startMs,
      sensitive: turns.map(({ sensitive }) => sensitive),
      turns: hasTimeline
        ? turns.filter(({ traceId }, index) => index >= turns.length - timelineTurns || traceIds.includes(traceId))
        : undefined,
    };
    this.#found.set(key, stored);
    if (isNew) this.#new.push(stored);
  }

  noteLatest({ rule, name, what, action, earlier = action }: Breach, tool: string): void {
    const example = { message: `${tool} ${what}`, traceIds: [...new Set([earlier.traceId, action.traceId])] };
    const revision = action.revision ?? unknownRevision;
    this.latest.set(revision, (this.latest.get(revision) ?? new Map()).set(kindOf({ rule, name, tool }), example));
  }

  #next(counter: string): number {
    const count = (this.#counts.get(counter) ?? 0) + 1;
    this.#counts.set(counter, count);
    return count;
  }
}

function keyOf(breach: Breach): string {
  const { traceId, revision, subjects } = breach.action;
  return [traceId, kindOf(breach), revision, ...subjects].join("\n");
}

function callOf(action: LiveAction, turns: readonly Turn[]): LiveCall | undefined {
  return turns.flatMap(({ calls }) => calls).find((call) => call.action === action);
}
