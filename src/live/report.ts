import type { Timeline } from "../api/evidence.ts";
import {
  type ConversationFinding,
  type LiveCounts,
  type LiveReport,
  notJudgedMeanings,
  notJudgedReasons,
} from "../api/live.ts";
import type { Inputs, Suite } from "../api/suite/suite.ts";
import { withTraces } from "../api/watch-job.ts";
import { formatDuration } from "../base/duration.ts";
import { groupBy } from "../base/group.ts";
import { own } from "../base/json.ts";
import { clip, plural } from "../base/text.ts";
import { subjectsOf } from "../checks/action.ts";
import type { Redactor } from "../redact/port.ts";
import { createRedactor } from "../redact/redactor.ts";
import type { LiveCall } from "./call.ts";
import { errorGroupsOf } from "./error-groups.ts";
import type { StoredFinding } from "./findings.ts";
import type { Judge } from "./judge.ts";
import type { Tally } from "./tally.ts";

export interface ReportContext extends Pick<LiveReport, "command" | "startedAt" | "durationMs"> {
  suite: Suite;
  inputs: Inputs;
}

/** All that leaves here is redacted, and holds no value of a call that no finding is about. */
export function reportOf(judge: Judge, { suite, inputs, ...context }: ReportContext): LiveReport {
  judge.rule();
  const regressions = judge.regressions(Number.POSITIVE_INFINITY);
  const all = judge.findings.all;
  const redactor = createRedactor(suite, inputs);
  redactor.learn(all.map(({ sensitive, calls }) => [sensitive, calls.map((call) => [call.arguments, call.error])]));
  const isKept = suite.privacy.conversations === "keep";
  // A masked id would make one conversation of many, and a trace's id names it just as well.
  const standIns = new Map(all.toReversed().map(({ conversation, finding }) => [conversation, finding.traceIds[0]]));
  const named = (id: string): string => (redactor.text(id) === id ? id : (standIns.get(id) ?? ""));
  const listed = (found: StoredFinding): ConversationFinding => ({
    conversation: named(found.conversation),
    ...found.finding,
    message: isKept ? redactor.text(detailOf(found, suite)) : found.finding.message,
    atMs: found.startMs - found.originMs,
    callsAtMs: found.calls.length > 1 ? found.calls.map(({ startMs }) => startMs - found.originMs) : undefined,
  });
  const counting = all.filter((found) => judge.isCounting(found));
  const timelines = groupBy(all, ({ conversation }) => conversation)
    .filter((group) => group.some(({ turns }) => turns))
    .map((group) => ({
      conversation: named(group[0].conversation),
      startedAt: new Date(group[0].originMs).toJSON() ?? "",
      timeline: timelineOf(group, judge.tally, isKept ? redactor : undefined),
    }));
  const counts = judge.snapshot();
  const { revisions: signals, conversations, ...totals } = counts;
  const { unlisted } = judge.findings;
  const uncovered = judge.coverage.problem();
  return {
    ...{ version: 1, ...context, suite: suite.name, verdict: judge.verdict(), conversations },
    findings: counting.map(listed),
    tolerated: all.filter((found) => !judge.isCounting(found)).map(listed),
    errorGroups: isKept ? errorGroupsOf(counting, redactor.text) : [],
    ...{ regressions, signals, ...totals, timelines },
    notes: [
      ...judge.losses.map((loss) => `Not read: ${redactor.text(loss)}`),
      ...(unlisted > 0 ? [`${plural(unlisted, "more finding")} went unlisted`] : []),
      ...(uncovered ? [`It cannot pass, since ${uncovered}`] : []),
      ...notesOn(counts, suite),
    ],
  };
}

/** The message with the subject, and when and how each call ended. */
function detailOf({ finding, calls, originMs }: StoredFinding, { tools }: Suite): string {
  if (finding.rule === "requires") return finding.message;
  const subject = subjectsOf(calls.at(-1) ?? {}, own(tools, finding.tool)?.subject).join(", ");
  const ending = ({ outcome, startMs, endMs, error }: LiveCall): string => {
    const how = outcome === "failed" ? `failed after ${formatDuration(endMs - startMs)}` : outcome;
    return `at ${formatDuration(startMs - originMs)}, ${how}${error && outcome !== "succeeded" ? `: ${clip(error, 120)}` : ""}`;
  };
  const whom = subject && `for ${clip(subject, 80)}`;
  const message = finding.message.includes("for one subject")
    ? finding.message.replace("for one subject", () => whom || "for one subject")
    : `${finding.message}${whom && `, ${whom}`}`;
  return calls.length > 0 ? `${message} (${calls.map(ending).join("; ")})` : message;
}

