import type { Conversation } from "./conversations.ts";
import { addWrites, isPartOf, type LiveAction } from "./duplicates.ts";
import type { Limits } from "./limits.ts";
import type { Turn } from "./turn.ts";

/** The actions that a new one may repeat, by tool and subject, whichever trace or conversation they are in. */
export class ActionIndex {
  /** In order of their start. One with no subject to read stands under its conversation. */
  readonly #bySubject = new Map<string, LiveAction[]>();
  /** In order of arrival. */
  readonly #byTrace = new Map<string, LiveAction[]>();
  readonly #windowMs: number;
  readonly #limits: Limits;
  #size = 0;
  #expiredAt = Number.NEGATIVE_INFINITY;
  /** The times of the actions that had to go before their window was over. */
  #forgotten = { fromMs: Number.POSITIVE_INFINITY, toMs: Number.NEGATIVE_INFINITY };

  constructor(windowMs: number, limits: Limits) {
    this.#windowMs = windowMs;
    this.#limits = limits;
  }

  /**
   * A call that is part of one that was read earlier, such as its server's side, is no action of its own. Gives the
   * earlier ones that have several writes by that.
   */
  addTurn({ traceId, linkedTraces, revision, calls }: Turn, { id, user }: Conversation): LiveAction[] {
    const known = [traceId, ...linkedTraces].flatMap((one) => this.ofTrace(one));
    const joined: LiveAction[] = [];
    for (const call of calls) {
      const { action } = call;
      if (!action) continue;
      const outer = known.find((one) => isPartOf(action, one));
      if (outer) {
        const ids = action.spanIds.split(",", action.hasSeveralWrites ? 2 : 1);
        if (
          addWrites(
            outer,
            ids.filter((one) => !outer.spanIds.includes(one)),
          )
        )
          joined.push(outer);
        call.action = undefined;
      } else this.#add(Object.assign(action, { conversation: id, revision, user: action.user ?? user }));
    }
    return joined;
  }

  #add(action: LiveAction): void {
    this.#byTrace.set(action.traceId, this.ofTrace(action.traceId).concat(action));
    for (const key of keysOf(action)) {
      const others = this.#bySubject.get(key) ?? [];
      const place = others.findLastIndex(({ startMs }) => startMs <= action.startMs) + 1;
      const all = others.toSpliced(place, 0, action);
      this.#bySubject.set(key, all.length > this.#limits.actionsOnSubject ? all.slice(1) : all);
    }
    if (++this.#size > this.#limits.actions) this.#makeRoom();
  }

  remove(action: LiveAction): void {
    if (!removeFrom(this.#byTrace, action.traceId, action)) return;
    for (const key of keysOf(action)) removeFrom(this.#bySubject, key, action);
    this.#size--;
  }

  ofTrace(traceId: string): readonly LiveAction[] {
    return this.#byTrace.get(traceId) ?? [];
  }

  /** Its tool's other actions within the window that may be on its subject, with those in `more`, split at its start. */
  around(action: LiveAction, more: readonly LiveAction[]): { earlier: LiveAction[]; later: LiveAction[] } {
    const keys = action.subjects.length > 0 ? [...keysOf(action), conversationKey(action)] : keysOf(action);
    const lists = [...keys.map((key) => this.#bySubject.get(key) ?? []), more, this.ofTrace(action.traceId)];
    if (lists.every((list) => list.every((other) => other === action))) return { earlier: [], later: [] };
    const all = [...new Set([...lists.flat(), action])]
      .filter(({ tool, startMs }) => tool === action.tool && Math.abs(startMs - action.startMs) <= this.#windowMs)
      .sort((a, b) => a.startMs - b.startMs);
    const place = all.indexOf(action);
    return { earlier: all.slice(0, place), later: all.slice(place + 1) };
  }

  /** Whether it could repeat an action that there was no room for. */
  mayRepeatForgotten({ startMs }: LiveAction): boolean {
    return startMs - this.#windowMs <= this.#forgotten.toMs && startMs + this.#windowMs >= this.#forgotten.fromMs;
  }

  /** Lets go of what arrived more than a window ago. It goes by our clock, since a span's may be anything. */
  expire(now: number): void {
    if (now - this.#expiredAt < 1000) return;
    this.#expiredAt = now;
    const until = now - this.#windowMs - this.#limits.spanMs;
    this.#removeWhile(({ heardAt }) => heardAt < until);
  }

  #makeRoom(): void {
    this.#removeWhile(({ startMs }) => {
      if (this.#size <= this.#limits.actions * 0.98) return false;
      const { fromMs, toMs } = this.#forgotten;
      this.#forgotten = { fromMs: Math.min(fromMs, startMs), toMs: Math.max(toMs, startMs) };
      return true;
    });
  }

  #removeWhile(isDue: (action: LiveAction) => boolean): void {
    for (const actions of this.#byTrace.values()) {
      for (const action of actions) {
        if (!isDue(action)) return;
        this.remove(action);
      }
    }
  }
}

function keysOf(action: LiveAction): string[] {
  const { tool, subjects } = action;
  return subjects.length > 0 ? [...new Set(subjects)].map((one) => `${tool}\n${one}`) : [conversationKey(action)];
}

function conversationKey({ tool, conversation }: LiveAction): string {
  return `${tool}\0${conversation}`;
}

function removeFrom(lists: Map<string, LiveAction[]>, key: string, action: LiveAction): boolean {
  const list = lists.get(key) ?? [];
  const place = list.indexOf(action);
  if (place < 0) return false;
  if (list.length === 1) lists.delete(key);
  else lists.set(key, list.toSpliced(place, 1));
  return true;
}
