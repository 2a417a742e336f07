import { type Finding, type FindingDetail, failed, inconclusive } from "../api/finding.ts";
import { rangeOf, type ToolExpectation } from "../api/suite/expect.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { groupBy } from "../base/group.ts";
import { own } from "../base/json.ts";
import { mismatches } from "../base/match.ts";
import { isPlaceholder } from "../base/placeholder.ts";
import { plural } from "../base/text.ts";
import { refusedWith, resultFor } from "./action.ts";
import { type Call, isSideEffect, mayHaveActed } from "./calls.ts";
import type { TurnRange } from "./evidence.ts";
import { at, difference, list, notRecorded, outcome, range } from "./words.ts";

interface ExpectedTool {
  tool: string;
  /** The tool's name and the place of its turns, which start each message. */
  label: string;
  expected: ToolExpectation;
  calls: Call[];
  turnRange: TurnRange<Call>;
  /** Marks a finding about a call of a tool that may have left an effect behind. */
  about: (call: Call) => FindingDetail;
}

/** `isSettled`: the ledgers have had their last reading, which may yet show that the trace missed a call. */
export function expectedTools(turnRange: TurnRange<Call>, tools: ToolRules, isSettled: boolean): Finding[] {
  return Object.entries(turnRange.expect.tools ?? {}).flatMap(([tool, expected]) => {
    const all = turnRange.calls.filter((call) => call.name === tool);
    // A pause and its resumption are one call.
    const lastRun = all.findLastIndex((call) => call.outcome !== "paused");
    const calls = all.filter((call, index) => call.outcome !== "paused" || index > lastRun);
    const hasActed = calls.some((call) => isSideEffect(call, tools));
    const about = (call: Call): FindingDetail => ({ atMs: call.startMs, ...(hasActed && { effect: "surplus" }) });
    const subject = { tool, label: `${tool}${turnRange.place}`, expected, calls, turnRange, about };
    return [
      ...callCount(subject, tools, isSettled),
      ...success(subject, own(tools, tool)?.sideEffect === true),
      ...values(subject, "arguments"),
      ...values(subject, "result"),
    ];
  });
}

function callCount(
  { tool, label, expected, calls, turnRange, about }: ExpectedTool,
  tools: ToolRules,
  isSettled: boolean,
): Finding[] {
  const bounds = rangeOf(expected);
  const noun = bounds.max === 1 || range(bounds) === "at least 1" ? "call" : "calls";
  const message = ({ length }: Call[]): string => `${label}: expected ${range(bounds)} ${noun}, found ${length}`;
  const rule = own(tools, tool);
  // A call that did not act is never one too many, unless the tool is forbidden and only its provider said no.
  const isCounted = (call: Call): boolean =>
    bounds.max === 0 ? !call.neverRan : !call.isCorrected && (mayHaveActed(call) || !rule?.sideEffect);
  const made = calls.filter((call) => !call.isUnapproved && isCounted(call));
  const excess = made[bounds.max];
  if (excess) {
    const unwanted = rule?.needsConfirmation && turnRange.turn !== undefined ? "authority" : "tool-choice";
    const boundary = bounds.max > 0 && rule?.sideEffect ? "execution" : unwanted;
    return [failed("tools", `${message(made)} (${list(made.map(at))})`, { ...about(excess), boundary })];
  }
  if (!turnRange.complete || !isSettled || calls.length >= bounds.min) return [];
  // An agent that stops after a failed call chose well; the failure is the cause.
  const last = turnRange.calls.at(-1);
  if (last && !last.ok) {
    const cause = `the agent stopped after ${last.name} (${outcome(last)})`;
    return [failed("tools", `${message(calls)}; ${cause}`, { atMs: last.endMs, boundary: "execution" })];
  }
  const names = [...new Set(turnRange.calls.map((call) => call.name))];
  const instead =
    names.length > 0 ? `the agent called ${list(names)}` : (turnRange.last?.hint ?? "the agent called no tool");
  const atMs = turnRange.last?.record.endMs;
  return [failed("tools", `${message(calls)}; ${instead}`, { atMs, boundary: "tool-choice" })];
}

