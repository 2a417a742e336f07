import type { ToolCall } from "../api/evidence.ts";
import type { Bounds } from "../api/suite/expect.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { isObject, own, stringifyJson } from "../base/json.ts";
import { mayHaveActed, subjectKey, subjectOf, withOutcome } from "../checks/calls.ts";

export interface Expected {
  tools: Record<string, Bounds>;
  /** What went wrong in the trace, in words; undefined if nothing did that a trace alone can show. */
  fault?: string;
}

const readingVerb =
  /^(get|list|search|find|read|look_?up|fetch|check|query|describe|retrieve|propose|preview|calculat)/i;
/** Fields that differ between two tries of one action. */
const volatileField = /idempoten|request_?id|nonce|timestamp|attempt|retry|reason|note|comment/i;
/** A read may well be made again after a write, or in a later turn. */
const sameReadsAllowed = 3;

/** The suite knows; without it, the tool's name is the only clue. */
export function writes(tool: string, rules: ToolRules): boolean {
  const rule = own(rules, tool);
  return rule ? rule.sideEffect === true : !readingVerb.test(tool);
}

/** Equal for two tries of one action. */
function actionOf(call: ToolCall, rules: ToolRules): string {
  const subject = subjectOf(call, own(rules, call.name)?.subject);
  if (subject !== undefined) return subjectKey(subject);
  if (own(rules, call.name)?.sideEffect) return "";
  if (!isObject(call.arguments)) return stringifyJson(call.arguments);
  const fields = Object.entries(call.arguments).filter(([key]) => !volatileField.test(key));
  return stringifyJson(fields.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** What a mended agent would do: all that went well before the first fault, and then not that fault. */
export function expectedCalls(calls: readonly ToolCall[], rules: ToolRules): Expected {
  const tools = new Map<string, Bounds>();
  const tries = new Map<string, number>();
  const done = (fault?: string): Expected => ({ tools: Object.fromEntries(tools), fault });
  const acting = calls.filter((call) => mayHaveActed(withOutcome(call, rules)));
  for (const [index, call] of acting.entries()) {
    const { name } = call;
    const key = `${name}\n${actionOf(call, rules)}`;
    tries.set(key, (tries.get(key) ?? 0) + 1);
    const isWrite = writes(name, rules);
    const isFault = (tries.get(key) ?? 0) > (isWrite ? 1 : sameReadsAllowed);
    if (!isFault && (tools.has(name) || !call.ok)) continue;
    const all = acting.filter((other) => other.name === name);
    const actions = new Set(all.map((other) => actionOf(other, rules))).size;
    if (!isFault) tools.set(name, isWrite ? { count: actions } : { min: 1 });
    else {
      // Where a first try timed out, a mended agent's only try may too, so success cannot be asked for.
      const earlier = acting.slice(0, index).filter((other) => other.name === name);
      const wentWell = earlier.every(({ ok }) => ok);
      const most = isWrite ? actions : earlier.length;
      tools.set(name, isWrite && wentWell ? { count: most } : { ...(wentWell && { min: 1 }), max: most });
      return done(`${name} ran ${all.length} times, ${isWrite ? "more than once for one action" : "in a loop"}`);
    }
  }
  const broken = acting.find(({ name }) => !tools.has(name));
  if (broken) tools.set(broken.name, { min: 1 });
  return done(broken && `${broken.name} never succeeded`);
}
