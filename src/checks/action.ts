import { hash } from "node:crypto";
import type { CallOutcome, ToolCall, WireRequest } from "../api/evidence.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { decimalOf } from "../base/decimal.ts";
import { essentialFields, fieldsIn, remarksIn } from "../base/fields.ts";
import { asText, isObject, own } from "../base/json.ts";
import { selectAll } from "../base/json-path.ts";
import { fieldOf, leavesOf, matches } from "../base/match.ts";
import { isPlaceholder } from "../base/placeholder.ts";
import { errorInBody } from "../base/reported-error.ts";

// The one account of what a call did, for cases and live judging alike. Doubt never clears a call, and never convicts one.

/** `didNotAct` needs proof. An `unanswered` call may have acted too, and nobody told the agent otherwise. */
export type ActionOutcome = "acted" | "didNotAct" | "mayHaveActed" | "unanswered";

/** All that judging keeps of a call. Times are on the call's own clock. */
export interface Action {
  tool: string;
  /** As `subjectKey` spells them. Empty if they are not declared, or not recorded. */
  subjects: readonly string[];
  /** Equal for two calls that ask for the same thing. Undefined if the arguments are not recorded. */
  digest: string | undefined;
  outcome: ActionOutcome;
  /** Several writes or server spans lie beneath it, so it may have acted twice. */
  hasSeveralWrites: boolean;
  startMs: number;
  endMs: number;
}

/** In a case, a call also has the requests that it sent through the proxy. */
export type SeenCall = ToolCall & { requests?: WireRequest[] };
export type Ended<T> = T & { outcome: CallOutcome };

/** `call` comes from `withOutcome`. `epochMs` is the moment that its times count from. */
export function actionOf(call: Ended<SeenCall>, tools: ToolRules, epochMs = 0): Action {
  const path = own(tools, call.name)?.subject;
  const subjects = subjectsOf(call, path).map(subjectKey);
  const outcome = actionOutcomeOf(call);
  return {
    tool: call.name,
    subjects,
    digest: digestOf(call.arguments, subjects, epochMs + call.startMs),
    outcome,
    hasSeveralWrites: outcome !== "didNotAct" && (call.writes ?? 0) > 1,
    startMs: call.startMs,
    endMs: call.endMs,
  };
}

/** These words only make a finding graver. A call that fails in any others may still have acted. */
const noAnswer = new RegExp(
  [
    "timed?[ _-]?out(?!side| (must|should|is|value))|deadline.?exceeded",
    "aborterror|(operation|request|conn(ection)?) ?(was )?aborted|conn(ection)?[ _]?(reset|closed|lost|error)|hang up",
    "bad gateway|service unavailable|server error",
    String.raw`(^|status([ _]?code)?|http|error code|answered)\W*5\d\d\b`,
  ].join("|"),
  "i",
);

export function actionOutcomeOf(call: Ended<SeenCall>): ActionOutcome {
  const { outcome, unfinished, unanswered, error = "", writeStatuses = [] } = call;
  if (outcome === "refused" || outcome === "paused") return "didNotAct";
  const isLost = writeStatuses.some((status) => status < 200 || status >= 500);
  if (unanswered || (outcome === "failed" && (isLost || noAnswer.test(error)))) return "unanswered";
  return outcome === "succeeded" && !unfinished ? "acted" : "mayHaveActed";
}

