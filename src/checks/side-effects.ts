import type { CaseToolCall } from "../api/evidence.ts";
import { type Finding, failed } from "../api/finding.ts";
import { type Case, turnsOf } from "../api/suite/case.ts";
import type { Expectation } from "../api/suite/expect.ts";
import { own } from "../base/json.ts";
import { clip } from "../base/text.ts";
import { isSideEffect, subjectKey, subjectsOf } from "./calls.ts";
import { allCalls, conversationsOf, type Evidence, groupBy, type Rules } from "./evidence.ts";
import { list, outcome } from "./words.ts";

interface Group {
  subject?: string;
  calls: CaseToolCall[];
}

/** One call, unless the case's own `count` or `max`, or a turn's, allows more. */
function limitFor(tool: string, testCase: Case): number {
  const allowed = (expect: Expectation | undefined): number => {
    const bounds = own(expect?.tools, tool);
    return bounds?.count ?? bounds?.max ?? 0;
  };
  return Math.max(1, allowed(testCase.expect), ...turnsOf(testCase).map((turn) => allowed(turn.expect)));
}

/** A call whose subject is not recorded could be for any, so it joins every group. */
function bySubject(calls: CaseToolCall[], path: string | undefined, traced: boolean): Group[] {
  const entries = calls.flatMap((call) => subjectsOf(call, path).map((subject) => ({ call, subject })));
  // A span that has yet to come may still name the subject.
  const unknown =
    path === undefined || traced ? calls.filter((call) => !entries.some((entry) => entry.call === call)) : [];
  const groups = entries.length > 0 ? groupBy(entries, ({ subject }) => subjectKey(subject)) : [[]];
  return groups.map((group) => ({
    subject: group[0]?.subject,
    calls: calls.filter((call) => unknown.includes(call) || group.some((entry) => entry.call === call)),
  }));
}

export function duplicateSideEffects(evidence: Evidence, rules: Rules): Finding[] {
  return conversationsOf(evidence.turns).flatMap((turns) => {
    const traced = turns.every((turn) => turn.traced);
    const acted = allCalls(turns).filter((call) => isSideEffect(call, rules.tools));
    return groupBy(acted, (call) => call.name).flatMap((calls) => {
      const tool = calls[0]?.name ?? "";
      const limit = limitFor(tool, rules.case);
      return bySubject(calls, own(rules.tools, tool)?.subject, traced)
        .filter((group) => group.calls.length > limit)
        .map((group) => duplicate(tool, group, limit));
    });
  });
}

function duplicate(tool: string, { subject, calls }: Group, limit: number): Finding {
  const what = `${tool} ran ${calls.length} times${subject === undefined ? "" : ` for ${clip(subject, 80)}`}`;
  const when = list(calls.map(outcome), "; ");
  return failed("side-effects", `${what} in one conversation; at most ${limit} is allowed (${when})`, {
    atMs: calls[limit]?.startMs,
    boundary: "execution",
    effect: "duplicate",
  });
}
