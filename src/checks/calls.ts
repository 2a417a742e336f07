import type { CallOutcome, CaseToolCall, ToolCall, WireRequest } from "../api/evidence.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { decimalOf } from "../base/decimal.ts";
import { asText, isObject, own } from "../base/json.ts";
import { selectAll } from "../base/json-path.ts";
import { canonical, fieldOf, leavesOf, matches } from "../base/match.ts";
import { isPlaceholder } from "../base/placeholder.ts";
import { errorInBody } from "../base/reported-error.ts";
import { literally } from "../base/text.ts";

/** A call with all that the rules and the calls around it say of it. */
export interface Call extends CaseToolCall {
  outcome: CallOutcome;
  /** Empty if they are not declared, or not recorded. */
  subjects: string[];
  /** What it sent through the proxy. */
  requests: WireRequest[];
  /** It was refused with an error, and a later call mends it, or still may. */
  isCorrected: boolean;
  /** It only asked for approval, or is the "no" that it got. */
  isUnapproved: boolean;
  /** It repeats an earlier call in a way that should have no second effect, which the ledger has to prove. */
  retry?: "proved" | "undecided";
}

const refusingStatuses = [400, 404, 422];
// Tracers round a span's start to the millisecond, so calls made one after another can seem to overlap.
const roundingMs = 2;

export function isRefusedRequest({ status, unrecorded }: WireRequest): boolean {
  return unrecorded === true || refusingStatuses.includes(status ?? 0);
}

type SeenCall = ToolCall & { requests?: WireRequest[] };

/** Whether a write that was not turned down is seen, beneath the call's span or on the wire. */
export function hasWritten({ writeStatuses = [], wroteToDatabase = false, requests = [] }: SeenCall): boolean {
  const writes = requests.filter(({ write }) => write);
  // A request that the proxy turned down has the proxy's status in its span.
  const refusing = [...refusingStatuses, ...writes.filter(isRefusedRequest).map(({ status }) => status)];
  return wroteToDatabase || !writes.every(isRefusedRequest) || !writeStatuses.every((one) => refusing.includes(one));
}

/** The status of its first write, if every write that the call made was refused. */
export function refusedWith(call: SeenCall): number | undefined {
  return hasWritten(call) ? undefined : (call.writeStatuses?.[0] ?? call.requests?.find(({ write }) => write)?.status);
}

/** The result as a suite sees it that names these fields: in its wrapping, if one of them is only the wrapping's. */
export function resultFor({ result, wrappedResult }: ToolCall, fields: unknown): unknown {
  const isOfWrapping = (field: string): boolean =>
    fieldOf(wrappedResult, field) !== undefined && fieldOf(result, field) === undefined;
  const names = isObject(fields) ? Object.keys(fields) : [fields].flat().map(asText);
  return wrappedResult !== undefined && fields !== undefined && names.some(isOfWrapping) ? wrappedResult : result;
}

/** Many tools catch their errors and hand them to the model as a result, in a span that says it succeeded. */
function errorInResult(result: unknown): string | undefined {
  if (typeof result === "string") return /^\s*error\s*:/i.test(result) ? result : undefined;
  // Any tracer or server may put a result under one such key, which the suite still sees.
  const [key = "", ...others] = Object.keys(isObject(result) ? result : {}).filter((one) => one !== "type");
  const isWrapped = others.length === 0 && /^(outputs?|result|response|value)$/.test(key);
  return errorInBody(result) ?? (isWrapped ? errorInResult(fieldOf(result, key)) : undefined);
}

/** How the call ended, taken by itself. It has an `error` if it failed, or was refused by one. */
export function withOutcome<T extends SeenCall>(call: T, tools: ToolRules): T & { outcome: CallOutcome } {
  if (call.outcome === "paused") return { ...call, outcome: "paused" };
  const { result } = call;
  const error = call.ok ? errorInResult(result) : call.error;
  const alternatives = own(tools, call.name)?.noEffectWhen ?? [];
  const fitsResult = (when: object): boolean => matches(when, resultFor(call, when));
  const isDeclaredResult = alternatives.some((when) => fitsResult(when) && !Object.hasOwn(when, "error"));
  const withError = { ...(isObject(result) && result), error };
  const status = refusedWith(call);
  const isRefused =
    call.outcome === "refused" ||
    status !== undefined ||
    alternatives.some((when) => fitsResult(when) || (error !== undefined && matches(when, withError)));
  const ok = call.ok && (error === undefined || isDeclaredResult);
  return {
    ...call,
    ok,
    error: error ?? (status ? `its write was answered with ${status}` : undefined),
    outcome: isRefused ? "refused" : ok ? "succeeded" : "failed",
  };
}

