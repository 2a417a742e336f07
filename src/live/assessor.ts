import { kindOf } from "../api/live.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import type { ActionIndex } from "./action-index.ts";
import {
  actionsIn,
  assess,
  assessRequires,
  type Breach,
  isOverLimit,
  type Surroundings,
  type Unevaluated,
} from "./breaches.ts";
import type { Comparison } from "./comparison.ts";
import { blankConversation, type Conversation, type Conversations } from "./conversations.ts";
import type { LiveAction } from "./duplicates.ts";
import { type Findings, unknownRevision } from "./findings.ts";
import type { Roles } from "./identity.ts";
import type { LiveLedger } from "./ledger.ts";
import type { Limits } from "./limits.ts";
import type { Tally } from "./tally.ts";
import type { Turn } from "./turn.ts";

/** The judge's own, which the assessor reads and adds to. */
export interface AssessorParts {
  rules: LiveRules;
  roles: Roles | undefined;
  limits: Limits;
  index: ActionIndex;
  conversations: Conversations;
  tally: Tally;
  findings: Findings;
  comparison: Comparison | undefined;
  ledgerOf(tool: string): LiveLedger | undefined;
}

export interface TurnAssessment {
  /** What the turn is counted under. */
  keys: string[];
  /** The keys of stable's findings that go back to an action of the candidate's, and so say nothing of stable. */
  inherited: string[];
  isBlank: boolean;
  unevaluated: Unevaluated[];
}

/** Of the actions after one that came late, those that are judged again. */
const maxLater = 5;

/** Holds actions to their rules, and makes findings of the breaches. */
export class Assessor {
  readonly #parts: AssessorParts;

  constructor(parts: AssessorParts) {
    this.#parts = parts;
  }

  /** Notes those of the turn's breaches that hold. The `joined` actions of earlier turns are assessed again. */
  assess(
    { turn, conversation, joined }: { turn: Turn; conversation: Conversation; joined: LiveAction[] },
    holds: (breach: Breach) => boolean,
    now: number,
  ): TurnAssessment {
    const surroundings = this.#surroundings(conversation, turn.problem === "incomplete");
    const found: TurnAssessment = { keys: [...turn.signals], inherited: [], isBlank: false, unevaluated: [] };
    const [ours, others] = [actionsIn([turn]), new Set(joined)];
    for (const call of turn.calls) {
      if (!call.action) continue;
      const assessment = assess(call.action, surroundings);
      const required = assessRequires(call, surroundings);
      found.unevaluated.push(...required.unevaluated);
      found.isBlank ||= assessment.isBlank;
      found.keys.push(...assessment.signals, ...(isOverLimit(call, surroundings) ? ["overLimit"] : []));
      for (const action of assessment.later.filter((one) => !ours.includes(one)).slice(0, maxLater)) others.add(action);
      for (const breach of [...assessment.breaches, ...required.breaches].filter(holds)) {
        if (this.#waitsForLedger(breach)) continue;
        const kinds = this.#note(breach, conversation);
        found.keys.push(...kinds);
        if (this.#isInherited(breach)) found.inherited.push(...kinds);
      }
    }
    // A turn that comes late can show an action that was judged before to be a duplicate.
    for (const action of others) this.reassess(action, now, holds);
    return found;
  }

  /** Notes whether an action that was judged before has become a duplicate. */
  reassess(action: LiveAction, now: number, holds: (breach: Breach) => boolean = () => true): void {
    const { breaches } = assess(action, this.#surroundings(this.#conversationOf(action), false));
    for (const breach of breaches)
      if (breach.rule === "duplicate" && holds(breach) && !this.#waitsForLedger(breach)) this.noteLate(breach, now);
  }

  /** Notes a breach that shows only after its turn was judged. */
  noteLate(breach: Breach, now: number): void {
    const { findings, tally, comparison } = this.#parts;
    if (findings.has(breach)) return;
    const { action } = breach;
    const conversation = this.#conversationOf(action);
    const keys = this.#note(breach, conversation);
    const fresh = untried(keys, conversation);
    tally.count(conversation, action.revision ?? unknownRevision, keys, 0);
    if (fresh.length > 0 && !this.#isInherited(breach)) comparison?.enter(action, fresh, undefined, now);
  }

  /** Whether stable served it, in a conversation that the candidate had no hand in. */
  isStablesOwn(revision: string | undefined, { turns, isMixed }: Conversation): boolean {
    const { roles } = this.#parts;
    return !!roles && revision === roles.stable && !isMixed && !turns.some((one) => one.revision === roles.candidate);
  }

  /** Gives the keys that its conversation is counted under. */
  #note(breach: Breach, conversation: Conversation): string[] {
    const { roles, tally, findings } = this.#parts;
    if (this.#isInherited(breach)) tally.leaveRecord(conversation);
    const kind = { ...breach, tool: tally.toolName(breach.tool) };
    const { revision } = breach.action;
    findings.add(breach, kind.tool, conversation, !!roles && revision === roles.stable);
    const isOwn = this.isStablesOwn(revision, conversation) || (!!roles && revision === roles.candidate);
    if (isOwn && breach.isCertain) findings.noteLatest(breach, kind.tool);
    return ["suspect", kindOf(kind, true), ...(breach.isCertain ? ["harmed", kindOf(kind)] : [])];
  }

  /** Hands a possible duplicate to its tool's live ledger, if that can decide it. */
  #waitsForLedger(breach: Breach): boolean {
    return breach.rule === "duplicate" && !breach.isCertain && this.#parts.ledgerOf(breach.tool)?.hold(breach) === true;
  }

  #isInherited({ action, earlier }: Breach): boolean {
    const { roles } = this.#parts;
    return !!roles && action.revision === roles.stable && earlier?.revision === roles.candidate;
  }

  #conversationOf({ traceId, user, startMs }: LiveAction): Conversation {
    return this.#parts.conversations.ofTrace(traceId) ?? blankConversation(traceId, user, startMs);
  }

  #surroundings({ turns }: Conversation, isRunning: boolean): Surroundings {
    const { rules, index, limits, ledgerOf } = this.#parts;
    const hasLedger = (tool: string): boolean => ledgerOf(tool) !== undefined;
    return { rules, index, turns, isShared: turns.length >= limits.turns, isRunning, hasLedger };
  }
}

/** A conversation is tried once for each thing, or a small candidate would be blamed for every hard customer that it met. */
export function untried(keys: readonly string[], { counted }: Conversation): string[] {
  const known = [...counted.values()];
  return [...new Set(keys)].filter((key) => !known.some((shown) => shown.includes(key)));
}
