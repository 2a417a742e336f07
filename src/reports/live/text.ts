import Table from "cli-table3";
import type { ErrorGroup, LiveReport } from "../../api/live.ts";
import type { CaseResult } from "../../api/report.ts";
import { formatDuration } from "../../base/duration.ts";
import type { Terminal } from "../index.ts";
import { render as renderJunit } from "../junit.ts";
import { code, icons, problem, table } from "../markdown.ts";
import { plain } from "../plain.ts";
import { colorsFor, explain, indent, paint } from "../pretty.ts";
import { marks } from "../summary.ts";
import {
  countsTable,
  errorGroupsAdvice,
  errorGroupTitle,
  harmRows,
  signalRows,
  tally,
  toolRows,
  withFindings,
} from "./summary.ts";

const maxExplained = 10;

function more(results: readonly CaseResult[]): string[] {
  const left = results.length - maxExplained;
  return left > 0 ? [`${left} more conversations have a finding; the JSON report has them all.`] : [];
}

function allCounts(report: LiveReport): string[][] {
  const tools = toolRows(report).map((row) => ({ ...row, label: `used ${row.label}` }));
  return countsTable(report, [...harmRows(report), ...signalRows(report), ...tools]);
}

function errorGroupLines({ errorGroups = [] }: LiveReport, lines: (group: ErrorGroup) => string[]): string[] {
  return errorGroups.length > 0 ? [errorGroupsAdvice, ...errorGroups.flatMap(lines)] : [];
}

/** What went wrong comes last, where a terminal and a CI log both end up. */
export function pretty(report: LiveReport, { color = false, width }: Terminal): string {
  const colors = colorsFor(color);
  const counts = new Table({ style: { head: [], border: [], compact: true } });
  counts.push(...allCounts(report).map((row) => row.map(plain)));
  const results = withFindings(report, report.findings);
  const verdict = colors.bold(paint(colors, report.verdict, report.verdict.toUpperCase()));
  const blocks = [
    report.conversations > 0 ? [counts.toString()] : [],
    report.notes.map((note) => colors.yellow(plain(`! ${note}`))),
    ...results
      .slice(0, maxExplained)
      .map((result) => [
        `${paint(colors, result.verdict, marks[result.verdict])} ${colors.bold(plain(result.name))}`,
        ...indent(explain(result, colors, width && Math.max(40, width - 4))),
      ]),
    more(results),
    errorGroupLines(report, (group) => [
      plain(errorGroupTitle(group)),
      `    ${colors.bold(plain(group.noEffectWhen))}`,
    ]),
    report.regressions.map(({ signal, message }) => `${colors.red(`${marks.failed} [${signal}]`)} ${plain(message)}`),
    [`${verdict}  ${plain(report.suite)}: ${tally(report)} in ${formatDuration(report.durationMs)}`],
  ];
  return `${blocks.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n")}\n`;
}

export function markdown(report: LiveReport): string {
  const results = withFindings(report, report.findings);
  const [head = [], ...rows] = allCounts(report).map((row) => row.map((cell) => cell && code(cell)));
  const blocks = [
    `## ${icons[report.verdict]} ${code(report.suite)} ${report.verdict}`,
    tally(report),
    ...results.slice(0, maxExplained).map(problem),
    ...more(results),
    errorGroupLines(report, (group) => [`- ${code(errorGroupTitle(group))}: ${code(group.noEffectWhen)}`]).join("\n"),
    report.regressions.map(({ signal, message }) => `- ${icons.failed} **${signal}**: ${code(message)}`).join("\n"),
    report.conversations > 0 && table(head, rows),
    report.notes.map((note) => `- ${code(note)}`).join("\n"),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

/** A test for each conversation with a finding, and one for all the conversations together. */
export function junit(report: LiveReport): string {
  const { suite, verdict, command, startedAt, durationMs, regressions, notes } = report;
  const reasons = [tally(report), ...regressions.map(({ message }) => message)];
  const whole: CaseResult = {
    ...{ name: "all conversations", verdict, durationMs, tags: [], attempts: 1, traced: true, warnings: notes },
    traceIds: regressions.flatMap(({ traceIds }) => traceIds),
    findings: verdict === "passed" ? [] : reasons.map((message) => ({ check: "evidence", verdict, message })),
    timeline: { turns: [], toolCalls: [], wire: [], records: [] },
  };
  return renderJunit({
    version: 1,
    run: command,
    suite,
    verdict,
    startedAt,
    durationMs,
    cases: [...withFindings(report, report.findings), whole],
  });
}
