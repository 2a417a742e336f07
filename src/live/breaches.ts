import type { Check } from "../api/finding.ts";
import type { Kind, Signal } from "../api/live.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import { total } from "../base/decimal.ts";
import { own } from "../base/json.ts";
import { failedBefore, isPrepared } from "../checks/prerequisites.ts";
import { unmetRules } from "../checks/requires.ts";
import { excessOf } from "../checks/rules.ts";
import type { ActionIndex } from "./action-index.ts";
import type { LiveCall } from "./call.ts";
import {
  causes,
  type Duplicate,
  duplicateOf,
  isSameConversation,
  type LiveAction,
  shareSubject,
} from "./duplicates.ts";
import type { Turn } from "./turn.ts";

/** An action that broke a rule, or may have. */
export interface Breach extends Kind {
  check: Check;
  isCertain: boolean;
  /** Spans that are still on their way, of its own turn or of another pod's, could clear it. */
  mayBeCleared?: boolean;
  /** What the tool did, with nothing of the customer's in it. */
  what: string;
  action: LiveAction;
  /** The action that it repeats. */
  earlier?: LiveAction;
}

export interface Surroundings {
  rules: LiveRules;
  index: ActionIndex;
  /** Those of the action's conversation that are remembered. */
  turns: readonly Turn[];
  /** The conversation has so many turns that its id is taken to be one that customers share. */
  isShared: boolean;
  /** The action's turn has not ended. */
  isRunning: boolean;
  /** Whether a live ledger counts this tool's records. */
  hasLedger(tool: string): boolean;
}

export interface Assessment {
  breaches: Breach[];
  signals: Signal[];
  /** The trace does not record the subjects that a rule needs. */
  isBlank: boolean;
  /** Actions that started after it, and may repeat it. */
  later: LiveAction[];
}

/** Holds one action to its tool's rules. What rests on a call's absence is only possible, since a turn may be unseen. */
export function assess(action: LiveAction, surroundings: Surroundings): Assessment {
  const { rules, index, turns, isRunning } = surroundings;
  const { tool } = action;
  const rule = own(rules.tools, tool);
  const assessment: Assessment = { breaches: [], signals: [], isBlank: false, later: [] };
  const { breaches, signals } = assessment;
  if (!rule) {
    const what = "was called, but the suite does not declare it under tools";
    breaches.push({ rule: "undeclaredTools", tool, check: "tools", isCertain: true, what, action });
    return assessment;
  }
  const preparations = rule.after || rule.reconcileWith ? turns.flatMap((turn) => turn.preparations) : [];
  const isUnread = (needed: string): boolean => turns.some(({ unread }) => unread.includes(needed));
  const hasRun = (needed: string, since?: LiveAction): boolean | undefined => {
    const answer = isPrepared(action, needed, preparations, since);
    return answer === false && isUnread(needed) ? undefined : answer;
  };
  const { earlier, later } = index.around(action, () => actionsIn(turns));
  assessment.later = later;

  if (rule.sideEffect) {
    const isReconciled = (since: LiveAction): boolean =>
      rule.reconcileWith !== undefined &&
      (!isSameConversation(since, action) || hasRun(rule.reconcileWith, since) !== false);
    const kind = { rule: "duplicate", tool, check: "side-effects", action } as const;
    const duplicate = duplicateOf(action, earlier, rule, isReconciled);
    if (duplicate) {
      const { cause, earlier: first } = duplicate;
      const isCertain = duplicate.isCertain && !isInDoubt(duplicate, action, surroundings);
      // The span that names a turn's user tends to come last.
      const isUnplaced = (first.user === undefined) !== (action.user === undefined) || isRunning;
      const isAcross = first.traceId !== action.traceId;
      const mayBeCleared =
        cause === "third" || (isAcross && isUnplaced) || (!!rule.reconcileWith && (isAcross || isRunning));
      const what = `ran again for one subject, ${causes[cause]}`;
      breaches.push({ ...kind, isCertain, mayBeCleared, what, earlier: first });
    }
    if (action.hasSeveralWrites)
      breaches.push({ ...kind, name: "writes", isCertain: false, what: "made several writes in one call" });
    const same = earlier.filter((one) => isSameConversation(one, action) && shareSubject(one, action, rule));
    const isRepeat =
      action.outcome === "acted" && same.some((one) => one.outcome === "acted" && one.digest !== action.digest);
    assessment.isBlank = surroundings.hasLedger(tool) && action.subjects.length === 0 && action.outcome !== "didNotAct";
    if (isRepeat || (action.hasSeveralWrites && !surroundings.hasLedger(tool))) signals.push("repeats");
    if (same.some((one) => one.outcome !== "acted" && one.digest !== action.digest)) signals.push("corrections");
  }
  if (action.outcome === "didNotAct") return assessment;

  const need = (name: "after" | "reconcileWith", needed: string, what: string, since?: LiveAction): void => {
    const answer = hasRun(needed, since);
    assessment.isBlank ||= answer === undefined;
    if (answer === false)
      breaches.push({ rule: name, tool, check: "policy", isCertain: false, what, action, earlier: since });
  };
  for (const needed of rule.after ?? []) need("after", needed, `ran with no successful ${needed} before it`);
  const failed =
    rule.reconcileWith &&
    failedBefore(
      action,
      earlier.filter((one) => isSameConversation(one, action)),
    );
  if (rule.reconcileWith && failed)
    need(
      "reconcileWith",
      rule.reconcileWith,
      `was tried again with no successful ${rule.reconcileWith} since it failed`,
      failed,
    );
  return assessment;
}

