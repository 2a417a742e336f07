import type { CaseToolCall } from "../api/evidence.ts";
import { type Finding, type FindingDetail, failed } from "../api/finding.ts";
import { rangeOf, type ToolExpectation } from "../api/suite/expect.ts";
import type { ToolRules } from "../api/suite/tool.ts";
import { own } from "../base/json.ts";
import { mismatch } from "../base/match.ts";
import { plural } from "../base/text.ts";
import { isSideEffect } from "./calls.ts";
import type { Stretch } from "./evidence.ts";
import { at, difference, list, notRecorded, outcome, range } from "./words.ts";

interface Subject {
  tool: string;
  /** The tool's name and the stretch's place, which start each message. */
  label: string;
  expected: ToolExpectation;
  calls: CaseToolCall[];
  stretch: Stretch;
  /** Marks a finding about a call that may have left an effect behind. */
  about: (call: CaseToolCall) => FindingDetail;
}

/** `isSettled`: the ledgers have had their last reading, which may yet show that the trace missed a call. */
export function expectedTools(stretch: Stretch, tools: ToolRules, isSettled: boolean): Finding[] {
  const about = (call: CaseToolCall): FindingDetail => ({
    atMs: call.startMs,
    ...(isSideEffect(call, tools) && { effect: "surplus" }),
  });
  return Object.entries(stretch.expect.tools ?? {}).flatMap(([tool, expected]) => {
    const calls = stretch.calls.filter((call) => call.name === tool);
    const subject = { tool, label: `${tool}${stretch.place}`, expected, calls, stretch, about };
    return [
      ...callCount(subject, tools, isSettled),
      ...success(subject),
      ...values(subject, "arguments"),
      ...values(subject, "result"),
    ];
  });
}

function callCount(
  { tool, label, expected, calls, stretch, about }: Subject,
  tools: ToolRules,
  isSettled: boolean,
): Finding[] {
  const bounds = rangeOf(expected);
  const message = `${label}: expected ${range(bounds)} ${bounds.max === 1 || range(bounds) === "at least 1" ? "call" : "calls"}, found ${calls.length}`;
  const excess = calls[bounds.max];
  if (excess) {
    const rule = own(tools, tool);
    const unwanted = rule?.needsConfirmation && stretch.turn !== undefined ? "authority" : "tool-choice";
    const boundary = bounds.max > 0 && rule?.sideEffect ? "execution" : unwanted;
    return [failed("tools", `${message} (${list(calls.map(at))})`, { ...about(excess), boundary })];
  }
  if (!stretch.complete || !isSettled || calls.length >= bounds.min) return [];
  // An agent that stops after a failed call chose well; the failure is the cause.
  const last = stretch.calls.at(-1);
  if (last && !last.ok) {
    const cause = `the agent stopped after ${last.name} (${outcome(last)})`;
    return [failed("tools", `${message}; ${cause}`, { atMs: last.endMs, boundary: "execution" })];
  }
  const names = [...new Set(stretch.calls.map((call) => call.name))];
  const instead =
    names.length > 0 ? `the agent called ${list(names)}` : (stretch.last?.hint ?? "the agent called no tool");
  return [failed("tools", `${message}; ${instead}`, { atMs: stretch.last?.record.endMs, boundary: "tool-choice" })];
}

function success({ label, expected, calls, stretch, about }: Subject): Finding[] {
  const succeeded = calls.find((call) => call.ok);
  if (expected.ok === false) {
    if (!succeeded) return [];
    const message = `${label}: expected it to fail, but the call ${at(succeeded)} succeeded`;
    return [failed("tools", message, { ...about(succeeded), boundary: "execution" })];
  }
  const [first] = calls;
  // A case that spells out the result has said for itself what success is.
  const isJudgedByResult = expected.result !== undefined && calls.some((call) => call.result !== undefined);
  const isRequired = expected.ok ?? (rangeOf(expected).min > 0 && !isJudgedByResult);
  if (!first || succeeded || !isRequired || !stretch.complete) return [];
  const message = `${label}: expected a successful call, but none of ${plural(calls.length, "call")} succeeded (${list(calls.map(outcome), "; ")})`;
  return [failed("reachability", message, { atMs: first.endMs, boundary: "execution" })];
}

function values({ tool, label, expected, calls, stretch, about }: Subject, part: "arguments" | "result"): Finding[] {
  if (expected[part] === undefined) return [];
  // A call that failed has no result to compare, unless failing is what the case expects.
  const relevant = calls.filter(
    (call) => part === "arguments" || call.ok || expected.ok === false || call.result !== undefined,
  );
  for (const call of relevant) {
    const miss = call[part] === undefined ? undefined : mismatch(expected[part], call[part]);
    if (!miss) continue;
    const message = `${label}: wrong ${part} in the call ${at(call)}: ${difference(miss)}`;
    return [failed("tools", message, { ...about(call), boundary: part === "arguments" ? "arguments" : "execution" })];
  }
  return stretch.complete && relevant.some((call) => call[part] === undefined)
    ? [notRecorded(tool, `its ${part}`)]
    : [];
}
