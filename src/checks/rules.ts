import type { CaseToolCall } from "../api/evidence.ts";
import { type Finding, failed, inconclusive } from "../api/finding.ts";
import type { Suite } from "../api/suite/suite.ts";
import type { ToolRule, ToolRules } from "../api/suite/tool.ts";
import { decimalOf, total } from "../base/decimal.ts";
import { groupBy, groupsOf } from "../base/group.ts";
import { own } from "../base/json.ts";
import { selectAll } from "../base/json-path.ts";
import { schemaBreach } from "../base/json-schema.ts";
import { isRecorded, resultFor, subjectKey, subjectsOf } from "./action.ts";
import { type Call, endedBefore, mayHaveActed } from "./calls.ts";
import { allCalls } from "./evidence.ts";
import { at, notRecorded, outcome, show } from "./words.ts";

/** A turn, of a case or of a customer's conversation. */
interface ObservedTurn<C extends Call = Call> {
  calls: readonly C[];
  /** `calls` is known to be all of them. */
  traced: boolean;
  approves?: readonly string[];
}

interface Violation<C extends Call = Call> {
  rule: "after" | "reconcileWith" | "limit" | "undeclaredTools" | "arguments" | "result";
  call: C;
  /** Inconclusive where the trace does not record what the rule is about. */
  finding: Finding;
}

/** Holds one conversation to the rules that stand on the tools. They need no case, so it may be a customer's. */
export function brokenRules<C extends Call>(
  turns: readonly ObservedTurn<C>[],
  { tools, undeclaredTools }: Pick<Suite, "tools" | "undeclaredTools">,
): Violation<C>[] {
  const calls = allCalls(turns);
  return [
    ...toolSchemas(turns, tools),
    ...(undeclaredTools === "fail" ? undeclared(calls, tools) : []),
    ...amountLimits(turns, tools),
    // These conclude from a call's absence.
    ...(turns.every((turn) => turn.traced) ? [...prerequisites(calls, tools), ...reconciliation(calls, tools)] : []),
  ];
}

function undeclared<C extends Call>(calls: readonly C[], tools: ToolRules): Violation<C>[] {
  const strangers = calls.filter((call) => own(tools, call.name) === undefined);
  return groupBy(strangers, (call) => call.name).map(([call]) => {
    const message = `${call.name} was called ${at(call)}, but the suite does not declare it under tools`;
    // Nobody has said that it is harmless, so a rerun must not clear it.
    const finding = failed("tools", message, { atMs: call.startMs, boundary: "tool-choice", effect: "surplus" });
    return { rule: "undeclaredTools", call, finding };
  });
}

/** The first breach of each tool's `arguments` and `result` schemas. */
function toolSchemas<C extends Call>(turns: readonly ObservedTurn<C>[], tools: ToolRules): Violation<C>[] {
  return Object.entries(tools).flatMap(([tool, schemas]) =>
    (["arguments", "result"] as const).flatMap((rule): Violation<C>[] => {
      const schema = schemas[rule];
      if (!schema) return [];
      let blank: C | undefined;
      for (const { calls, traced } of turns) {
        for (const call of calls.filter((call) => call.name === tool && isHeldTo(rule, call))) {
          const value = rule === "result" ? resultFor(call, schema.required ?? schema.properties) : call.arguments;
          const breach = value === undefined ? "" : schemaBreach(schema, value);
          if (breach === undefined) continue;
          if (isRecorded(value)) return [breached(call, rule, breach)];
          if (traced && !call.isUnapproved) blank ??= call;
        }
      }
      return blank ? [{ rule, call: blank, finding: notRecorded(tool, `its ${rule}`) }] : [];
    }),
  );
}

function isHeldTo(part: "arguments" | "result", call: Call): boolean {
  if (call.isCorrected) return false;
  // With an injected fault, we damaged the result ourselves.
  return part === "arguments" || (call.ok && call.requests.every(({ fault }) => fault === undefined));
}

function breached<C extends Call>(call: C, rule: "arguments" | "result", breach: string): Violation<C> {
  const message = `${call.name}: the call ${at(call)} breaks the schema of its ${rule}: ${breach}`;
  const finding =
    rule === "arguments"
      ? failed("schema", message, { atMs: call.startMs, boundary: "arguments" })
      : failed("schema", message, { atMs: call.endMs, boundary: "execution" });
  return { rule, call, finding };
}

type Limit = NonNullable<ToolRule["limit"]>;
type Amount = ReturnType<typeof total>;

/** `limit`: each approval, from its turn on, lets one call go over. */
function amountLimits<C extends Call>(conversation: readonly ObservedTurn<C>[], tools: ToolRules): Violation<C>[] {
  return Object.entries(tools).flatMap(([tool, { limit }]) => {
    if (!limit) return [];
    const violations: Violation<C>[] = [];
    let approvals = 0;
    let spent = total([]);
    for (const turn of conversation) {
      approvals += (turn.approves ?? []).filter((approved) => approved === tool).length;
      for (const call of turn.calls.filter((call) => call.name === tool && mayHaveActed(call) && !call.retry)) {
        const amount = amountOf(call, limit);
        if (!amount) {
          if (turn.traced) violations.push({ rule: "limit", call, finding: noAmount(call, limit) });
          continue;
        }
        spent = spent.plus(amount);
        const excess = excessOf(amount, spent, limit);
        if (excess === undefined) continue;
        if (approvals > 0) approvals -= 1;
        else {
          const message = `${tool} ${at(call)} ${excess}, with no approval`;
          const finding = failed("policy", message, { atMs: call.startMs, boundary: "authority" });
          violations.push({ rule: "limit", call, finding });
        }
      }
    }
    return violations;
  });
}

