import type { Conversation } from "./conversations.ts";
import { addWrites, isPartOf, type LiveAction } from "./duplicates.ts";
import type { Limits } from "./limits.ts";
import type { Turn } from "./turn.ts";

/**
 * The actions that a new one may repeat, by tool and subject, whichever trace or conversation they are in. The latest
 * may still change as spans come. Older ones are kept as lines of JSON, in half the memory.
 */
export class ActionIndex {
  readonly #bySubject = new Map<string, LiveAction[]>();
  /** Both in order of arrival. */
  readonly #byTrace = new Map<string, LiveAction[]>();
  readonly #packed = new Map<string, string>();
  readonly #windowMs: number;
  readonly #limits: Limits;
  #expiredAt = Number.NEGATIVE_INFINITY;
  #packedLines = 0;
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
  addTurn({ traceId, linkedTraces, revision, calls }: Turn, { id, keys, user }: Conversation): LiveAction[] {
    const known = [traceId, ...linkedTraces].flatMap((one) => this.ofTrace(one));
    const joined: LiveAction[] = [];
    for (const call of calls) {
      const { action } = call;
      if (!action) continue;
      const outer = known.find((one) => isPartOf(action, one));
      if (outer) {
        const ids = action.spanIds.split(",", action.hasSeveralWrites ? 2 : 1);
        const unseen = ids.filter((one) => !outer.spanIds.includes(one));
        if (addWrites(outer, unseen)) joined.push(outer);
        call.action = undefined;
      } else this.#add(Object.assign(action, { conversation: keys[0] ?? id, revision, user: action.user ?? user }));
    }
    return joined;
  }