/** Without a redactor it holds no value at all. */
function timelineOf(found: readonly StoredFinding[], tally: Tally, redactor: Redactor | undefined): Timeline {
  const originMs = found[0]?.originMs ?? 0;
  const latest = new Map(
    found.flatMap(({ turns = [] }) => turns).map((turn) => [`${turn.traceId} ${turn.revision}`, turn]),
  );
  const turns = [...latest.values()].sort((a, b) => a.startMs - b.startMs);
  const about = new Set(found.flatMap(({ calls }) => calls.map(({ action }) => action?.spanIds.slice(0, 16))));
  return {
    turns: turns.map(({ traceId, revision, startMs, endMs, signals }) => ({
      ...{ conversation: 0, traceId, spanId: "", startMs: startMs - originMs, endMs: endMs - originMs },
      ...(revision !== undefined && { request: `revision ${revision}` }),
      ...(signals.includes("errors") && { error: "the turn ended in an error" }),
    })),
    toolCalls: turns.flatMap(({ calls }, turn) =>
      calls.map(({ name, ok, outcome, startMs, endMs, action, arguments: given, error }) => ({
        ...{ name: tally.toolName(name), ok, outcome, turn },
        ...{ startMs: startMs - originMs, endMs: endMs - originMs },
        ...(redactor &&
          action &&
          about.has(action.spanIds.slice(0, 16)) && {
            arguments: redactor.data(given),
            error: error && redactor.text(error),
          }),
      })),
    ),
    wire: [],
    records: [],
  };
}

function notesOn(counts: LiveCounts, { tools }: Suite): string[] {
  const having = (key: "needsConfirmation" | "limit" | "sideEffect"): string =>
    Object.keys(tools)
      .filter((name) => tools[name]?.[key])
      .join(", ");
  const { spans, notJudged, withoutId, forgotten, gaps, stableToo, revisions, doubts = [] } = counts;
  const unseen = revisions.find(({ role, conversations }) => role === "candidate" && conversations === 0);
  const uncalled = Object.keys(tools).filter(
    (name) => tools[name]?.sideEffect && !revisions.some((revision) => Object.hasOwn(revision.tools, name)),
  );
  return [
    spans === 0 && "No span came",
    spans > 0 && unseen && `No conversation of the candidate, ${unseen.revision}, could be judged`,
    ...notJudgedReasons.map(
      (reason) =>
        notJudged[reason] > 0 && `Not judged: ${plural(notJudged[reason], "turn")} that ${notJudgedMeanings[reason]}`,
    ),
    gaps > 0 && `It cannot pass, since spans were lost ${plural(gaps, "time")} before they could be read`,
    ...doubts.map(({ message, traceIds }) => `It cannot pass, since ${withTraces(message, traceIds)}`),
    withoutId > 0 &&
      `${plural(withoutId, "trace")} had no conversation id, so each was judged as a conversation of its own. ` +
        "Set gen_ai.conversation.id on a span, or name your own attribute in live.conversation",
    forgotten > 0 &&
      `${plural(forgotten, "old conversation")} had to be let go to stay within the memory limit; a later turn of one counts as a new conversation, and its actions are still compared`,
    ...stableToo.map(
      ({ rule, name, tool }) => `Stable does it too, so it is judged as a rate: ${name ?? rule} (${tool})`,
    ),
    !having("sideEffect") && "No tool has sideEffect: true, so no call can be a duplicate",
    counts.conversations > 0 &&
      uncalled.length > 0 &&
      `No judged conversation called ${uncalled.join(", ")}; if one should have, check the name and the tracing`,
    having("needsConfirmation") &&
      `needsConfirmation cannot be judged without a script: ${having("needsConfirmation")}`,
    having("limit") &&
      `Approvals cannot be judged without a script, so a call above its limit is only a signal: ${having("limit")}`,
  ].filter((note): note is string => Boolean(note));
}