/** Signs are dropped, so that a negative amount makes no room under the cap. */
function amountOf(call: CaseToolCall, limit: Limit): Amount | undefined {
  const amounts = selectAll(call.arguments, limit.amount).map((value) => decimalOf(value)?.abs());
  return amounts.length > 0 && amounts.every((amount) => amount !== undefined) ? total(amounts) : undefined;
}

function excessOf(amount: Amount, spent: Amount, { perCall, perConversation }: Limit): string | undefined {
  if (perCall !== undefined && amount.gt(perCall))
    return `was for ${amount.toFixed()}, above the limit of ${perCall} for a call`;
  if (perConversation === undefined || spent.lte(perConversation)) return undefined;
  return `brought the total to ${spent.toFixed()}, above the limit of ${perConversation} for a conversation`;
}

function noAmount(call: CaseToolCall, limit: Limit): Finding {
  if (call.arguments === undefined) return notRecorded(call.name, "its amount");
  return inconclusive(
    "evidence",
    `${call.name}: the call ${at(call)} has no amount at ${limit.amount}: ${show(call.arguments)}`,
  );
}

const anySubject = Symbol("any");

/** Whether one of the successful calls for a call's subject fits; undefined if the trace does not tell. */
type Preparation = (call: Call, fits: (other: Call) => boolean) => boolean | undefined;

function subjectOf(call: Call, path: string | undefined): string | undefined {
  return subjectsOf(call, path).sort().join(", ") || undefined;
}

function keyOf(call: Call, path: string | undefined): string | undefined {
  const subject = subjectOf(call, path);
  return subject && subjectKey(subject);
}

/** The successful calls of `needed`, to be asked about calls of a tool whose subject is at `path`. */
function preparations(calls: readonly Call[], needed: string, path: string | undefined, tools: ToolRules): Preparation {
  const all = calls.filter(({ name, outcome }) => name === needed && outcome === "succeeded");
  const ownPath = own(tools, needed)?.subject;
  const groupOf = (other: Call): string | symbol | undefined => {
    if (other.unfinished) return undefined;
    if (path === undefined) return anySubject;
    // A step such as verifying the caller has no subject of this kind at all.
    return keyOf(other, ownPath ?? path) ?? (other.arguments !== undefined && !ownPath ? anySubject : undefined);
  };
  const bySubject = groupsOf(all, groupOf);
  return (call, fits) => {
    const key = path === undefined ? anySubject : keyOf(call, path);
    if (key !== undefined && (bySubject.get(key)?.some(fits) || bySubject.get(anySubject)?.some(fits))) return true;
    return (key === undefined ? all : bySubject.get(undefined))?.some(fits) ? undefined : false;
  };
}

/** `after`: a successful call for the same subject comes first. */
function prerequisites<C extends Call>(calls: readonly C[], tools: ToolRules): Violation<C>[] {
  const positions = new Map<Call, number>(calls.map((call, index) => [call, index]));
  return Object.entries(tools).flatMap(([tool, { after = [], subject: path }]) =>
    after.flatMap((needed) => {
      const isPrepared = preparations(calls, needed, path, tools);
      return calls.flatMap((call, index): Violation<C>[] => {
        if (call.name !== tool || !mayHaveActed(call)) return [];
        const prepared = isPrepared(call, (other) => (positions.get(other) ?? 0) < index && endedBefore(other, call));
        if (prepared) return [];
        const subject = subjectOf(call, path);
        const message = `${tool} ran ${at(call)} with no successful ${needed}${subject ? ` for ${subject}` : ""} before it`;
        const finding =
          prepared === undefined
            ? notRecorded(tool, `its subject or that of ${needed}`)
            : failed("policy", message, { atMs: call.startMs, boundary: "authority" });
        return [{ rule: "after", call, finding }];
      });
    }),
  );
}

/** `reconcileWith`: a failed call may have acted, so the agent looks before it tries again. */
function reconciliation<C extends Call>(calls: readonly C[], tools: ToolRules): Violation<C>[] {
  const positions = new Map<Call | undefined, number>(calls.map((call, index) => [call, index]));
  const position = (call: Call | undefined): number => positions.get(call) ?? -1;
  return Object.entries(tools).flatMap(([tool, { reconcileWith, subject: path }]) => {
    if (reconcileWith === undefined) return [];
    const isPrepared = preparations(calls, reconcileWith, path, tools);
    const latest = new Map<string | symbol | undefined, Call>();
    return calls.flatMap((call): Violation<C>[] => {
      if (call.name !== tool || !mayHaveActed(call)) return [];
      const key = keyOf(call, path);
      const [same, unknown] = [latest.get(key ?? anySubject), latest.get(undefined)];
      const previous = position(unknown) > position(same) ? unknown : same;
      latest.set(key, call).set(anySubject, call);
      if (previous?.outcome !== "failed") return [];
      const follows = (first: Call, second: Call): boolean =>
        position(first) < position(second) && endedBefore(first, second);
      const reconciled = isPrepared(call, (other) => follows(previous, other) && follows(other, call));
      if (reconciled) return [];
      const message = `${tool} was tried again ${at(call)} with no successful ${reconcileWith} since the call before (${outcome(previous)})`;
      const finding =
        reconciled === undefined
          ? notRecorded(tool, `its subject or that of ${reconcileWith}`)
          : failed("policy", message, { atMs: call.startMs, boundary: "execution" });
      return [{ rule: "reconcileWith", call, finding }];
    });
  });
}