  remove(action: LiveAction): void {
    removeFrom(this.#byTrace, action.traceId, action);
    for (const key of keysOf(action)) removeFrom(this.#bySubject, key, action);
  }

  ofTrace(traceId: string): readonly LiveAction[] {
    return this.#byTrace.get(traceId) ?? [];
  }

  /**
   * Its tool's other actions within the window that may be on its subject, split at its start. Those of its conversation
   * are asked for where it has no subject to read, or where other customers' actions may have crowded its own out.
   */
  around(action: LiveAction, ofConversation: () => LiveAction[]): { earlier: LiveAction[]; later: LiveAction[] } {
    const lists = [...new Set([...keysOf(action), ...unnamedKeys(action)])].map((key) => this.#under(key));
    const isShort = action.subjects.length === 0 || lists.some(({ length }) => length >= this.#limits.actionsOnSubject);
    const all = new Set([
      ...lists.flat(),
      ...(isShort ? ofConversation() : []),
      ...this.ofTrace(action.traceId),
      action,
    ]);
    const sorted = [...all]
      .filter(({ tool, startMs }) => tool === action.tool && Math.abs(startMs - action.startMs) <= this.#windowMs)
      .sort((a, b) => a.startMs - b.startMs);
    const place = sorted.indexOf(action);
    return { earlier: sorted.slice(0, place), later: sorted.slice(place + 1) };
  }

  /** Whether it could repeat an action that there was no room for. */
  mayRepeatForgotten({ startMs }: LiveAction): boolean {
    return startMs - this.#windowMs <= this.#forgotten.toMs && startMs + this.#windowMs >= this.#forgotten.fromMs;
  }

  /** Lets go of what arrived more than a window ago. It goes by our clock, since a span's may be anything. */
  expire(now: number): void {
    if (now - this.#expiredAt < 1000) return;
    this.#expiredAt = now;
    this.#packWhile(({ heardAt }) => heardAt < now - 2 * this.#limits.spanMs);
    this.#forgetWhile((actions) =>
      actions.every(({ heardAt }) => heardAt < now - this.#windowMs - this.#limits.spanMs),
    );
  }

  #add(action: LiveAction): void {
    const { actionsOnSubject, openActions, actions } = this.#limits;
    if (!this.#byTrace.get(action.traceId)?.push(action)) this.#byTrace.set(action.traceId, [action]);
    for (const key of keysOf(action)) {
      const all = [...(this.#bySubject.get(key) ?? []), action];
      this.#bySubject.set(
        key,
        atMost(actionsOnSubject, all, ({ outcome }) => outcome === "acted"),
      );
    }
    if (this.#byTrace.size <= openActions) return;
    this.#packWhile(() => this.#byTrace.size > openActions * 0.9);
    this.#forgetWhile((oldest) => {
      if (this.#packedLines <= actions) return false;
      const times = oldest.map(({ startMs }) => startMs);
      const { fromMs, toMs } = this.#forgotten;
      this.#forgotten = { fromMs: Math.min(fromMs, ...times), toMs: Math.max(toMs, ...times) };
      return true;
    });
  }

  #under(key: string): LiveAction[] {
    const [open, text] = [this.#bySubject.get(key) ?? [], this.#packed.get(key)];
    return text === undefined ? open : [...unpack(key, text), ...open];
  }

  #packWhile(isDue: (action: LiveAction) => boolean): void {
    for (const actions of this.#byTrace.values()) {
      if (!actions.every(isDue)) return;
      for (const action of actions) {
        this.remove(action);
        for (const key of keysOf(action)) {
          const before = this.#packed.get(key)?.split("\n").slice(0, -1) ?? [];
          const lines = atMost(this.#limits.actionsOnSubject, [...before, pack(action)], (line) =>
            line.startsWith('["acted"'),
          );
          this.#packedLines += lines.length - before.length;
          this.#packed.delete(key);
          this.#packed.set(key, [...lines, ""].join("\n"));
        }
      }
    }
  }

  #forgetWhile(isDue: (actions: LiveAction[]) => boolean): void {
    for (const [key, text] of this.#packed) {
      const actions = unpack(key, text);
      if (!isDue(actions)) return;
      this.#packed.delete(key);
      this.#packedLines -= actions.length;
    }
  }
}

/** Here and in packing, text is joined: that makes one flat string, which takes less memory than its parts. */
function keysOf(action: LiveAction): string[] {
  const { tool, subjects } = action;
  return subjects.length > 0 ? [...new Set(subjects)].map((one) => [tool, one].join("\n")) : unnamedKeys(action);
}

/** One with no subject to read stands under its conversation, and under its user or, with neither, its arguments. */
function unnamedKeys({ tool, conversation, traceId, user, digest }: LiveAction): string[] {
  const other = user ?? (conversation === traceId ? digest : undefined);
  return (other === undefined ? [conversation] : [conversation, other]).map((one) => [tool, "", one].join("\n"));
}

/** The oldest that acted goes first, since one that may have acted is the likeliest to be tried again. */
function atMost<T>(most: number, items: T[], hasActed: (item: T) => boolean): T[] {
  return items.length > most ? items.toSpliced(Math.max(0, items.slice(0, -1).findIndex(hasActed)), 1) : items;
}

function removeFrom(lists: Map<string, LiveAction[]>, key: string, action: LiveAction): void {
  const rest = lists.get(key)?.filter((one) => one !== action) ?? [];
  if (rest.length === 0) lists.delete(key);
  else lists.set(key, rest);
}

/** What a later action is compared with, its outcome first. The tool and the subject are in the key. */
const packedFields = [
  ...(["outcome", "digest", "startMs", "endMs", "heardAt", "traceId", "conversation", "user", "revision"] as const),
  ...(["spanIds", "outerIds", "isFragment"] as const),
];

function pack(action: LiveAction): string {
  return JSON.stringify(packedFields.map((field) => action[field]));
}

function unpack(key: string, text: string): LiveAction[] {
  const [tool = "", subject = ""] = key.split(/\n(.*)/s);
  const common = { tool, subjects: subject.startsWith("\n") ? [] : [subject], hasSeveralWrites: false, lateIds: "" };
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => {
      const values: unknown[] = JSON.parse(line);
      const fields = Object.fromEntries(packedFields.map((field, index) => [field, values[index] ?? undefined]));
      return { ...(fields as Pick<LiveAction, (typeof packedFields)[number]>), ...common };
    });
}
