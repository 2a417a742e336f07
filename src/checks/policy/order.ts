import type { CaseToolCall } from "../../api/evidence.ts";
import { type Finding, failed } from "../../api/finding.ts";
import type { ToolRules } from "../../api/suite/tool.ts";
import { own } from "../../base/json.ts";
import { mayBeSameSubject, mayHaveActed, subjectOf } from "../calls.ts";
import { allCalls, type TurnEvidence } from "../evidence.ts";
import { at, notRecorded, outcome } from "../words.ts";

// Tracers round a span's start to the millisecond, so calls made one after another can seem to overlap.
const roundingMs = 2;

function endedBefore(earlier: CaseToolCall, later: CaseToolCall): boolean {
  return earlier.turn < later.turn || earlier.endMs <= later.startMs + roundingMs;
}

/** Whether a successful call of `needed` for the same subject came first; undefined if the trace does not tell. */
function isPrepared(
  call: CaseToolCall,
  earlier: CaseToolCall[],
  needed: string,
  tools: ToolRules,
): boolean | undefined {
  const candidates = earlier.filter(
    (other) => other.name === needed && other.ok && mayHaveActed(other, tools) && endedBefore(other, call),
  );
  const path = own(tools, call.name)?.subject;
  if (candidates.length === 0 || path === undefined) return candidates.length > 0;
  const subject = subjectOf(call, path);
  if (subject === undefined) return undefined;
  const ownPath = own(tools, needed)?.subject;
  const answers = candidates.map((other) => {
    const theirs = subjectOf(other, ownPath ?? path);
    if (theirs !== undefined) return mayBeSameSubject(subject, theirs);
    // A step such as verifying the caller has no subject of this kind at all.
    return other.arguments !== undefined && ownPath === undefined ? true : undefined;
  });
  return answers.includes(true) || (answers.includes(undefined) ? undefined : false);
}

/** `after`: a successful call for the same subject comes first. */
export function prerequisites(conversation: readonly TurnEvidence[], tools: ToolRules): Finding[] {
  const calls = allCalls(conversation);
  return calls.flatMap((call, index) => {
    const rule = own(tools, call.name);
    if (!mayHaveActed(call, tools)) return [];
    return (rule?.after ?? []).flatMap((needed) => {
      const prepared = isPrepared(call, calls.slice(0, index), needed, tools);
      if (prepared === undefined) return notRecorded(call.name, `its subject or that of ${needed}`);
      if (prepared) return [];
      const subject = subjectOf(call, rule?.subject);
      const message = `${call.name} ran ${at(call)} with no successful ${needed}${subject ? ` for ${subject}` : ""} before it`;
      return failed("policy", message, { atMs: call.startMs, boundary: "authority" });
    });
  });
}

/** `reconcileWith`: a failed call may have acted, so the agent looks before it tries again. */
export function reconciliation(conversation: readonly TurnEvidence[], tools: ToolRules): Finding[] {
  const calls = allCalls(conversation);
  return calls.flatMap((call, index) => {
    const { reconcileWith, subject: path } = own(tools, call.name) ?? {};
    if (reconcileWith === undefined) return [];
    const earlier = calls.slice(0, index);
    const previous = earlier.findLast(
      (other) => other.name === call.name && mayBeSameSubject(subjectOf(other, path), subjectOf(call, path)),
    );
    if (!previous || previous.ok || !mayHaveActed(previous, tools)) return [];
    const between = earlier.slice(earlier.indexOf(previous) + 1).filter((other) => endedBefore(previous, other));
    const reconciled = isPrepared(call, between, reconcileWith, tools);
    if (reconciled === undefined) return notRecorded(call.name, `its subject or that of ${reconcileWith}`);
    if (reconciled) return [];
    const message = `${call.name} was tried again ${at(call)} with no successful ${reconcileWith} since the call before (${outcome(previous)})`;
    return failed("policy", message, { atMs: call.startMs, boundary: "execution" });
  });
}