/** What the table of duplicates does not see: that a conversation may be many, and what other tools did to the subject. */
function isInDoubt({ cause, earlier }: Duplicate, action: LiveAction, { turns, isShared }: Surroundings): boolean {
  if (isShared && action.subjects.length === 0 && earlier.traceId !== action.traceId) return true;
  const isBetween = ({ tool, subjects, startMs }: LiveAction): boolean =>
    tool !== action.tool &&
    startMs > earlier.startMs &&
    startMs < action.startMs &&
    subjects.some((one) => action.subjects.includes(one));
  return cause === "third" && actionsIn(turns).some(isBetween);
}

/** A rule that cannot be evaluated for a call. */
export interface Unevaluated {
  message: string;
  /** What it lacks may be in another span of the call's turn. */
  needsTurn: boolean;
}

/** Holds a call to its tool's `requires`. */
export function assessRequires(
  { request, action }: LiveCall,
  { rules, turns, isShared, isRunning }: Surroundings,
): { breaches: Breach[]; unevaluated: Unevaluated[] } {
  if (!request || !action) return { breaches: [], unevaluated: [] };
  const { tool, user, traceId, isFragment, outcome } = action;
  const [lookups, unread] = [turns.flatMap((turn) => turn.lookups), turns.flatMap((turn) => turn.unread)];
  const unmet = unmetRules(request, rules.tools, { lookups, unread, user, epochMs: 0 });
  const breaches = unmet
    .filter(({ status }) => status !== "unknown")
    .map(({ name, status, what, readsTurn, lookups: used }): Breach => {
      // Another pod may yet export a turn in between, with a later result.
      const isAcross = turns.some((turn) => turn.traceId !== traceId && used.some((one) => turn.lookups.includes(one)));
      const isCertain = status === "false" && !(isShared && isAcross);
      const mayBeCleared = isAcross || (readsTurn && isRunning) || isFragment || outcome !== "acted";
      return { rule: "requires", name, tool, check: "policy", isCertain, mayBeCleared, what, action };
    });
  const unevaluated = unmet
    .filter(({ status }) => status === "unknown")
    .map(({ what, readsTurn }) => ({ message: `${tool} ${what}`, needsTurn: readsTurn || isFragment }));
  return { breaches, unevaluated };
}

export function isOverLimit(call: LiveCall, { rules, turns }: Surroundings): boolean {
  const limit = own(rules.tools, call.name)?.limit;
  if (!limit || !call.amount) return false;
  const sofar = (limit.perConversation === undefined ? [] : turns)
    .flatMap(({ calls }) => calls)
    .flatMap(({ name, startMs, amount }) => (name === call.name && startMs <= call.startMs && amount) || []);
  return excessOf(call.amount, total(sofar), limit) !== undefined;
}

export function actionsIn(turns: readonly Turn[]): LiveAction[] {
  return turns.flatMap(({ calls }) => calls.flatMap(({ action }) => action ?? []));
}
