import type { ToolRules } from "../api/suite/tool.ts";
import { own } from "../base/json.ts";
import { type Action, type Ended, type SeenCall, subjectKey, subjectsOf } from "./action.ts";

// `after` and `reconcileWith`: which calls must have succeeded before a tool acts.

/** In a case, times are compared only within a turn. */
export interface Timed {
  turn?: number;
  startMs: number;
  endMs: number;
}

/** A successful call of the tool `by`, which the tool `needer` needs. */
export interface Preparation extends Timed {
  by: string;
  needer: string;
  /** Undefined if the trace does not tell. */
  subject: string | undefined;
}

const anySubject = "\0any";
/** Tracers round a span's start to the millisecond, so calls made one after another can seem to overlap. */
const roundingMs = 2;

export function endedBefore(earlier: Timed, later: Timed): boolean {
  if (earlier.turn !== later.turn) return (earlier.turn ?? 0) < (later.turn ?? 0);
  return earlier.startMs <= later.startMs && earlier.endMs <= later.startMs + roundingMs;
}

/** All that a call acts on, as one text. */
export function wholeSubject(keys: readonly string[]): string | undefined {
  return keys.toSorted().join(", ") || undefined;
}

export function preparationsBy(call: Ended<SeenCall> & Timed, tools: ToolRules): Preparation[] {
  if (call.outcome !== "succeeded") return [];
  const { name: by, turn, startMs, endMs } = call;
  const ownPath = own(tools, by)?.subject;
  const subjectFor = (path: string | undefined): string | undefined => {
    if (call.unfinished) return undefined;
    if (path === undefined) return anySubject;
    // A step such as verifying the caller has no subject of this kind at all.
    const fallback = call.arguments !== undefined && !ownPath ? anySubject : undefined;
    return wholeSubject(subjectsOf(call, ownPath ?? path).map(subjectKey)) ?? fallback;
  };
  return Object.entries(tools)
    .filter(([, { after, reconcileWith }]) => reconcileWith === by || after?.includes(by))
    .map(([needer, { subject }]) => ({ by, needer, subject: subjectFor(subject), turn, startMs, endMs }));
}

/**
 * Whether `needed` succeeded for the action's subject before it, and after `since` if that is given. Undefined if the
 * trace does not record enough to tell.
 */
export function isPrepared(
  action: Pick<Action, "tool" | "subjects"> & Timed,
  needed: string,
  preparations: readonly Preparation[],
  since?: Timed,
): boolean | undefined {
  const wanted = wholeSubject(action.subjects);
  let answer: boolean | undefined = false;
  for (let index = preparations.length - 1; index >= 0; index--) {
    const one = preparations[index];
    if (one?.by !== needed || one.needer !== action.tool) continue;
    if (!endedBefore(one, action) || (since && !endedBefore(since, one))) continue;
    if (one.subject === anySubject || (wanted !== undefined && one.subject === wanted)) return true;
    if (wanted === undefined || one.subject === undefined) answer = undefined;
  }
  return answer;
}

/** The latest of the earlier actions that may be for this subject, if it failed: `reconcileWith` is then due. */
export function failedBefore<A extends Pick<Action, "tool" | "subjects" | "outcome">>(
  { tool, subjects }: A,
  earlier: readonly A[],
): A | undefined {
  const wanted = wholeSubject(subjects);
  const previous = earlier.findLast(
    (other) =>
      other.tool === tool &&
      other.outcome !== "didNotAct" &&
      (wanted === undefined || (wholeSubject(other.subjects) ?? wanted) === wanted),
  );
  return previous?.outcome === "acted" ? undefined : previous;
}
