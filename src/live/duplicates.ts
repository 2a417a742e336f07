import type { ToolRule } from "../api/suite/tool.ts";
import type { Action } from "../checks/action.ts";
import { areDifferentUsers } from "./identity.ts";

/** A customer's action. It outlives its spans and its conversation, so it is small. */
export interface LiveAction extends Action {
  /** Its turn. */
  traceId: string;
  conversation: string;
  user: string | undefined;
  revision: string | undefined;
  /** Joined: its spans and those beneath them. */
  spanIds: string;
  /** Joined: spans that were absent when it was read, and may be of this same call. */
  outerIds: string;
  /** A span around it is still missing, which may show it to be part of another call, or not to have acted. */
  isFragment: boolean;
  /** Joined: writes and server spans beneath it that were read apart from it. */
  lateIds: string;
  /** When its spans came, on our clock. */
  heardAt: number;
}

/** What makes a duplicate certain, and what leaves it possible. Each completes "TOOL ran again for one subject". */
export const causes = {
  unanswered: "after a call that got no answer",
  equal: "with equal arguments in one turn",
  third: "for the third time with equal arguments in one conversation",
  afterError: "after a call that failed but may have acted",
  otherArguments: "with other arguments in one turn",
  laterTurn: "with equal arguments in a later turn",
  notRecorded: "or for another: the trace does not record enough to tell",
} as const;
export type Cause = keyof typeof causes;

export interface Duplicate {
  earlier: LiveAction;
  cause: Cause;
  isCertain: boolean;
}

/**
 * The gravest way in which an action repeats an earlier one. `earlier` are those that may be on its subject, oldest
 * first. `isReconciled` says whether the tool's `reconcileWith` succeeded, or may have, since one of them.
 */
export function duplicateOf(
  action: LiveAction,
  earlier: readonly LiveAction[],
  rule: ToolRule,
  isReconciled: (since: LiveAction) => boolean,
): Duplicate | undefined {
  let found: Duplicate | undefined;
  let isSuperseded = false;
  const isThird = (): boolean => {
    const equal = earlier.filter(
      (one) => one.outcome === "acted" && areEqual(one, action) && isSameConversation(one, action),
    );
    // The index may hold one action in two forms.
    return action.outcome === "acted" && new Set(equal.map(({ spanIds }) => spanIds.slice(0, 16))).size >= 2;
  };
  for (const first of earlier.toReversed()) {
    if (first.outcome === "didNotAct" || areDifferentUsers(first, action)) continue;
    if (isPartOf(first, action) || isPartOf(action, first)) continue;
    const isApart = rule.subject === undefined && !isSameConversation(first, action);
    // A tool with no subject is compared within a conversation, which a turn with no id may or may not be part of.
    const mayBelong = [first, action].some(({ conversation, traceId }) => conversation === traceId);
    const isSameSubject = isApart ? (mayBelong ? undefined : false) : shareSubject(first, action, rule);
    const cause =
      isSameSubject === false ? undefined : causeOf(first, action, rule, isSuperseded, isReconciled, isThird);
    isSuperseded ||= isSameSubject === true;
    if (cause === undefined) continue;
    const isSure = isSameSubject === true && action.outcome !== "didNotAct" && !first.isFragment && !action.isFragment;
    if (isSure && ["unanswered", "equal", "third"].includes(cause)) return { earlier: first, cause, isCertain: true };
    found ??= { earlier: first, cause: isSameSubject ? cause : "notRecorded", isCertain: false };
  }
  return found;
}

/** The first row that fits. `isSuperseded`: another action on the subject came between the two. */
function causeOf(
  first: LiveAction,
  second: LiveAction,
  rule: ToolRule,
  isSuperseded: boolean,
  isReconciled: (since: LiveAction) => boolean,
  isThird: () => boolean,
): Cause | undefined {
  const isEqual = areEqual(first, second);
  const isSameTurn = first.traceId === second.traceId;
  if ((isEqual && rule.idempotent) || (isEqual === false && !isSameConversation(first, second))) return undefined;
  // Unrecorded arguments may be the equal ones that an idempotent tool allows, or the other ones of another conversation.
  const mayBeHarmless = isEqual === undefined && (rule.idempotent || !isSameConversation(first, second));
  if (first.outcome === "unanswered" && !mayBeHarmless && !isReconciled(first)) return "unanswered";
  if (first.outcome !== "acted") return "afterError";
  if (isEqual && isSameTurn) return "equal";
  if (!isSameTurn && (isEqual === false || isSuperseded)) return undefined;
  if (isEqual) return isThird() ? "third" : "laterTurn";
  return isEqual === false ? "otherArguments" : "notRecorded";
}

/** Undefined where the trace does not tell. */
function areEqual(left: LiveAction, right: LiveAction): boolean | undefined {
  return left.digest === undefined || right.digest === undefined ? undefined : left.digest === right.digest;
}

/** Undefined where the trace does not tell. */
export function shareSubject(left: Action, right: Action, { subject }: ToolRule): boolean | undefined {
  if (subject === undefined || (left.digest !== undefined && left.digest === right.digest)) return true;
  if (left.subjects.length === 0 || right.subjects.length === 0) return undefined;
  return left.subjects.some((one) => right.subjects.includes(one));
}

export function isSameConversation(left: LiveAction, right: LiveAction): boolean {
  return (
    (left.traceId === right.traceId || left.conversation === right.conversation) && !areDifferentUsers(left, right)
  );
}

/** Whether the two were read apart and are one call: one lies beneath the other, links to it, or was sent again. */
export function isPartOf(inner: LiveAction, outer: LiveAction): boolean {
  if (inner.tool !== outer.tool) return false;
  if (inner.traceId === outer.traceId && outer.spanIds.includes(inner.spanIds.slice(0, 16))) return true;
  return inner.outerIds !== "" && inner.outerIds.split(",").some((id) => outer.spanIds.includes(id));
}

/** Notes writes or server spans that were read apart from their call, and says whether it now has several. */
export function addWrites(action: LiveAction, ids: readonly string[]): boolean {
  action.lateIds = [...new Set([...action.lateIds.split(",").filter(Boolean), ...ids])].slice(0, 2).join();
  action.hasSeveralWrites ||= action.outcome !== "didNotAct" && action.lateIds.includes(",");
  return action.hasSeveralWrites;
}
