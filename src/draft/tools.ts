import type { ToolRule } from "../api/suite/tool.ts";
import { essentialFields, fieldsIn } from "../base/fields.ts";
import { isObject, own } from "../base/json.ts";
import { sameScalar } from "../base/match.ts";
import { clip } from "../base/text.ts";
import { patternOf } from "../live/error-groups.ts";
import { detailReplacer, detailsIn, snakeCase } from "../redact/personal.ts";
import type { Conversation, CustomerCall } from "./conversations.ts";
import { isFieldName, Shape } from "./shape.ts";

const readingName =
  /^(get|list|search|find|read|look_?up|fetch|check|query|describe|retrieve|show|view|propose|preview|quote|estimate|calculat(e|or)|think)(_|$)(?!(in|out)(_|$)|(.*_)?(and|or)_)/;

/** The words of a tool's name, without its server's. */
export function wordsOf(tool: string): string {
  return snakeCase(tool.replace(/^.*(__|[./:])/, ""));
}

export function isNamedAsLookUp(tool: string): boolean {
  return readingName.test(wordsOf(tool));
}

/** Something that has held at every call so far: `after` had succeeded, or `argument` equalled the user or its `field`. */
interface Fact {
  after?: string;
  /** The earlier call's argument and this call's that were equal, which may be their subjects. */
  join?: [theirs: string, ours: string];
  argument?: string;
  field?: string;
}

