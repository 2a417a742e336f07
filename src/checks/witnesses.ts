import { type Finding, inconclusive } from "../api/finding.ts";
import { own } from "../base/json.ts";
import { clip } from "../base/text.ts";
import { hasWritten, isRefusedRequest } from "./action.ts";
import { type Call, isSideEffect } from "./calls.ts";
import { allCalls, caseLedgers, type Evidence, externalChecks, type Rules, type TurnEvidence } from "./evidence.ts";
import { resolve } from "./resolve.ts";
import { at, list } from "./words.ts";

/** What keeps the evidence from being whole, if anything does. */
export function gapIn({ turns, finished, expect, ledgers, reports }: Evidence, rules: Rules): string | undefined {
  if (!finished || !expect || turns.length === 0 || turns.some(({ reply }) => !reply)) {
    return "the conversation did not reach its end";
  }
  const needsTraces = rules.traces.source !== "none" && rules.case.probe === undefined;
  if (needsTraces && turns.some(({ traced }) => !traced)) return "a turn's trace is not complete";
  const wanted = [
    ...turns.flatMap((one, turn) => Object.keys(one.expect?.ledgers ?? {}).map((ledger) => ({ ledger, turn }))),
    ...Object.keys(expect.ledgers ?? {}).map((ledger) => ({ ledger, turn: undefined })),
  ];
  const isRead = ({ ledger, turn }: { ledger: string; turn?: number }): boolean =>
    ledgers.some((read) => read.ledger === ledger && read.turn === turn && read.final);
  const unread = [...wanted, ...ledgers].find((one) => !isRead(one));
  if (unread) return `${unread.ledger} was not read after its settle time`;
  const skipped = externalChecks.find((check) => !reports[check]);
  if (skipped) return `the check of its ${skipped} was not made`;
  const isOpen = turns.some((turn) => turn.expect && turn.expectUntil === undefined);
  return isOpen ? "a turn's expectation was not judged" : undefined;
}

/** Spans that name a side-effect tool, and that no dialect reads as its call. */
export function unreadCalls(evidence: Evidence, rules: Rules): Finding[] {
  const isWriter = (tool: string): boolean => own(rules.tools, tool)?.sideEffect === true;
  // A node may do the tool's work itself, unless a ledger would show that, or the tool's calls have spans of their own.
  const isUnseen = (tool: string): boolean =>
    unwatchedTools(evidence, rules).includes(tool) && !allCalls(evidence.turns).some(({ name }) => name === tool);
  return evidence.turns.flatMap(({ unread = [] }) => {
    const span = unread.find((one) => one.tools.some(one.isGraphNode ? isUnseen : isWriter));
    if (!span) return [];
    const what = `the span "${clip(span.name, 60)}" names ${list(span.tools.filter(isWriter))}, but is not read as its call`;
    const mend = span.isModel
      ? "Trace the agent's tool calls too, and not only its model's"
      : "Set gen_ai.operation.name=execute_tool on it, or describe it in traces.toolSpans";
    return inconclusive("evidence", `${what}, so calls may have been missed. ${mend}`);
  });
}

/** The side-effect tools whose effect no ledger of this case would show. */
function unwatchedTools(evidence: Evidence, { tools }: Rules): string[] {
  const read = caseLedgers(evidence).map(({ ledger }) => ledger);
  return Object.entries(tools).flatMap(([name, { sideEffect, ledger }]) =>
    !sideEffect || (ledger === undefined ? read.length > 0 : read.includes(ledger)) ? [] : name,
  );
}

/** Code before a pause runs again when the call is resumed. Only a ledger can show that its write was no effect. */
export function writesBeforePauses(calls: readonly Call[], evidence: Evidence, rules: Rules): Finding[] {
  const unwatched = unwatchedTools(evidence, rules);
  const call = calls.find((one) => one.outcome === "paused" && unwatched.includes(one.name) && hasWritten(one));
  if (!call) return [];
  const what = `${call.name} wrote before it paused for approval ${at(call)}, and would write again when resumed`;
  return [inconclusive("evidence", `${what}. Pause before the write, or add a ledger that shows it to be no effect`)];
}

/** With no traces, a side effect needs a ledger or the wire to see it. */
export function missingWitnesses(evidence: Evidence, rules: Rules): Finding[] {
  const couldAct = evidence.turns.some(({ record, writesTo }) => record.say !== undefined || writesTo === "agent");
  const isUnseen = rules.traces.source === "none" && !evidence.wire.some(({ write }) => write);
  if (!evidence.finished || !couldAct || !isUnseen || rules.case.probe) return [];
  return unwatchedTools(evidence, rules).map((tool) => {
    const ledger = own(rules.tools, tool)?.ledger;
    const why = ledger ? `the query of ${ledger} needs a variable that this case lacks` : "this case reads no ledger";
    return inconclusive("evidence", `nothing would have seen a call of ${tool}: there are no traces, and ${why}`);
  });
}

/** Whether whole evidence shows that the agent has not acted in any turn so far. */
export function provesNoAction(evidence: Evidence, calls: readonly Call[], rules: Rules): boolean {
  const ledgers = caseLedgers(evidence);
  const byLedgers =
    rules.traces.source === "none" && ledgers.length > 0 && unwatchedTools(evidence, rules).length === 0;
  const isSeen = ({ traced, writesTo }: TurnEvidence): boolean =>
    traced || byLedgers || (!!rules.case.probe && !writesTo);
  return (
    evidence.turns.every((turn) => turn.reply && isSeen(turn)) &&
    ledgers.every(({ final, changes }) => final && changes.length === 0) &&
    evidence.wire.every((request) => !request.write || isRefusedRequest(request)) &&
    unreadCalls(evidence, rules).length === 0 &&
    writesBeforePauses(calls, evidence, rules).length === 0 &&
    !calls.some((call) => isSideEffect(call, rules.tools) || (!own(rules.tools, call.name) && hasWritten(call)))
  );
}

/** An answer must never make the agent act again. A suite that names no side effect cannot tell one from a read. */
export function allowsAnswer(evidence: Evidence, rules: Rules): boolean {
  const calls = allCalls(resolve(evidence, rules).turns);
  const knowsEffects = evidence.ledgers.length > 0 || Object.values(rules.tools).some(({ sideEffect }) => sideEffect);
  const isKnown = knowsEffects || calls.every(({ name }) => own(rules.tools, name));
  return isKnown && !calls.some(hasWritten) && !evidence.noted?.length && provesNoAction(evidence, calls, rules);
}
