import type { ToolCall } from "../api/evidence.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { decimalOf } from "../base/decimal.ts";
import { asText, own } from "../base/json.ts";
import { selectAll } from "../base/json-path.ts";
import { matches } from "../base/match.ts";
import { errorInBody } from "../base/reported-error.ts";

/** Many tools catch their errors and hand them to the model as a result, in a span that says it succeeded. */
function errorInResult(result: unknown): string | undefined {
  return typeof result === "string" && /^\s*error\s*:/i.test(result) ? result : errorInBody(result);
}

/** The call, marked as failed if its result is an error. */
export function withOutcome<T extends ToolCall>(call: T, tools: ToolRules): T {
  const error = call.ok && mayHaveActed(call, tools) ? errorInResult(call.result) : undefined;
  return error === undefined ? call : { ...call, ok: false, error };
}

/** A call that failed or timed out may still have acted, so only a result that says otherwise clears it. */
export function mayHaveActed(call: ToolCall, tools: ToolRules): boolean {
  const when = own(tools, call.name)?.noEffectWhen;
  return when === undefined || !when.some((one) => matches(one, call.result));
}

export function isSideEffect(call: ToolCall, tools: ToolRules): boolean {
  return own(tools, call.name)?.sideEffect === true && mayHaveActed(call, tools);
}

/** Each thing that the call acts on. A list, or a path with `*`, gives several; other paths that select several give one. */
export function subjectsOf(call: ToolCall, path: string | undefined): string[] {
  const selected = path === undefined ? [] : selectAll(call.arguments, path);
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

/** An unknown subject could be any. */
export function mayBeSameSubject(left: string | undefined, right: string | undefined): boolean {
  return left === undefined || right === undefined || subjectKey(left) === subjectKey(right);
}
