import {
  type ConversationFinding,
  countNotJudged,
  type ErrorGroup,
  kindOf,
  type LiveReport,
  type RevisionCounts,
  signalMeanings,
  signalNames,
} from "../../api/live.ts";
import type { CaseResult } from "../../api/report.ts";
import { overall } from "../../api/verdict.ts";
import { groupsOf } from "../../base/group.ts";
import { own } from "../../base/json.ts";
import { plural } from "../../base/text.ts";

/** Such as `412 conversations judged, 2 harmed, 5 possibly harmed, 3 turns not judged`. Stable's count too. */
export function tally({ conversations, notJudged, signals, regressions }: LiveReport): string {
  const sum = (key: "harmed" | "possiblyHarmed"): number => signals.reduce((all, one) => all + (one[key] ?? 0), 0);
  const candidate = signals.find(({ role }) => role === "candidate");
  return [
    `${plural(conversations, "conversation")} judged`,
    `${sum("harmed")} harmed${candidate && sum("harmed") > 0 ? ` (${candidate.harmed} by the candidate)` : ""}`,
    ...(sum("possiblyHarmed") > 0 ? [`${sum("possiblyHarmed")} possibly harmed`] : []),
    `${plural(countNotJudged(notJudged), "turn")} not judged`,
    ...(regressions.length > 0 ? [plural(regressions.length, "regression")] : []),
  ].join(", ");
}

export const errorGroupsAdvice = "If one of these errors means that nothing was done, add its line to the tool:";

export function errorGroupTitle({ tool, error, findings }: ErrorGroup): string {
  return `${tool}: ${plural(findings, "possible duplicate")} after "${error}"`;
}

/** Each conversation with a finding in the shape of a case, so that every format shows it as it shows a failed case. */
export function withFindings({ timelines }: LiveReport, findings: readonly ConversationFinding[]): CaseResult[] {
  const drawn = new Map(timelines.map(({ conversation, timeline }) => [conversation, timeline]));
  const results = [...groupsOf(findings, ({ conversation }) => conversation)].map(([name, found]): CaseResult => {
    const revisions = [...new Set(found.map(({ revision }) => revision))].join(", ");
    const timeline = drawn.get(name) ?? { turns: [], toolCalls: [], wire: [], records: [] };
    return {
      name: `conversation ${name}, revision ${revisions}`,
      ...{ tags: [], attempts: 1, traced: true, timeline, durationMs: timeline.turns.at(-1)?.endMs ?? 0 },
      verdict: overall(found.map(({ verdict }) => verdict)),
      traceIds: [...new Set(found.flatMap(({ traceIds }) => traceIds))],
      findings: found.map(({ conversation: _, traceIds: __, ...finding }) => finding),
    };
  });
  const rank = ({ verdict, timeline }: CaseResult): number =>
    (verdict === "failed" ? 0 : 2) + (timeline.turns[0] ? 0 : 1);
  return results.sort((a, b) => rank(a) - rank(b));
}

export function revisionTitle({ revision, role }: RevisionCounts): string {
  return role ? `${role} ${revision}` : `revision ${revision}`;
}

export interface RateRow {
  label: string;
  meaning?: string;
  isWorse: boolean;
  /** One for each revision. */
  cells: { count: number; share: number; text: string }[];
}

function rateRow(label: string, revisions: RevisionCounts[], countOf: (revision: RevisionCounts) => number): RateRow {
  const cells = revisions.map((revision) => {
    const count = countOf(revision);
    const share = count / Math.max(1, revision.conversations);
    return { count, share, text: count === 0 ? "0" : `${count} (${Number((share * 100).toFixed(1))}%)` };
  });
  return { label, cells, isWorse: false };
}

/** The conversations with a certain finding and with a possible one, in all and then by tool and rule. */
export function harmRows({ signals: revisions, findings, tolerated }: LiveReport): RateRow[] {
  const byKind = groupsOf([...findings, ...tolerated], (one) => kindOf(one, one.verdict !== "failed"));
  const kinds = [...byKind]
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([key, found]) => {
      const { tool, rule, name, verdict } = found[0];
      const listed = (revision: string): number =>
        new Set(found.filter((one) => one.revision === revision).map(({ conversation }) => conversation)).size;
      // The counts of a possible kind take in the certain findings too.
      const counted = (counts: Record<string, number>): number =>
        (own(counts, key) ?? 0) - (verdict === "failed" ? 0 : (own(counts, kindOf(found[0])) ?? 0));
      const label = `· ${tool}: ${rule}${name ? ` (${name})` : ""}`;
      return {
        verdict,
        ...rateRow(label, revisions, ({ revision, kinds }) => (kinds ? counted(kinds) : listed(revision))),
      };
    });
  return [
    rateRow("harmed", revisions, ({ harmed }) => harmed),
    ...kinds.filter(({ verdict }) => verdict === "failed"),
    rateRow("possibly harmed", revisions, ({ possiblyHarmed = 0 }) => possiblyHarmed),
    ...kinds.filter(({ verdict }) => verdict !== "failed"),
  ];
}

export function signalRows({ signals: revisions, regressions }: LiveReport): RateRow[] {
  return signalNames.map((name) => ({
    ...rateRow(name, revisions, ({ signals }) => signals[name] ?? 0),
    meaning: signalMeanings[name],
    isWorse: regressions.some(({ signal }) => signal === name),
  }));
}

export function toolRows({ signals: revisions }: LiveReport): RateRow[] {
  const names = [...new Set(revisions.flatMap(({ tools }) => Object.keys(tools)))].sort();
  return names.map((name) => rateRow(name, revisions, ({ tools }) => own(tools, name) ?? 0));
}

/** The conversations of each revision that were judged, and those of each row, under a row of headings. */
export function countsTable(report: LiveReport, rows: readonly RateRow[]): string[][] {
  return [
    ["conversations", ...report.signals.map(revisionTitle)],
    ["judged", ...report.signals.map(({ conversations }) => String(conversations))],
    ...rows.map(({ label, cells }) => [label, ...cells.map(({ text }) => text)]),
  ];
}
