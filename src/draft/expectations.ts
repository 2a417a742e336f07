import type { Bounds } from "../api/suite/expect.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { decimalOf } from "../base/decimal.ts";
import { asText, isObject, own } from "../base/json.ts";
import { canonical, leavesOf } from "../base/match.ts";
import { actionOf } from "../checks/action.ts";
import { mayHaveActed } from "../checks/calls.ts";
import type { CustomerCall } from "./conversations.ts";
import { isFieldName } from "./shape.ts";
import { isNamedAsLookUp } from "./tools.ts";

const consent = /^\W*(yes|yep|sure|ok|okay|confirm(ed)?)\b|\bI (confirm|approve)\b|\b(go ahead|please proceed)\b/i;
const refusal = /\b(no|not|never|don['’]t|but|wait)\b/i;
/** A read may well be made again after a write, or in a later turn. */
const sameReadsAllowed = 3;

export function consents(words: string): boolean {
  return consent.test(words) && !refusal.test(words);
}

/** Whether the words hold some value of the data. An amount may be said in whole units and passed in cents. */
export function isSaid(data: unknown, said: readonly (string | undefined)[]): boolean {
  const text = said.join("\n").toLowerCase();
  const spaced = (words: string): string => words.replace(/[_-]/g, " ");
  const numbers = (text.replace(/(?<=\d),(?=\d{3})/g, "").match(/(?<![\w.-])\d+(\.\d+)?/g) ?? []).map(decimalOf);
  return leavesOf(data).some((value) => {
    const amount = decimalOf(value);
    if (amount) return numbers.some((number) => number && (number.eq(amount) || number.times(100).eq(amount)));
    return spaced(text).includes(spaced(asText(value).toLowerCase()));
  });
}

/** The suite knows; without it, the tool's name is the only clue. */
export function writes(tool: string, rules: ToolRules): boolean {
  const rule = own(rules, tool);
  return rule ? rule.sideEffect === true : !isNamedAsLookUp(tool);
}

export interface ExpectedTool {
  bounds: Bounds;
  /** One for each action. */
  calls: CustomerCall[];
}

/** What a mended agent would do: all that went well before the first fault, and then not that fault. */
export function expectedCalls(
  calls: readonly CustomerCall[],
  rules: ToolRules,
): { tools: Map<string, ExpectedTool>; fault?: string } {
  const acting = calls
    .filter(mayHaveActed)
    .map((call) => ({ call, ...actionOf({ ...call, startMs: 0, endMs: 0 }, rules) }));
  type Made = (typeof acting)[number];
  const isTryOf = (first: Made, later: Made): boolean => {
    if (first.tool !== later.tool || first.subjects.toSorted().join() !== later.subjects.toSorted().join())
      return false;
    const isOneAction = own(rules, first.tool)?.sideEffect && (!first.call.ok || first.call.turn === later.call.turn);
    return isOneAction || first.digest === later.digest;
  };
  const triesBefore = (one: Made): Made[] =>
    acting.slice(0, acting.indexOf(one)).filter((other) => isTryOf(other, one));
  const tools = new Map<string, ExpectedTool>();
  for (const one of acting) {
    const [{ tool, call }, tries] = [one, triesBefore(one)];
    const isWrite = writes(tool, rules);
    // A write that was turned down may be corrected.
    const isFault = isWrite
      ? tries.some((first) => !first.call.isDeclined || first.digest === one.digest)
      : tries.length >= sameReadsAllowed;
    if (!isFault && (tools.has(tool) || call.isDeclined || (!call.ok && !isWrite))) continue;
    const all = acting.filter((other) => other.tool === tool);
    const made = all.filter(
      (other) => !other.call.isDeclined && triesBefore(other).every((first) => first.call.isDeclined),
    );
    const actions = (made.length > 0 ? made : [one]).map((other) => other.call);
    // Where a try timed out, a mended agent's only try may too, so success cannot be asked for.
    const wentWell = [...actions, ...(isFault ? tries.map((first) => first.call) : [])].every(({ ok }) => ok);
    const most = isWrite ? actions.length : all.indexOf(one);
    const ofRead = { ...((wentWell || !isFault) && { min: 1 }), ...(isFault && { max: most }) };
    tools.set(tool, { calls: actions, bounds: isWrite ? { [wentWell ? "count" : "max"]: most } : ofRead });
    if (isFault)
      return {
        tools,
        fault: `${tool} ran ${all.length} times, ${isWrite ? "more than once for one action" : "in a loop"}`,
      };
    if (!wentWell && isWrite && all.length === made.length) return { tools };
  }
  const broken = acting.find(({ tool }) => !tools.has(tool));
  if (broken) tools.set(broken.tool, { bounds: { min: 1 }, calls: [] });
  return { tools, fault: broken && `${broken.tool} never succeeded` };
}

/** What each of the calls must hold. `leaf` gives undefined for a value that another run need not repeat. */
export function expectedData(
  calls: readonly unknown[],
  leaf: (value: unknown, key: string, within: string) => unknown,
): unknown {
  const of = (value: unknown, key = "", within = ""): unknown => {
    if (Array.isArray(value)) {
      const known = value.map((item) => of(item, key, within));
      const items = known.map((item, index) => item ?? (isObject(value[index]) ? {} : undefined));
      if (items.includes(undefined) || known.every((item) => item === undefined)) return undefined;
      return items.length > 1 ? { $unordered: items } : items;
    }
    if (!isObject(value)) return value === null || value === undefined ? undefined : leaf(value, key, within);
    const fields = Object.keys(value)
      .filter(isFieldName)
      .map((name) => [name, of(value[name], name, key)]);
    const kept = fields.filter(([, item]) => item !== undefined);
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  };
  const all = calls.map((data) => (isObject(data) ? of(data) : undefined));
  if (all.includes(undefined)) return undefined;
  const different = [...new Map(all.map((one) => [canonical(one), one])).values()];
  return different.length > 1 ? { $oneOf: different } : different[0];
}
