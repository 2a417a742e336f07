import {
  countNotJudged,
  type ErrorGroup,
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

/** Such as `412 conversations judged, 3 turns not judged, 1 finding`. */
export function tally({ conversations, notJudged, findings, regressions }: LiveReport): string {
  const certain = findings.filter(({ verdict }) => verdict === "failed").length;
  return [
    `${plural(conversations, "conversation")} judged`,
    `${plural(countNotJudged(notJudged), "turn")} not judged`,
    ...(certain > 0 ? [plural(certain, "finding")] : []),
    ...(findings.length > certain ? [plural(findings.length - certain, "possible finding")] : []),
    ...(regressions.length > 0 ? [plural(regressions.length, "regression")] : []),
  ].join(", ");
}

export const errorGroupsAdvice = "If one of these errors means that nothing was done, add its line to the tool:";

export function errorGroupTitle({ tool, error, findings }: ErrorGroup): string {
  return `${tool}: ${plural(findings, "possible duplicate")} after "${error}"`;
}

/** Each conversation with a finding in the shape of a case, so that every format shows it as it shows a failed case. */
export function withFindings({ findings, timelines }: LiveReport): CaseResult[] {
  const drawn = new Map(timelines.map(({ conversation, timeline }) => [conversation, timeline]));
  const results = [...groupsOf(findings, ({ conversation }) => conversation)].map(([name, found]): CaseResult => {
    const timeline = drawn.get(name) ?? { turns: [], toolCalls: [], wire: [], records: [] };
    return {
      ...{ name, tags: [], attempts: 1, traced: true, timeline, durationMs: timeline.turns.at(-1)?.endMs ?? 0 },
      verdict: overall(found.map(({ verdict }) => verdict)),
      traceIds: [...new Set(found.flatMap(({ traceIds }) => traceIds))],
      findings: found.map(({ check, verdict, message, atMs }) => ({ check, verdict, message, atMs })),
    };
  });
  const rank = ({ verdict, timeline }: CaseResult): number =>
    (verdict === "failed" ? 0 : 2) + (timeline.turns[0] ? 0 : 1);
  return results.sort((a, b) => rank(a) - rank(b));
}

export function revisionTitle({ revision, role }: RevisionCounts): string {
  return role ? `${role} ${revision}` : revision;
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

export function signalRows({ signals: revisions, regressions }: LiveReport): RateRow[] {
  return [
    { ...rateRow("harmed", revisions, ({ harmed }) => harmed), meaning: "a certain finding" },
    {
      ...rateRow("possibly harmed", revisions, ({ possiblyHarmed = 0 }) => possiblyHarmed),
      meaning: "a possible finding, and no certain one",
    },
    ...signalNames.map((name) => ({
      ...rateRow(name, revisions, ({ signals }) => signals[name] ?? 0),
      meaning: signalMeanings[name],
      isWorse: regressions.some(({ signal }) => signal === name),
    })),
  ];
}

export function toolRows({ signals: revisions }: LiveReport): RateRow[] {
  const names = [...new Set(revisions.flatMap(({ tools }) => Object.keys(tools)))].sort();
  return names.map((name) => rateRow(name, revisions, ({ tools }) => own(tools, name) ?? 0));
}

/** The conversations of each revision with each signal and each tool, under a row of headings. */
export function countsTable(report: LiveReport): string[][] {
  const line = ({ label, cells }: RateRow, prefix = ""): string[] => [prefix + label, ...cells.map(({ text }) => text)];
  return [
    ["", ...report.signals.map(revisionTitle)],
    ["conversations", ...report.signals.map(({ conversations }) => String(conversations))],
    ...signalRows(report).map((row) => line(row)),
    ...toolRows(report).map((row) => line(row, "used ")),
  ];
}
