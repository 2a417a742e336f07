import picocolors from "picocolors";
import type { CaseResult, Report } from "../api/report.ts";
import type { Verdict } from "../api/verdict.ts";
import { formatDuration } from "../base/duration.ts";
import { confusions, otherFigures, shardNote, thresholdRows } from "./gate-figures.ts";
import { plain } from "./plain.ts";
import {
  describeBoundary,
  describeStopped,
  groupCases,
  marks,
  mostTelling,
  notesOf,
  someTitles,
  tally,
  titleOf,
} from "./summary.ts";
import { textColumn, timelineLines } from "./timeline.ts";

export type Colors = ReturnType<typeof picocolors.createColors>;

const maxPassedLines = 50;
const maxExplained = 20;

export function colorsFor(color: boolean): Colors {
  return picocolors.createColors(color);
}

export function paint(colors: Colors, verdict: Verdict, text: string): string {
  return { passed: colors.green, failed: colors.red, inconclusive: colors.yellow }[verdict](text);
}

function heading(result: CaseResult, colors: Colors): string {
  const { verdict, durationMs, flaky, attempts } = result;
  const title = plain(titleOf(result));
  const mark = paint(colors, verdict, marks[verdict]);
  const took = colors.dim(formatDuration(durationMs));
  if (verdict !== "passed") return `${mark} ${colors.bold(title)}  ${paint(colors, verdict, verdict)}  ${took}`;
  return `${mark} ${title}  ${took}${flaky ? colors.yellow(`  flaky: passed at attempt ${attempts}`) : ""}`;
}

/** Breaks between words, and indents what follows the first line. A word that is too long stays whole. */
function wrap(text: string, width: number, hanging: number): string[] {
  const lines: string[] = [];
  let rest = plain(text);
  while (rest.length > width) {
    const before = rest.lastIndexOf(" ", width);
    const at = before > hanging ? before : rest.indexOf(" ", width);
    if (at < 0) break;
    lines.push(rest.slice(0, at));
    rest = plain(" ".repeat(hanging) + rest.slice(at).trimStart());
  }
  return [...lines, rest];
}

/** The findings, the first broken boundary and a short timeline. */
export function explain(result: CaseResult, colors: Colors, width = Number.POSITIVE_INFINITY): string[] {
  const { findings, firstBoundary, traceIds } = result;
  const moments = timelineLines(result).flatMap(({ text, bad }) =>
    wrap(text, width, textColumn).map((line) => (bad ? colors.red(line) : line)),
  );
  return [
    ...findings.flatMap(({ check, verdict, message }) =>
      wrap(`[${check}] ${message}`, width, 2).map((line) =>
        line.replace(/^\[.*?\]/, (tag) => paint(colors, verdict, tag)),
      ),
    ),
    ...(firstBoundary ? [`First broken boundary: ${describeBoundary(firstBoundary)}`] : []),
    ...notesOf(result).map((note) => colors.yellow(plain(note))),
    ...(moments.length > 0 ? ["", ...moments] : []),
    ...(traceIds.length > 0 ? ["", colors.dim(plain(`Trace ids: ${traceIds.join(" ")}`))] : []),
  ];
}

export function indent(lines: string[]): string[] {
  return lines.map((line) => line && `    ${line}`);
}

function gateBlocks(report: Report, colors: Colors): string[][] {
  const judged = thresholdRows(report).map(({ judgement: { verdict, message }, label, value, limit, baseline }) => {
    const figures = `${label.padEnd(23)}${value.padStart(9)}  ${limit.padEnd(9)}`;
    const line = plain(
      `${figures}${baseline ? `  baseline ${baseline}` : ""}${verdict === "passed" ? "" : `  ${message}`}`,
    );
    return verdict === "not-judged"
      ? colors.dim(`- ${line}`)
      : `${paint(colors, verdict, marks[verdict])} ${line.trimEnd()}`;
  });
  const notes = [...(report.gate?.problems ?? []), shardNote(report)];
  return [
    judged,
    (report.metrics ? otherFigures(report.metrics) : []).map(({ label, value }) => `  ${label.padEnd(28)}${value}`),
    confusions(report.metrics).map((line) => `  ${plain(line)}`),
    notes.flatMap((note) => (note ? [colors.yellow(plain(`! ${note}`))] : [])),
  ];
}

/** What went wrong comes last, where a terminal and a CI log both end up. */
export function render(report: Report, { color = false, width }: { color?: boolean; width?: number } = {}): string {
  const colors = colorsFor(color);
  const { problems, passed, stopped } = groupCases(report.cases);
  const { shown, rest } = mostTelling(problems, maxExplained);
  const listed =
    report.gate || passed.length > maxPassedLines ? passed.filter((result) => notesOf(result).length > 0) : passed;
  const notes = (result: CaseResult): string[] => notesOf(result).map((note) => colors.yellow(plain(note)));
  const seed = report.seed === undefined ? "" : `, seed ${report.seed}`;
  const verdict = colors.bold(paint(colors, report.verdict, report.verdict.toUpperCase()));
  const judged = report.cases.flatMap(({ judgeUsage = [] }) => (report.rejudged ? [] : judgeUsage));
  const tokens = (kind: "inputTokens" | "outputTokens"): number => judged.reduce((sum, usage) => sum + usage[kind], 0);
  const blocks = [
    listed.flatMap((result) => [heading(result, colors), ...indent(notes(result))]),
    ...shown.map((result) => [
      heading(result, colors),
      ...indent(explain(result, colors, width && Math.max(40, width - 4))),
    ]),
    rest.length > 0
      ? [plain(`${rest.length} more did not pass (--html or --json shows all): ${someTitles(rest)}`)]
      : [],
    stopped.length > 0 ? [colors.dim(plain(`- ${describeStopped(stopped)}`))] : [],
    stopped.flatMap((result) => notesOf(result).map((note) => colors.yellow(plain(`- ${titleOf(result)}: ${note}`)))),
    ...gateBlocks(report, colors),
    judged.length > 0
      ? [colors.dim(`The judge used ${tokens("inputTokens")} input and ${tokens("outputTokens")} output tokens`)]
      : [],
    [`${verdict}  ${plain(report.suite)}: ${tally(report)} in ${formatDuration(report.durationMs)}${seed}`],
  ];
  return `${blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}
