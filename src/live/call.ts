import type { Span } from "../adapters/traces/span.ts";
import type { ToolCall } from "../api/evidence.ts";
import type { LiveRules } from "../api/suite/suite.ts";
import { own } from "../base/json.ts";
import { leavesOf } from "../base/match.ts";
import { clip } from "../base/text.ts";
import { actionOf, type Ended } from "../checks/action.ts";
import { type Request, requestBy } from "../checks/requires.ts";
import { type Amount, amountOf } from "../checks/rules.ts";
import { findSensitive, labelsFor } from "../redact/sensitive.ts";
import type { LiveAction } from "./duplicates.ts";
import { sizeOf } from "./limits.ts";

/** What is kept of a customer's call. Only one that a finding can be about keeps its arguments and error, and none its result. */
export interface LiveCall extends Ended<Pick<ToolCall, "name" | "ok" | "startMs" | "endMs" | "arguments" | "error">> {
  /** Where its tool has a side effect, or a rule. */
  action?: LiveAction;
  /** What counts towards its tool's `limit`. */
  amount?: Amount;
  /** What its tool's `requires` reads of it. */
  request?: Request;
  bytes: number;
}

interface Origin extends Pick<LiveAction, "traceId" | "revision" | "user" | "heardAt"> {
  /** The spans whose parent is still missing, in a turn that has not ended. */
  loose: readonly Span[];
}

const maxArgumentBytes = 4096;

export function liveCallOf(call: Ended<ToolCall>, { tools, undeclaredTools }: LiveRules, origin: Origin): LiveCall {
  const { name, ok, outcome, startMs, endMs, spanIds = [], outerSpans = [] } = call;
  const rule = own(tools, name);
  const isJudged = rule
    ? rule.sideEffect || rule.after || rule.reconcileWith || rule.limit || rule.requires
    : undeclaredTools === "fail";
  if (!isJudged) return { name, ok, outcome, startMs, endMs, bytes: 200 };
  const action = actionOf(call, tools);
  const isServersSide = origin.loose.some(
    ({ spanId, attributes, remoteParent }) =>
      spanId === spanIds[0] && (remoteParent || "mcp.method.name" in attributes),
  );
  const mayGetResult = origin.loose.length > 0 && !!rule?.noEffectWhen && (call.result ?? call.error) === undefined;
  const size = sizeOf(call.arguments);
  const request = requestBy(call, tools);
  return {
    name,
    ok,
    outcome,
    startMs,
    endMs,
    arguments: size <= maxArgumentBytes ? call.arguments : undefined,
    error: call.error && clip(call.error, 300),
    amount: rule?.limit && action.outcome !== "didNotAct" ? amountOf(call, rule.limit) : undefined,
    request,
    // Spelt out, so that all actions have one shape and take the least memory.
    action: {
      tool: name,
      subjects: action.subjects,
      digest: action.digest,
      outcome: action.outcome,
      hasSeveralWrites: action.hasSeveralWrites,
      startMs,
      endMs,
      traceId: origin.traceId,
      conversation: origin.traceId,
      user: origin.user,
      revision: origin.revision,
      spanIds: spanIds.slice(0, 50).join(),
      outerIds: outerSpans.map(({ spanId }) => spanId).join(),
      isFragment: isServersSide || mayGetResult,
      lateIds: "",
      heardAt: origin.heardAt,
    },
    bytes: 300 + Math.min(size, maxArgumentBytes) + (request ? sizeOf(request) : 0),
  };
}

/** The masked and credential-like values in these calls, each under its field, for a redactor to learn. */
export function sensitiveIn(calls: readonly ToolCall[], { privacy, tools }: LiveRules): unknown[] {
  const mayPassToken = ({ name, arguments: given, error }: ToolCall): boolean =>
    own(tools, name)?.sideEffect === true &&
    leavesOf([given, error]).some((value) => typeof value === "string" && /[\w+/=-]{20}/.test(value));
  if (privacy.mask.length === 0 && !calls.some(mayPassToken)) return [];
  const found = new Map<string, unknown>();
  findSensitive(
    calls.map((call) => [call.arguments, call.result, call.error]),
    labelsFor(privacy.mask),
    (field, value) => found.set(value, { [field]: clip(value, 500) }),
  );
  return [...found.values()];
}
