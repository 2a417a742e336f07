import type { Finding } from "../../api/finding.ts";
import type { CaseResult, Report } from "../../api/report.ts";
import { formatDuration } from "../../base/duration.ts";
import { type Html, html } from "../markup.ts";
import { describeBoundary, describeStopped, groupCases, marks, mostTelling, notesOf, titleOf } from "../summary.ts";
import { timelineChart } from "./timeline.ts";

// These keep the page quick to open for thousands of runs.
const maxOpen = 5;
const maxCharts = 100;

function findingItem({ check, verdict, message }: Finding, index: number): Html {
  return html`<li class="${verdict}"><b>${index + 1}</b><p><span class="check">${check}</span> ${message}</p></li>`;
}

interface CardOptions {
  open: boolean;
  chart: boolean;
  /** Stands in the chart's place. */
  whyNoChart?: string;
}

export function card(result: CaseResult, id: string, { open, chart, whyNoChart }: CardOptions): Html {
  const { verdict, findings, firstBoundary, traceIds, flaky, attempts, durationMs } = result;
  const notes = notesOf(result);
  const teaser = findings[0]?.message ?? (flaky ? `flaky: passed at attempt ${attempts}` : notes[0]);
  return html`<details class="case ${verdict}" id="${id}"${open && html` open`}><summary>
      <span class="mark" role="img" aria-label="${verdict}">${marks[verdict]}</span><h3>${titleOf(result)}</h3>
      <span class="teaser">${teaser}</span>${durationMs > 0 && html`<span class="took">${formatDuration(durationMs)}</span>`}
    </summary><div class="body">
      ${findings.length > 0 && html`<ol class="findings">${findings.map(findingItem)}</ol>`}
      ${firstBoundary && html`<p class="boundary">First broken boundary: <b>${describeBoundary(firstBoundary)}</b></p>`}
      ${notes.map((note) => html`<p class="warning">${note}</p>`)}
      ${chart ? timelineChart(result) : html`<p class="quiet">${whyNoChart ?? "Its timeline is in the JSON report."}</p>`}
      ${traceIds.length > 0 && html`<p class="traces">Trace ids ${traceIds.map((one) => html`<code>${one}</code> `)}</p>`}
    </div></details>`;
}

export function caseIds({ cases }: Report): Map<CaseResult, string> {
  return new Map(cases.map((result, index) => [result, `case-${index + 1}`]));
}

export function caseSections(report: Report, ids: Map<CaseResult, string>): Html {
  const { problems, passed, stopped } = groupCases(report.cases);
  const { shown, rest } = mostTelling(problems, maxCharts);
  const closed = (results: CaseResult[], chart: boolean): Html =>
    results.map((result) => card(result, ids.get(result) ?? "", { open: false, chart }));
  const cards = shown.map((result, index) =>
    card(result, ids.get(result) ?? "", { open: index < maxOpen, chart: true }),
  );
  const noted = passed.filter((result) => notesOf(result).length > 0);
  const clean = passed.filter((result) => notesOf(result).length === 0);
  const passes = html`<div class="list">${closed([...noted, ...clean], passed.length <= maxCharts)}</div>`;
  const stoppedNotes = stopped.flatMap((result) => notesOf(result).map((note) => `${titleOf(result)}: ${note}`));
  return [
    problems.length > 0 &&
      html`<section><h2>What went wrong</h2>${cards}
        ${rest.length > 0 && html`<div class="list">${closed(rest, false)}</div>`}</section>`,
    stopped.length > 0 &&
      html`<section><h2>Stopped</h2><p class="quiet">${describeStopped(stopped)}</p>
        ${stoppedNotes.map((note) => html`<p class="warning">${note}</p>`)}</section>`,
    passed.length > 0 &&
      html`<section><h2>Passed</h2>
        ${passed.length > maxCharts ? html`<details><summary class="quiet">Show all ${passed.length}</summary>${passes}</details>` : passes}
      </section>`,
  ];
}
