import type { CaseResult, Report } from "../api/report.ts";
import { formatDuration } from "../base/duration.ts";
import { clip } from "../base/text.ts";
import { confusions, otherFigures, shardNote, thresholdRows } from "./gate-figures.ts";
import { plain } from "./plain.ts";
import { describeBoundary, describeStopped, groupCases, mostTelling, notesOf, tally, titleOf } from "./summary.ts";
import { timelineLines } from "./timeline.ts";

/** A comment on GitHub holds 65,536 characters. */
const maxLength = 60_000;
const maxExplained = 20;
const maxFindings = 10;
const maxPassedRows = 100;
export const icons = { passed: "✅", failed: "❌", inconclusive: "⚠️", "not-judged": "➖" } as const;

function fenceFor(text: string, shortest: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length + 1), shortest));
}

/** Outside text always goes in code: escapes alone would not stop links, @mentions and issue references. */
export function code(raw: string): string {
  const text = plain(clip(raw, 1000)).trim() || " ";
  const fence = fenceFor(text, 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : `${fence}${text}${fence}`;
}

export function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

function gateBlocks(report: Report): string[] {
  if (!report.gate || !report.metrics) return [];
  const compared = report.gate.baseline !== undefined;
  const rows = thresholdRows(report).map(({ judgement: { verdict, message }, label, value, limit, baseline }) => [
    `${icons[verdict]} ${label}`,
    value,
    limit,
    ...(compared ? [baseline ?? "–"] : []),
    verdict === "passed" ? verdict : code(message),
  ]);
  return [
    shardNote(report) ?? "",
    table(["Threshold", "This run", "Limit", ...(compared ? ["Baseline"] : []), "Verdict"], rows),
    report.gate.problems.map((problem) => `- ${icons.inconclusive} ${code(problem)}`).join("\n"),
    otherFigures(report.metrics)
      .map(({ label, value }) => `${label}: **${value}**`)
      .join(" · "),
    confusions(report.metrics)
      .map((line) => `- ${code(line)}`)
      .join("\n"),
  ];
}

export function problem(result: CaseResult): string {
  const { verdict, findings, firstBoundary } = result;
  const moments = timelineLines(result)
    .map(({ text }) => plain(text))
    .join("\n");
  const fence = fenceFor(moments, 3);
  return [
    `### ${icons[verdict]} ${code(titleOf(result))} ${verdict}`,
    "",
    ...findings.slice(0, maxFindings).map(({ check, message }) => `- **${check}**: ${code(message)}`),
    ...(findings.length > maxFindings ? [`- and ${findings.length - maxFindings} more`] : []),
    ...(firstBoundary ? [`- First broken boundary: ${describeBoundary(firstBoundary)}`] : []),
    ...notesOf(result).map((note) => `- ${code(note)}`),
    ...(moments ? ["", `${fence}text`, moments, fence] : []),
  ].join("\n");
}

function passedBlock(passed: CaseResult[]): string {
  if (passed.length === 0) return "";
  const rows = passed.slice(0, maxPassedRows).map((one) => [code(titleOf(one)), formatDuration(one.durationMs)]);
  const more = passed.length > maxPassedRows ? `\n\nand ${passed.length - maxPassedRows} more` : "";
  return `<details><summary>${passed.length} passed</summary>\n\n${table(["Case", "Time"], rows)}${more}\n\n</details>`;
}

export function render(report: Report): string {
  const { suite, verdict, durationMs, run, revision, seed } = report;
  const { problems, passed, stopped } = groupCases(report.cases);
  const facts = [`${tally(report)} in ${formatDuration(durationMs)}`, `run ${code(run)}`];
  if (revision !== undefined) facts.push(`revision ${code(revision)}`);
  if (seed !== undefined) facts.push(`seed ${seed}`);
  const blocks = [`## ${icons[verdict]} ${code(suite)} ${verdict}`, facts.join(" · "), ...gateBlocks(report)];
  let room = maxLength - blocks.join("").length;
  const addIfItFits = (block: string): boolean => {
    if (block.length > room) return false;
    room -= block.length + 2;
    blocks.push(block);
    return true;
  };
  const left = problems.length - mostTelling(problems, maxExplained).shown.map(problem).filter(addIfItFits).length;
  if (left > 0) blocks.push(`${left} more did not pass; the HTML and JSON reports have them all.`);
  if (stopped.length > 0) blocks.push(code(describeStopped(stopped)));
  const notes = [...passed, ...stopped].flatMap((result) =>
    notesOf(result).map((note) => `- ${icons.inconclusive} ${code(titleOf(result))}: ${code(note)}`),
  );
  addIfItFits(notes.slice(0, maxExplained).join("\n"));
  addIfItFits(passedBlock(passed));
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
