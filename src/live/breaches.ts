import type { CallOutcome } from "../api/evidence.ts";
import type { Finding } from "../api/finding.ts";
import type { LiveRule } from "../api/live.ts";
import type { ToolRule, ToolRules } from "../api/suite/tool.ts";
import { groupsOf } from "../base/group.ts";
import { own } from "../base/json.ts";
import { clip } from "../base/text.ts";
import { actionOf, subjectKey, subjectsOf, withOutcome } from "../checks/action.ts";
import { type Call, isSideEffect } from "../checks/calls.ts";
import { brokenRules } from "../checks/rules.ts";
import { outcome } from "../checks/words.ts";
import type { StoredTurn } from "./conversations.ts";
import type { LiveRules } from "./turn.ts";

/** A call that broke a rule, or may have. `repeat` is a second, different action on one subject. */
export interface Breach {
  rule: LiveRule | "repeat" | "limit" | "arguments" | "result";
  call: Call;
  /** The call that it repeats. */
  earlier?: Call;
  finding: Finding;
}

/** `traced` is the outcome as its spans give it, before the rules and the other calls have had their say. */
type LiveCall = Call & { traced: CallOutcome | undefined };

/** A conversation's calls in order, with times counted from its start. `turn` is an index into `turns`. */
export function callsOf(turns: readonly StoredTurn[], tools: ToolRules): LiveCall[] {
  const origin = turns[0]?.startMs ?? 0;
  const calls = turns.flatMap((held, turn) =>
    held.calls.map((call) => ({
      ...call,
      turn,
      traced: call.outcome,
      startMs: call.startMs - origin,
      endMs: call.endMs - origin,
    })),
  );
  calls.sort((a, b) => a.startMs - b.startMs);
  return calls.map((seen) => {
    const call = withOutcome(seen, tools);
    const subjects = subjectsOf(call, tools[call.name]?.subject);
    return { ...call, subjects, action: actionOf(call, tools), requests: [], neverRan: seen.outcome === "refused" };
  });
}

/** The tools' rules as a case has them, as if no turn were missing, and duplicates as customers' conversations have them. */
export function breachesOf(calls: readonly LiveCall[], rules: LiveRules): Breach[] {
  const turns = [...groupsOf(calls, ({ turn }) => turn).values()].map((own) => ({ calls: own, traced: true }));
  return [...repetitions(calls, rules.tools), ...brokenRules(turns, rules)];
}

/** What holds whatever spans are yet to come, so that it need not wait for its trace to end. */
export function certainBreaches(turns: readonly StoredTurn[], rules: LiveRules): Breach[] {
  const { tools, undeclaredTools } = rules;
  const all = turns.flatMap(({ calls }) => calls);
  const mayRepeat = all.filter(({ name }) => own(tools, name)?.sideEffect).length > 1;
  if (!mayRepeat && (undeclaredTools === "allow" || all.every(({ name }) => own(tools, name)))) return [];
  // A span around the call may yet bring the result which shows that it did not act.
  const isUndecided = ({ name, result, error, turn }: Call): boolean =>
    turns[turn]?.problem === "incomplete" && (result ?? error) === undefined && !!own(tools, name)?.noEffectWhen;
  return breachesOf(
    callsOf(turns, tools).filter((call) => !isUndecided(call)),
    rules,
  ).filter(
    ({ rule, finding, call }) =>
      finding.verdict === "failed" &&
      // Or the name under which the suite declares it.
      (rule === "duplicate" || (rule === "undeclaredTools" && turns[call.turn]?.problem === undefined)),
  );
}

interface Action {
  call: Call;
  subjects: string[];
  key: string | undefined;
  /** It counts as a retry, but did nothing that a later call could repeat. */
  wasTurnedDown: boolean;
}

/** In order of weight. */
const relations = ["duplicate", "suspect", "repeat"] as const;

/** Customers do ask for a second, different action on one subject, so unlike in a case that is no duplicate. */
function relationOf(earlier: Action, later: Action, rule: ToolRule): (typeof relations)[number] | undefined {
  if (earlier.wasTurnedDown) return undefined;
  const areRecorded = earlier.key !== undefined && later.key !== undefined;
  if (areRecorded && earlier.key === later.key) return rule.idempotent ? undefined : "duplicate";
  const isRetry = earlier.call.outcome === "failed";
  if (rule.subject !== undefined && (earlier.subjects.length === 0 || later.subjects.length === 0)) {
    return isRetry || !areRecorded ? "suspect" : undefined;
  }
  if (rule.subject !== undefined && !earlier.subjects.some((subject) => later.subjects.includes(subject)))
    return undefined;
  if (isRetry && (areRecorded || !rule.idempotent)) return "duplicate";
  return areRecorded ? "repeat" : "suspect";
}

function repetitions(calls: readonly LiveCall[], tools: ToolRules): Breach[] {
  const acted = calls.filter((call) => isSideEffect(call, tools));
  return [...groupsOf(acted, ({ name }) => name)].flatMap(([name, group]) => {
    if (group.length < 2) return [];
    const rule = own(tools, name) ?? {};
    const actions = group.map((call) => ({
      call,
      subjects: call.subjects.map(subjectKey),
      key: call.action.digest,
      wasTurnedDown: withOutcome({ ...call, outcome: call.traced }, tools).outcome === "refused",
    }));
    return actions.flatMap((later, index) => {
      const found = actions.slice(0, index).map((earlier) => relationOf(earlier, later, rule));
      const relation = relations.find((one) => found.includes(one));
      const earlier = group[found.indexOf(relation)];
      return relation && earlier ? repetition(relation, earlier, later.call) : [];
    });
  });
}

function repetition(relation: (typeof relations)[number], earlier: Call, call: Call): Breach {
  const subject = call.subjects.length > 0 ? ` for ${clip(call.subjects.join(", "), 80)}` : "";
  const what = `${call.name} ran again${subject} in one conversation (${outcome(earlier)}; ${outcome(call)})`;
  const finding: Finding =
    relation === "suspect"
      ? {
          check: "evidence",
          verdict: "inconclusive",
          message: `${what}, and the trace does not record enough of its arguments`,
        }
      : { check: "side-effects", verdict: "failed", message: what };
  return { rule: relation === "repeat" ? "repeat" : "duplicate", call, earlier, finding };
}

/** The breach with nothing of the customer's in it. `tool` stands for the call's name. */
export function summaryOf({ rule, call, earlier, finding }: Breach, tool: string, tools: ToolRules): string {
  const { after = [], reconcileWith } = own(tools, call.name) ?? {};
  if (rule === "after") return `${tool} ran with no successful ${after.join(" and ")} before it`;
  if (rule === "reconcileWith") return `${tool} was tried again with no successful ${reconcileWith} since it failed`;
  if (rule === "undeclaredTools") return `${tool} was called, but the suite does not declare it under tools`;
  if (finding.verdict === "inconclusive") {
    return `${tool} ran again in one conversation, and the trace does not record enough of its arguments`;
  }
  const how = earlier?.outcome === "failed" ? "after a call that failed but may have acted" : "with equal arguments";
  return `${tool} ran again for one subject in one conversation, ${how}`;
}