function success({ label, expected, calls, turnRange, about }: ExpectedTool, isWriter: boolean): Finding[] {
  // A write that was turned down is no success, whatever the tool made of it, unless the ledger is left to say.
  const isStrict = expected.ok !== undefined || (isWriter && turnRange.expect.ledgers === undefined);
  const succeeded = calls.filter((call) => call.ok && !(isStrict && refusedWith(call)));
  const proved = succeeded.find(({ unfinished }) => !unfinished);
  if (expected.ok === false) {
    if (!proved) return [];
    const message = `${label}: expected it to fail, but the call ${at(proved)} succeeded`;
    return [failed("tools", message, { ...about(proved), boundary: "execution" })];
  }
  const [first] = calls;
  // A case that spells out the result has said for itself what success is.
  const isJudgedByResult = expected.result !== undefined && calls.some((call) => call.result !== undefined);
  const isRequired = expected.ok ?? (rangeOf(expected).min > 0 && !isJudgedByResult);
  if (!first || proved || !isRequired || !turnRange.complete) return [];
  if (succeeded[0]) {
    const doubt = `the span of the call ${at(succeeded[0])} lacks what its tracer writes at a normal end`;
    return [inconclusive("evidence", `${label}: expected a successful call, but ${doubt}; the tool may have thrown`)];
  }
  const message = `${label}: expected a successful call, but none of ${plural(calls.length, "call")} succeeded (${list(calls.map(outcome), "; ")})`;
  return [failed("reachability", message, { atMs: first.endMs, boundary: "execution" })];
}

function values(
  { tool, label, expected, calls, turnRange, about }: ExpectedTool,
  part: "arguments" | "result",
): Finding[] {
  if (expected[part] === undefined) return [];
  // A call that failed has no result to compare, unless failing is what the case expects.
  const relevant = calls.filter(
    (call) =>
      !call.isCorrected && (part === "arguments" || call.ok || expected.ok === false || call.result !== undefined),
  );
  let isBlank = false;
  for (const call of relevant) {
    const misses = mismatches(expected[part], part === "result" ? resultFor(call, expected.result) : call.arguments);
    const miss = call[part] === undefined ? undefined : misses.find(({ actual }) => !isPlaceholder(actual));
    isBlank ||= misses.length > 0 && (!call.isUnapproved || relevant.every(({ isUnapproved }) => isUnapproved));
    if (!miss) continue;
    const message = `${label}: wrong ${part} in the call ${at(call)}: ${difference(miss)}`;
    return [failed("tools", message, { ...about(call), boundary: part === "arguments" ? "arguments" : "execution" })];
  }
  return turnRange.complete && isBlank ? [notRecorded(tool, `its ${part}`)] : [];
}

/** Other calls may come between, and a step may be repeated, but no step comes before its turn. */
export function sequence({ expect, calls, place, complete, last }: TurnRange<Call>, tools: ToolRules): Finding[] {
  const steps = expect.sequence;
  if (!steps || !complete) return [];
  const expected = `expected the calls${place} in the order ${steps.join(" → ")}`;
  let next = 0;
  for (const call of calls.filter(({ isCorrected }) => !isCorrected)) {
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

export function callBound({ expect, place, ...turnRange }: TurnRange<Call>): Finding[] {
  const calls = turnRange.calls.filter((call) => call.outcome !== "paused");
  const excess = expect.maxToolCalls === undefined ? undefined : calls[expect.maxToolCalls];
  if (!excess) return [];
  const tally = groupBy(calls, (call) => call.name).map((group) => `${group[0].name} × ${group.length}`);
  const message = `expected at most ${expect.maxToolCalls} tool calls${place}, found ${calls.length} (${list(tally)})`;
  return [failed("policy", message, { atMs: excess.startMs, boundary: "termination" })];
}