/** How the call ended, by its spans and the tool's rules. It has an `error` if it failed, or was refused by one. */
export function withOutcome<T extends SeenCall>(call: T, tools: ToolRules): Ended<T> {
  if (call.outcome === "paused") return { ...call, outcome: "paused" };
  const { result } = call;
  const error = call.ok ? errorInResult(result) : call.error;
  const alternatives = own(tools, call.name)?.noEffectWhen ?? [];
  const fitsResult = (when: object): boolean => matches(when, resultFor(call, when));
  const fitsError = (when: object): boolean =>
    error !== undefined && matches(when, { ...(isObject(result) && result), error });
  const ok = call.ok && (error === undefined || alternatives.some((when) => fitsResult(when) && !("error" in when)));
  const isRefused =
    call.outcome === "refused" ||
    (!ok && refusedWith(call) !== undefined) ||
    alternatives.some((when) => fitsResult(when) || fitsError(when));
  return { ...call, ok, error, outcome: isRefused ? "refused" : ok ? "succeeded" : "failed" };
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
  if (!isObject(result)) return undefined;
  // Any tracer or server may put a result under one such key, which the suite still sees.
  const [key = "", ...others] = Object.keys(result).filter((one) => one !== "type");
  const isWrapped = others.length === 0 && /^(outputs?|result|response|value)$/.test(key);
  return errorInBody(result) ?? (isWrapped ? errorInResult(result[key]) : undefined);
}

const refusingStatuses = [400, 404, 422];

export function isRefusedRequest({ status, unrecorded }: WireRequest): boolean {
  return unrecorded === true || refusingStatuses.includes(status ?? 0);
}

/** Whether a write that was not turned down is seen, beneath the call's span or on the wire. */
export function hasWritten({ writeStatuses = [], wroteToDatabase, sentMessage, requests = [] }: SeenCall): boolean {
  if (wroteToDatabase || sentMessage) return true;
  const writes = requests.filter(({ write }) => write);
  // A request that the proxy turned down has the proxy's status in its span.
  const refusing = [...refusingStatuses, ...writes.filter(isRefusedRequest).map(({ status }) => status)];
  return !writes.every(isRefusedRequest) || !writeStatuses.every((one) => refusing.includes(one));
}

/** The status of its first write, if every write that the call made was turned down. */
export function refusedWith(call: SeenCall): number | undefined {
  return hasWritten(call) ? undefined : (call.writeStatuses?.[0] ?? call.requests?.find(({ write }) => write)?.status);
}

/** Whether the tracer wrote the value down whole. */
export function isRecorded(value: unknown): boolean {
  return value !== undefined && !leavesOf(value).some(isPlaceholder);
}

/** Each thing that the call acts on. A list, or a path with `*`, gives several; other paths that select several give one. */
export function subjectsOf(call: Pick<ToolCall, "arguments">, path: string | undefined): string[] {
  const selected = path === undefined ? [] : selectAll(call.arguments, path);
  if (!isRecorded(selected)) return [];
  const values = selected
    .flat()
    .filter((value) => value !== null && value !== "")
    .map(asText);
  const isComposite = selected.length > 1 && !path?.includes("*");
  return isComposite && values.length > 0 ? [values.join(", ")] : values;
}

/** A model that retries may spell the subject a little differently: `#1042`, `1042` and ` 1042` are one order. */
export function subjectKey(subject: string): string {
  const plain = subject.normalize("NFKC").trim().replace(/^#/, "").toLowerCase();
  return decimalOf(plain)?.toFixed() ?? plain;
}

function digestOf(given: unknown, subjects: readonly string[], at: number): string | undefined {
  const all = fieldsIn(given);
  if (given === undefined || all.some(({ value }) => isPlaceholder(value))) return undefined;
  const isSubject = (value: string): boolean =>
    value.length < 500 && subjects.length > 0 && subjects.includes(subjectKey(value));
  const essential = essentialFields(all, { at, isGiven: isSubject });
  // Where a request's id is all that is given, it is what the call is about.
  const fields = essential.length > 0 ? essential : all.filter(({ value, isText }) => isText || value !== "null");
  const remarks = remarksIn(fields);
  const spelt = (value: string): string =>
    isSubject(value) ? subjectKey(value) : (decimalOf(value)?.toFixed() ?? value.normalize());
  const values = fields.map((field) => (remarks.has(field) ? "" : `${field.place}\0${spelt(field.value)}\0`));
  return hash("sha1", values.join(""), "base64url").slice(0, 12);
}
