import type { LiveReport } from "../../api/live.ts";
import type { CaseResult } from "../../api/report.ts";
import { formatDuration } from "../../base/duration.ts";
import { card } from "../html/cases.ts";
import { page } from "../html/page.ts";
import { type Html, html } from "../markup.ts";
import {
  countsTable,
  errorGroupsAdvice,
  errorGroupTitle,
  harmRows,
  type RateRow,
  revisionTitle,
  signalRows,
  tally,
  toolRows,
  withFindings,
} from "./summary.ts";

const maxOpen = 5;
/** A note that explains the verdict, and so belongs at the top. */
const isObstacle = (note: string): boolean => /^(It cannot pass|Not read|No span came|No conversation of)/.test(note);

const style = html`<style>
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(290px, 1fr)); gap: 18px 32px; }
.plot h3 { font-size: 14px; }
.plot h3 em { margin-left: 8px; font-size: 12px; font-style: normal; color: var(--red); }
.rate { --hue: var(--tool); display: grid; grid-template-columns: 110px 1fr 96px; gap: 8px; align-items: center; font-size: 12px; }
.rate.stable { --hue: var(--turn); }
.worse .rate.candidate { --hue: var(--red); }
.rate span { color: var(--soft); }
.rate div { height: 9px; border-radius: 2px; background: var(--faint); }
.rate i { display: block; height: 100%; border-radius: 2px; background: var(--hue); }
.rate b { font-weight: 500; text-align: right; white-space: nowrap; }
header + .panel { margin-top: 16px; }
.counts { width: 100%; }
.counts :is(th, td) { padding: 5px 0 5px 24px; text-align: right; }
.counts tr + tr { border-top: 1px solid var(--rule); }
.counts th:first-child { padding-left: 0; font-weight: 400; text-align: left; }
.counts tr:first-child { font-size: 13px; color: var(--soft); }
.counts tr:nth-child(3) > * { font-weight: 700; }
</style>`;

/** A full bar is all of a revision's conversations. */
function plots(title: string, rows: RateRow[], { signals: revisions }: LiveReport): Html {
  const plot = ({ label, meaning, isWorse, cells }: RateRow): Html =>
    html`<div class="plot${isWorse && " worse"}"><h3>${label}${isWorse && html`<em>worse than stable</em>`}</h3>
      ${meaning && html`<p class="quiet">${meaning}</p>`}
      ${cells.map(({ share, text }, index) => {
        const revision = revisions[index];
        return html`<div class="rate ${revision?.role}"><span>${revision && revisionTitle(revision)}</span>
          <div><i style="width:${(Math.max(share * 100, share > 0 ? 0.5 : 0)).toFixed(1)}%"></i></div><b>${text}</b></div>`;
      })}</div>`;
  if (rows.length === 0 || revisions.length === 0) return undefined;
  return html`<section><h2>${title}</h2><div class="panel plots">${rows.map(plot)}</div></section>`;
}

function harmTable(report: LiveReport): Html {
  const [head = [], ...rows] = countsTable(report, harmRows(report));
  return html`<div class="panel"><table class="counts">
    <tr>${head.map((text) => html`<th scope="col">${text}</th>`)}</tr>
    ${rows.map(([label, ...cells]) => html`<tr><th scope="row">${label}</th>${cells.map((text) => html`<td>${text}</td>`)}</tr>`)}
  </table></div>`;
}

function conversations(title: string, results: readonly CaseResult[], id: string, opened: number): Html {
  const whyNoChart =
    "It has no timeline, since a report keeps those of the first 50 findings of each sort. Look its trace ids up.";
  const cards = results.map((result, index) =>
    card(result, `${id}-${index + 1}`, { open: index < opened, chart: result.timeline.turns.length > 0, whyNoChart }),
  );
  return (
    results.length > 0 &&
    html`<section><h2>${title} (${results.length})</h2>${cards.slice(0, opened)}
    ${cards.length > opened && html`<div class="list">${cards.slice(opened)}</div>`}</section>`
  );
}

export function render(report: LiveReport): string {
  const { suite, verdict, command, startedAt, durationMs, signals, regressions, notes, errorGroups = [] } = report;
  const isCompared = signals.some(({ role }) => role);
  const facts = [
    ["Started", startedAt.replace(/^(.{10})T(.{8}).*Z$/, "$1 $2 UTC")],
    [command === "scan" ? "Scanned in" : "Watched for", formatDuration(durationMs)],
  ];
  const main = html`<header class="${verdict}">
      <h1><span class="verdict">${verdict}</span> ${suite}</h1><p class="tally">${tally(report)}</p>
      <dl class="facts">${facts.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl></header>
    ${signals.length > 0 && harmTable(report)}
    ${notes.map((note) => isObstacle(note) && html`<p class="warning">${note}</p>`)}
    ${
      regressions.length > 0 &&
      html`<section><h2>Worse than stable</h2>${regressions.map(
        ({ signal, message, traceIds }) =>
          html`<div class="panel failed"><p><span class="check">${signal}</span> ${message}</p>
            <p class="traces">Trace ids ${traceIds.map((id) => html`<code>${id}</code> `)}</p></div>`,
      )}</section>`
    }
    ${conversations(isCompared ? "Conversations that count against the candidate" : "Conversations with a finding", withFindings(report, report.findings), "conversation", maxOpen)}
    ${conversations("Stable's conversations with a finding, and the candidate's that are as common in stable", withFindings(report, report.tolerated), "tolerated", 0)}
    ${
      errorGroups.length > 0 &&
      html`<section><h2>Possible duplicates, by error</h2><p class="quiet">${errorGroupsAdvice}</p>${errorGroups.map(
        (group) =>
          html`<div class="panel"><p>${errorGroupTitle(group)}</p><p><code>${group.noEffectWhen}</code></p></div>`,
      )}</section>`
    }
    ${plots("Conversations with each signal", signalRows(report), report)}
    ${plots("Conversations that used each tool", toolRows(report), report)}
    ${!notes.every(isObstacle) && html`<section><h2>Notes</h2>${notes.filter((note) => !isObstacle(note)).map((note) => html`<p class="warning">${note}</p>`)}</section>`}`;
  return page(report, main, "Times count from a conversation's first turn.", style);
}
