import { areDifferentUsers } from "./identity.ts";
import type { Limits } from "./limits.ts";
import type { Turn } from "./turn.ts";

export interface Conversation {
  /** A trace with no conversation id goes by its trace id. */
  id: string;
  user: string | undefined;
  /** The latest, in order of arrival. */
  turns: Turn[];
  startMs: number;
  /** For each revision, what the conversation has been counted for. */
  counted: Map<string, string[]>;
  /** Its turns that stable's record counts. */
  recordTurns: number;
  /** The candidate had a hand in it, so it is no part of that record. */
  isMixed: boolean;
  /** Under which it is listed. */
  keys: string[];
}

export function blankConversation(id: string, user: string | undefined, startMs: number): Conversation {
  return { id, user, turns: [], startMs, counted: new Map(), recordTurns: 0, isMixed: false, keys: [] };
}

const maxKeys = 20;
const ownBytes = 600;

/** The conversations that a new turn may belong to, from the longest silent on. */
export class Conversations {
  /** How many had to go to make room. */
  forgotten = 0;
  readonly #all = new Set<Conversation>();
  readonly #byKey = new Map<string, Conversation>();
  readonly #byTrace = new Map<string, Conversation>();
  readonly #limits: Limits;
  #bytes = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  ofTrace(traceId: string): Conversation | undefined {
    return this.#byTrace.get(traceId);
  }

  /** Turns that share any id belong together, unless their users differ. One with no id goes with a trace that it links to. */
  place(turn: Turn): Conversation {
    const { conversationIds: ids, traceId, user, startMs } = turn;
    const fitting = (one: Conversation | undefined): boolean => one !== undefined && !areDifferentUsers(one, turn);
    const known = [
      this.#byTrace.get(traceId),
      ...ids.flatMap((id) => [this.#byKey.get(`${id}\n${user}`), this.#byKey.get(id)]),
      ...(ids.length > 0 ? [] : turn.linkedTraces.map((linked) => this.#byTrace.get(linked))),
    ].find(fitting);
    const conversation = known ?? blankConversation(ids[0] ?? traceId, user, startMs);
    if (!this.#all.delete(conversation)) this.#bytes += ownBytes;
    this.#all.add(conversation);
    conversation.user ??= user;
    conversation.startMs = Math.min(conversation.startMs, startMs);
    for (const id of ids) this.#list(conversation, id);
    conversation.turns.push(turn);
    this.#bytes += turn.bytes;
    this.#byTrace.set(traceId, conversation);
    if (conversation.turns.length > this.#limits.turns) {
      this.#drop(conversation, conversation.turns[0] ?? turn);
      conversation.counted.clear();
      Object.assign(conversation, { recordTurns: 0, isMixed: false });
    }
    this.#makeRoom();
    return conversation;
  }

  /** Takes back a turn whose trace has been read again. */
  withdraw(turn: Turn, conversation: Conversation): void {
    if (!this.#all.has(conversation) || !conversation.turns.includes(turn)) return;
    this.#drop(conversation, turn);
    if (conversation.turns.length === 0 && conversation.counted.size === 0) this.#forget(conversation);
  }

  #list(conversation: Conversation, id: string): void {
    const holder = this.#byKey.get(id) ?? conversation;
    const key = holder === conversation ? id : `${id}\n${conversation.user}`;
    if (this.#byKey.has(key)) return;
    this.#byKey.set(key, conversation);
    // The first ids stay, since the one that lasts is among them.
    if (conversation.keys.push(key) > maxKeys) this.#byKey.delete(conversation.keys.splice(maxKeys / 2, 1)[0] ?? "");
  }

  #drop(conversation: Conversation, turn: Turn): void {
    conversation.turns.splice(conversation.turns.indexOf(turn), 1);
    this.#bytes -= turn.bytes;
    if (!conversation.turns.some(({ traceId }) => traceId === turn.traceId)) this.#byTrace.delete(turn.traceId);
  }

  #forget(conversation: Conversation): void {
    this.#all.delete(conversation);
    this.#bytes -= conversation.turns.reduce((sum, { bytes }) => sum + bytes, ownBytes);
    for (const key of conversation.keys) this.#byKey.delete(key);
    for (const { traceId } of conversation.turns) this.#byTrace.delete(traceId);
  }

  #makeRoom(): void {
    if (this.#bytes <= this.#limits.conversationBytes) return;
    for (const conversation of this.#all) {
      if (this.#bytes <= this.#limits.conversationBytes * 0.95) return;
      this.#forget(conversation);
      this.forgotten++;
    }
  }
}