const limits = { facts: 2000, errors: 2000, values: 100 };
/** Fewer calls than this agree by chance. */
const enough = 20;
const refusal =
  /\b(not|no|cannot|can't|invalid|insufficient|declined|denied|refused|rejected|must|required|exceeds?|already|unknown|expired|missing|40[04]|422)\b/i;

const at = (data: unknown, key: string): unknown => (isObject(data) ? own(data, key) : undefined);
const keysOf = (data: unknown): string[] =>
  Object.keys(isObject(data) ? data : {}).filter((key) => /^[a-z]\w*$/i.test(key) && isFieldName(key));
const areEqual = (left: unknown, right: unknown): boolean =>
  (typeof left === "string" || typeof left === "number") && left === right;

/** What one tool's calls have shown. */
export class ToolProfile {
  calls = 0;
  succeeded = 0;
  readonly arguments = new Shape();
  readonly result = new Shape();
  /** How often each kind of refusal came, by its pattern. */
  readonly refusals = new Map<string, number>();
  readonly name: string;
  readonly #isNamedAsLookUp: boolean;
  #writes = 0;
  #errors = 0;
  #isReadOnly: boolean | undefined;
  #facts: Fact[] | undefined;
  /** The arguments that could be a subject, by path. */
  readonly #ids = new Map<string, { calls: number; values: Set<string> }>();

  constructor(name: string) {
    this.name = name;
    this.#isNamedAsLookUp = isNamedAsLookUp(name);
  }

  add(call: CustomerCall, earlier: readonly CustomerCall[], { user }: Conversation): void {
    this.calls++;
    if (call.hasWrite) this.#writes++;
    this.#isReadOnly ??= call.isReadOnly;
    if (call.arguments !== undefined) this.arguments.add(call.arguments);
    if (call.ok) this.succeeded++;
    if (call.ok && call.result !== undefined) this.result.add(call.result);
    for (const { place, names, value } of essentialFields(fieldsIn(call.arguments), { at: 0 })) {
      if (
        !/(id|number|no|code|ref|reference|order|account|customer|user|to|email|recipient|phone)s?$/i.test(
          names.at(-1) ?? "",
        )
      )
        continue;
      // An id in a list of objects belongs to one of its lines, such as a payment method.
      const path = `$${place.replace(/\.\d+$/, "[*]")}`;
      if (!/^\$(\.[a-z_]\w*)+(\[\*\])?$/i.test(path) || !names.every(isFieldName) || /\.[1-9]\d*$/.test(place))
        continue;
      const seen = this.#ids.get(path) ?? { calls: 0, values: new Set() };
      if (this.#ids.size < limits.values) this.#ids.set(path, seen);
      seen.calls++;
      if (seen.values.size < limits.values) seen.values.add(clip(value));
    }
    this.#facts = (this.#facts ?? factsAbout(call, earlier)).filter((fact) => holds(fact, call, earlier, user));
    if (call.isDeclined && refusal.test(call.error ?? "") && this.#errors++ < limits.errors) {
      const error = clip(call.error?.split("\n")[0] ?? "", 300);
      const details = detailsIn([{ user }, [...earlier, call].map((one) => [one.arguments, one.result])], []);
      const pattern = patternOf(
        detailReplacer([error], details, () => "[masked]")(error).replaceAll("$${", () => "${"),
      );
      this.refusals.set(pattern, (this.refusals.get(pattern) ?? 0) + 1);
    }
  }

  /** In doubt it is a side effect. */
  sideEffect(): { is: boolean; evidence: string } {
    if (this.#writes > 0) return { is: true, evidence: `a write lies beneath ${this.#writes} of ${this.calls} calls` };
    if (this.#isReadOnly !== undefined) return { is: !this.#isReadOnly, evidence: "by its MCP annotations" };
    const is = !this.#isNamedAsLookUp;
    return { is, evidence: `its name is ${is ? "not " : ""}a look-up's, and no write is traced beneath it` };
  }

  /** Of the ids that nearly every call gives: the one that its name speaks of, else a thing's before a person's. */
  subject(): { path: string; evidence: string } | undefined {
    const words = wordsOf(this.name).split("_");
    const score = ([path, { values }]: [string, { values: Set<string> }]): number => {
      const parts = snakeCase(path).split("_");
      const isId = parts.some((part) => /^(ids?|uuid|number|ref|reference|order|account)$/.test(part));
      const isPerson = parts.some((part) => /^(user|customer|member|to|email|recipient|phone)s?$/.test(part));
      if (!isId && !isPerson) return 0;
      const isMeans = parts.some((part) => /^(payment|method|card|template|session|conversation|tenant)$/.test(part));
      const rank = isId && parts.some((part) => words.includes(part)) ? 4 : isMeans ? 1 : isPerson ? 2 : 3;
      return rank + values.size / (limits.values + 1);
    };
    const [best] = [...this.#ids]
      .filter((entry) => entry[1].calls >= this.arguments.count * 0.9 && score(entry) > 0)
      .sort((a, b) => score(b) - score(a));
    return best && { path: best[0], evidence: `in ${best[1].calls} of ${this.calls} calls` };
  }

  /** The order and the equalities that never failed, as `after` and `requires` would judge them by these subjects. */
  proposals(rules: Readonly<Record<string, ToolRule>>): { after: string[]; requires: Map<string, string> } {
    const [after, requires] = [new Set<string>(), new Map<string, string>()];
    for (const { after: tool, join, argument, field } of this.calls >= enough ? (this.#facts ?? []) : []) {
      const [theirs, ours] = [tool ?? "", this.name].map((name) => own(rules, name)?.subject);
      if (theirs ? theirs !== `$.${join?.[0]}` || ours !== `$.${join?.[1]}` : join) continue;
      if (tool && !argument) after.add(tool);
      else if (!tool) requires.set(`${argument}-is-the-user`, `args.${argument} == user`);
      else if (keysOf({ [tool]: 0 }).length > 0)
        requires.set(`${argument}-from-${tool}`, `args.${argument} == last.${tool}.${field}`);
    }
    return { after: [...after], requires };
  }
}

/** All that might hold, going by the first call. */
function factsAbout(call: CustomerCall, earlier: readonly CustomerCall[]): Fact[] {
  const ours = keysOf(call.arguments);
  const equalIn = (data: unknown): [string, string][] =>
    keysOf(data).flatMap((key) =>
      ours
        .filter((one) => sameScalar(at(data, key), at(call.arguments, one)))
        .map((one): [string, string] => [key, one]),
    );
  const ofEarlier = earlier
    .filter(({ name }) => name !== call.name)
    .flatMap(({ name: after, arguments: given, result }) =>
      [undefined, ...equalIn(given)].flatMap((join): Fact[] => [
        { after, join },
        ...equalIn(result).map(([field, argument]) => ({ after, join, argument, field })),
      ]),
    );
  return [...ours.map((argument) => ({ argument })), ...ofEarlier].slice(0, limits.facts);
}

function holds(
  { after, join, argument, field }: Fact,
  call: CustomerCall,
  earlier: readonly CustomerCall[],
  user?: string,
): boolean {
  if (after === undefined) return areEqual(at(call.arguments, argument ?? ""), user);
  const last = earlier.findLast(
    (one) =>
      one.name === after &&
      one.outcome === "succeeded" &&
      (!join || areEqual(at(one.arguments, join[0]), at(call.arguments, join[1]))),
  );
  return !!last && (!argument || areEqual(at(call.arguments, argument), at(last.result, field ?? "")));
}
