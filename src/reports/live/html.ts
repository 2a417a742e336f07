import type { LiveReport } from "../../api/live.ts";
import { formatDuration } from "../../base/duration.ts";
import { card } from "../html/cases.ts";
import { page } from "../html/page.ts";
import { type Html, html } from "../markup.ts";
import {
  errorGroupsAdvice,
  errorGroupTitle,
  type RateRow,
  revisionTitle,
  signalRows,
  tally,
  toolRows,
  withFindings,
} from "./summary.ts";

const maxOpen = 5;
const maxCards = 200;

const style = html`<style>
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(290px, 1fr)); gap: 18px 32px; }
.plot h3 { font-size: 14px; }
.plot h3 em { margin-left: 8px; font-size: 12px; font-style: normal; color: var(--red); }
.rate { --hue: var(--tool); display: grid; grid-template-columns: 72px 1fr 96px; gap: 8px; align-items: center; font-size: 12px; }
.rate.stable { --hue: var(--turn); }
.worse .rate.candidate { --hue: var(--red); }
.rate span { overflow: hidden; color: var(--soft); text-overflow: ellipsis; white-space: nowrap; }
.rate div { height: 9px; border-radius: 2px; background: var(--faint); }
.rate i { display: block; height: 100%; border-radius: 2px; background: var(--hue); }
.rate b { font-weight: 500; text-align: right; white-space: nowrap; }
</style>`;

/** All bars of a section share one scale, which ends at the largest share. */
function plots(title: string, rows: RateRow[], { signals: revisions }: LiveReport): Html {
  const top = Math.max(0.01, ...rows.flatMap(({ cells }) => cells.map(({ share }) => share)));
  const plot = ({ label, meaning, isWorse, cells }: RateRow): Html =>
    html`<div class="plot${isWorse && " worse"}"><h3>${label}${isWorse && html`<em>worse than stable</em>`}</h3>
      ${meaning && html`<p class="quiet">${meaning}</p>`}
      ${cells.map(({ share, text }, index) => {
        const { role, revision } = revisions[index] ?? {};
        return html`<div class="rate ${role}"><span title="${revision}">${role ?? revision}</span>
          <div><i style="width:${((share / top) * 100).toFixed(1)}%"></i></div><b>${text}</b></div>`;
      })}</div>`;
  if (rows.length === 0 || revisions.length === 0) return undefined;
  return html`<section><h2>${title}</h2><div class="panel plots">${rows.map(plot)}</div></section>`;
}

export function render(report: LiveReport): string {
  const { suite, verdict, command, startedAt, durationMs, signals, regressions, notes, errorGroups = [] } = report;
  const results = withFindings(report);
  const facts = [
    ["Started", startedAt.replace(/^(.{10})T(.{8}).*Z$/, "$1 $2 UTC")],
    [command === "scan" ? "Scanned in" : "Watched for", formatDuration(durationMs)],
    ...signals.map((revision) => [revisionTitle(revision), `${revision.conversations} judged`]),
  ];
  const cards = results
    .slice(0, maxCards)
    .map((result, index) => card(result, `conversation-${index + 1}`, { open: index < maxOpen, chart: true }));
  const main = html`<header class="${verdict}">
      <h1><span class="verdict">${verdict}</span> ${suite}</h1><p class="tally">${tally(report)}</p>
      <dl class="facts">${facts.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl></header>
    ${
      errorGroups.length > 0 &&
      html`<section><h2>Possible duplicates, by error</h2><p class="quiet">${errorGroupsAdvice}</p>${errorGroups.map(
        (group) =>
          html`<div class="panel"><p>${errorGroupTitle(group)}</p><p><code>${group.noEffectWhen}</code></p></div>`,
      )}</section>`
    }
    ${
      cards.length > 0 &&
      html`<section><h2>Conversations with a finding</h2>${cards}
        ${results.length > maxCards && html`<p class="quiet">${results.length - maxCards} more are in the JSON report</p>`}</section>`
    }
    ${
      regressions.length > 0 &&
      html`<section><h2>Worse than stable</h2>${regressions.map(
        ({ signal, message, traceIds }) =>
          html`<div class="panel failed"><p><span class="check">${signal}</span> ${message}</p>
            <p class="traces">Trace ids ${traceIds.map((id) => html`<code>${id}</code> `)}</p></div>`,
      )}</section>`
    }
    ${plots("Conversations with each signal", signalRows(report), report)}
    ${plots("Conversations that used each tool", toolRows(report), report)}
    ${notes.length > 0 && html`<section><h2>Notes</h2>${notes.map((note) => html`<p class="warning">${note}</p>`)}</section>`}`;
  return page(report, main, "Times count from a conversation's first turn.", style);
}