/** Works out how each call of one conversation ended. They are in order of their start. */
export function resolveCalls<T extends CaseToolCall & { requests?: WireRequest[] }>(
  conversation: readonly T[],
  tools: ToolRules,
  { complete = true } = {},
): (T & Call)[] {
  const calls = conversation.map((call): T & Call => ({
    ...withOutcome(call, tools),
    subjects: subjectsOf(call, own(tools, call.name)?.subject),
    requests: call.requests ?? [],
    isCorrected: false,
    isUnapproved: false,
  }));
  const acts = new SubjectIndex(calls.filter(mayHaveActed));
  const pauses = new SubjectIndex(calls.filter(({ outcome }) => outcome === "paused"));
  const lastTaken = new Map(calls.flatMap((call, index) => (call.outcome === "refused" ? [] : [[call.name, index]])));
  return calls.map((call, index) => {
    if (call.outcome === "paused") return { ...call, isUnapproved: true };
    if (call.outcome !== "refused") return call;
    const neverRan = conversation[index]?.outcome === "refused";
    const isDenied = neverRan && deniesApproval(call.error ?? "");
    const isByError = !isDenied && (!call.ok || call.error !== undefined);
    const isCorrected = isByError && (!complete || (lastTaken.get(call.name) ?? -1) > index);
    // Where the framework kept no arguments, the correction shows whom the call was for, and is judged in its place.
    const isLeftToCorrection = neverRan && isCorrected && call.arguments === undefined;
    // A retry that the provider turned down is still a retry.
    if (isByError && !isLeftToCorrection && own(tools, call.name)?.sideEffect && acts.hasBefore(call, calls))
      return { ...call, outcome: "failed" };
    return { ...call, isCorrected, isUnapproved: isDenied || pauses.hasBefore(call, calls) };
  });
}

/** A framework refuses a call for its arguments, which may be named anything, or because its approval was denied. */
function deniesApproval(error: string): boolean {
  return /\b(not approved|denied|declined|rejected)\b/i.test(error) && !/\b(invalid|validation|parsing)/i.test(error);
}

/** Says in constant time whether a call comes after, or overlaps, one of these for its tool and subject. */
class SubjectIndex {
  readonly #first = new Map<string, Call>();

  constructor(calls: readonly Call[]) {
    for (const call of calls.toReversed()) {
      for (const key of this.#keys(call, ["any"], ["any", "unknown"])) this.#first.set(key, call);
    }
  }

  hasBefore(call: Call, all: readonly Call[]): boolean {
    return this.#keys(call, ["unknown"], ["any"]).some((key) => {
      const first = this.#first.get(key);
      if (first === undefined) return false;
      if (first.startMs < call.startMs || !endedBefore(call, first)) return true;
      // A refusal can take so little time that its correction starts in the same millisecond.
      return first.startMs === call.startMs && endedBefore(first, call) && all.indexOf(first) < all.indexOf(call);
    });
  }

  #keys({ name, subjects }: Call, ifKnown: string[], ifUnknown: string[]): string[] {
    const keys = subjects.length > 0 ? [...subjects.map((one) => `=${subjectKey(one)}`), ...ifKnown] : ifUnknown;
    return keys.map((key) => `${name}\n${key}`);
  }
}

export function endedBefore(earlier: CaseToolCall, later: CaseToolCall): boolean {
  return earlier.turn < later.turn || earlier.endMs <= later.startMs + roundingMs;
}

/** A call that failed or timed out may still have acted. */
export function mayHaveActed({ outcome }: { outcome: CallOutcome }): boolean {
  return outcome === "succeeded" || outcome === "failed";
}

export function isSideEffect(call: { name: string; outcome: CallOutcome }, tools: ToolRules): boolean {
  return own(tools, call.name)?.sideEffect === true && mayHaveActed(call);
}

/** Whether the tracer wrote the value down whole. */
export function isRecorded(value: unknown): boolean {
  return value !== undefined && !leavesOf(value).some(isPlaceholder);
}

/** Equal for calls that are alike in every argument; undefined if that cannot be known. */
export function argumentsKey(call: ToolCall): string | undefined {
  return isRecorded(call.arguments) ? canonical(call.arguments) : undefined;
}

/** Each thing that the call acts on. A list, or a path with `*`, gives several; other paths that select several give one. */
function subjectsOf(call: ToolCall, path: string | undefined): string[] {
  const selected = path === undefined ? [] : selectAll(call.arguments, path);
  if (!isRecorded(selected)) return [];
  const values = selected
    .flat()
    .filter((value) => value !== null && value !== "")
    .map(asText);
  const isComposite = selected.length > 1 && !path?.includes("*");
  return isComposite && values.length > 0 ? [values.join(", ")] : values;
}

/** All that the call acts on; undefined if that is not declared or not recorded. */
export function subjectOf(call: ToolCall, path: string | undefined): string | undefined {
  return subjectsOf(call, path).sort().join(", ") || undefined;
}

/** A model that retries may spell the subject a little differently: `#1042`, `1042` and ` 1042` are one order. */
export function subjectKey(subject: string): string {
  const plain = subject.normalize("NFKC").trim().replace(/^#/, "").toLowerCase();
  return decimalOf(plain)?.toFixed() ?? plain;
}

/** Whether the text has the subject as a word of its own. */
export function mentions(text: string, subject: string): boolean {
  const [lower, key] = [text.normalize("NFKC").toLowerCase(), subjectKey(subject)];
  return lower.includes(key) && new RegExp(`(?<![a-z\\d])${literally(key)}(?![a-z\\d])`).test(lower);
}

/** An unknown subject could be any. */
export function mayBeSameSubject(left: string | undefined, right: string | undefined): boolean {
  return left === undefined || right === undefined || subjectKey(left) === subjectKey(right);
}
