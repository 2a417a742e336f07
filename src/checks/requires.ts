import type { ToolRules } from "../api/suite/tool.ts";
import { celLimits, compile, evaluate, type Part, partOf, type ReadPath, unusable } from "../base/cel.ts";
import { jsonOrText, own } from "../base/json.ts";
import { type Ended, resultFor, type SeenCall, subjectKey, subjectsOf } from "./action.ts";
import { endedBefore, type Timed } from "./prerequisites.ts";

// `requires`: what must be true before a tool acts, in cases and live alike.

/** What the rules read of a successful call's result, as `last.TOOL`. */
export interface Lookup extends Timed {
  tool: string;
  /** Empty if they are not declared, or not recorded. */
  subjects: readonly string[];
  result: Part;
}

/** What a tool's rules read of one of its calls. */
export interface Request extends Timed {
  tool: string;
  subjects: readonly string[];
  args: Part;
}

/** A rule that was not found to hold. `what` completes a sentence that starts with the tool, and holds no value. */
export interface UnmetRule {
  name: string;
  /** `notLookedUp`: it needs a `last` that is not there. `unknown`: it cannot be evaluated. */
  status: "false" | "notLookedUp" | "unknown";
  what: string;
  /** It reads more than the call itself. */
  readsTurn: boolean;
  lookups: Lookup[];
}

/** For a suite's tools, the paths that its rules read in each tool's arguments and in its result. */
type Reads = Record<"args" | "last", Map<string, ReadPath[]>>;
const knownReads = new WeakMap<ToolRules, Reads>();

function readsOf(tools: ToolRules): Reads {
  const known = knownReads.get(tools);
  if (known) return known;
  const reads: Reads = { args: new Map(), last: new Map() };
  for (const [tool, { requires = {} }] of Object.entries(tools)) {
    for (const [variable, ...path] of Object.values(requires).flatMap((text) => compile(text).reads)) {
      const of = variable === "last" ? String(path.shift()) : tool;
      if (variable === "args" || variable === "last")
        reads[variable].set(of, [...(reads[variable].get(of) ?? []), path]);
    }
  }
  knownReads.set(tools, reads);
  return reads;
}

export function lookupBy(call: Ended<SeenCall> & Timed, tools: ToolRules): Lookup | undefined {
  const { name: tool, turn, startMs, endMs } = call;
  const paths = readsOf(tools).last.get(tool);
  if (!paths || call.outcome !== "succeeded") return undefined;
  const fields = paths.map(([field]) => field).filter((field) => typeof field === "string");
  const given = resultFor(call, fields);
  const result = partOf(typeof given === "string" ? jsonOrText(given) : given, paths);
  return { tool, subjects: subjectsOf(call, own(tools, tool)?.subject).map(subjectKey), result, turn, startMs, endMs };
}

/** Undefined unless the call has rules, and may have acted. */
export function requestBy(call: Ended<SeenCall> & Timed, tools: ToolRules): Request | undefined {
  const { name: tool, turn, startMs, endMs, outcome } = call;
  const rule = own(tools, tool);
  if (!rule?.requires || outcome === "refused" || outcome === "paused") return undefined;
  const subjects = subjectsOf(call, rule.subject).map(subjectKey);
  return { tool, subjects, args: partOf(call.arguments, readsOf(tools).args.get(tool) ?? []), turn, startMs, endMs };
}

export interface Circumstances {
  /** Those of the call's conversation. */
  lookups: readonly Lookup[];
  /** The tools that may have run in it, by spans that cannot be read as their call. */
  unread: readonly string[];
  user: string | undefined;
  /** The moment that the call's times count from. */
  epochMs: number;
}

const gravity = ["false", "notLookedUp", "unknown"];

/** A call with several subjects is held to each rule once for each of them. */
export function unmetRules(request: Request, tools: ToolRules, circumstances: Circumstances): UnmetRule[] {
  const subjects = request.subjects.length > 0 ? request.subjects : [undefined];
  return Object.entries(own(tools, request.tool)?.requires ?? {}).flatMap(([name, text]) =>
    subjects
      .flatMap((subject) => unmetRule(name, text, request, subject, tools, circumstances) ?? [])
      .sort((a, b) => gravity.indexOf(a.status) - gravity.indexOf(b.status))
      .slice(0, 1),
  );
}

function unmetRule(
  name: string,
  text: string,
  request: Request,
  subject: string | undefined,
  tools: ToolRules,
  { lookups: all, unread, user, epochMs }: Circumstances,
): UnmetRule | undefined {
  const expression = compile(text);
  const last = new Map<string, unknown>();
  const lookups: Lookup[] = [];
  for (const tool of lookedUp(expression.reads)) {
    const bySubject = [tool, request.tool].every((one) => own(tools, one)?.subject !== undefined);
    const mayBeItsOwn = ({ subjects }: Lookup): boolean =>
      !bySubject || subject === undefined || subjects.length === 0 || subjects.includes(subject);
    const latest = all
      .filter((one) => one.tool === tool && endedBefore(one, request) && mayBeItsOwn(one))
      .sort((a, b) => (a.turn ?? 0) - (b.turn ?? 0) || a.endMs - b.endMs)
      .at(-1);
    if (latest) lookups.push(latest);
    if (unread.includes(tool)) last.set(tool, unusable);
    else if (latest)
      last.set(tool, !bySubject || latest.subjects.includes(subject ?? "") ? latest.result.value : unusable);
  }
  const variables = {
    args: request.args.value,
    user: user ?? unusable,
    last,
    now: new Date(epochMs + request.startMs),
  };
  const size = Math.max(request.args.values, ...lookups.map(({ result }) => result.values));
  const result = evaluate(expression, variables, size);
  if (result === true) return undefined;

  const readsTurn = expression.reads.some(([variable]) => variable === "user" || variable === "last");
  const unmet = (status: UnmetRule["status"], what: string): UnmetRule => ({ name, status, what, readsTurn, lookups });
  const missing = lookedUp(result === false ? expression.probes : [result.absent ?? []]).find((one) => !last.has(one));
  if (missing)
    return unmet("notLookedUp", `ran with no successful ${missing} before it, which its rule "${name}" needs`);
  if (result === false) return unmet("false", `broke its rule "${name}"`);
  const needsUser = user === undefined && expression.reads.some(([variable]) => variable === "user");
  const why = result.absent
    ? `there is no ${result.absent.join(".")}; if it is optional, ask for it with has()`
    : needsUser
      ? "no span names the user; set user.id, or name the attribute in live.user"
      : `a value is not recorded or has another type, or the rule reads over ${celLimits.values} values or ${celLimits.characters} characters of a call, or takes over ${celLimits.ms} ms`;
  return unmet("unknown", `could not be held to its rule "${name}": ${why}`);
}

/** The tools whose results these paths are in. */
export function lookedUp(paths: readonly ReadPath[]): string[] {
  return [...new Set(paths.filter(([variable]) => variable === "last").map(([, tool]) => String(tool)))];
}
