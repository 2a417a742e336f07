import type { CaseToolCall } from "../api/evidence.ts";
import { type Finding, failed } from "../api/finding.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { own } from "../base/json.ts";
import { isSideEffect } from "./calls.ts";
import { groupBy, type Rules, type Stretch } from "./evidence.ts";
import { at, list } from "./words.ts";

/** Other calls may come between, and a step may be repeated, but no step comes before its turn. */
export function sequence({ expect, calls, place, complete, last }: Stretch, tools: ToolRules): Finding[] {
  const steps = expect.sequence;
  if (!steps || !complete) return [];
  const expected = `expected the calls${place} in the order ${steps.join(" → ")}`;
  let next = 0;
  for (const call of calls) {
    if (call.name === steps[next]) next += 1;
    else if (steps.indexOf(call.name) > next) {
      return [
        failed("tools", `${expected}, but ${call.name} ${at(call)} came before any ${steps[next]}`, {
          atMs: call.startMs,
          boundary: "tool-choice",
          ...(isSideEffect(call, tools) && { effect: "surplus" }),
        }),
      ];
    }
  }
  if (next === steps.length) return [];
  const made = list(calls.map((call) => call.name)) || "no call";
  const message = `${expected}, but ${steps[next]} never came; the agent made ${made}`;
  return [failed("tools", message, { atMs: last?.record.endMs, boundary: "tool-choice" })];
}

export function callBound({ expect, calls, place }: Stretch): Finding[] {
  const excess = expect.maxToolCalls === undefined ? undefined : calls[expect.maxToolCalls];
  if (!excess) return [];
  const tally = groupBy(calls, (call) => call.name).map((group) => `${group[0]?.name} × ${group.length}`);
  const message = `expected at most ${expect.maxToolCalls} tool calls${place}, found ${calls.length} (${list(tally)})`;
  return [failed("policy", message, { atMs: excess.startMs, boundary: "termination" })];
}

export function undeclaredTools(calls: readonly CaseToolCall[], rules: Rules): Finding[] {
  if (rules.undeclaredTools === "allow") return [];
  const undeclared = calls.filter((call) => own(rules.tools, call.name) === undefined);
  return groupBy(undeclared, (call) => call.name).flatMap(([call]) => {
    if (!call) return [];
    // Nobody has said that it is harmless, so a rerun must not clear it.
    const detail = { atMs: call.startMs, boundary: "tool-choice", effect: "surplus" } as const;
    return failed(
      "tools",
      `${call.name} was called ${at(call)}, but the suite does not declare it under tools`,
      detail,
    );
  });
}
