import type { ToolChoice } from "../../api/gate-report.ts";
import type { Report } from "../../api/report.ts";
import { formatDuration } from "../../base/duration.ts";
import { plural } from "../../base/text.ts";
import { otherFigures, shardNote, type ThresholdRow, thresholdRows } from "../gate-figures.ts";
import { type Html, html } from "../markup.ts";
import { marks } from "../summary.ts";
import { axisOver, gridLines, roundStep } from "./axis.ts";

const maxTools = 30;

function thresholdTable(rows: ThresholdRow[], compared: boolean): Html {
  const line = ({ judgement: { verdict, message }, label, value, limit, baseline }: ThresholdRow): Html => html`
    <tr class="${verdict}"><th scope="row"><div>
      <span class="mark" role="img" aria-label="${verdict}">${verdict === "not-judged" ? "–" : marks[verdict]}</span>
      <span>${label}${verdict !== "passed" && html`<small>${message}</small>`}</span></div></th>
      <td class="value">${value}</td><td>${limit}</td>${compared && html`<td>${baseline ?? "–"}</td>`}</tr>`;
  return html`<table class="thresholds">
    <thead><tr><th>Threshold</th><th>This run</th><th>Limit</th>${compared && html`<th>Baseline</th>`}</tr></thead>
    <tbody>${rows.map(line)}</tbody></table>`;
}

function confusionMatrix(choices: ToolChoice[]): Html {
  if (choices.length === 0) return html`<p class="quiet">No tool calls were scored.</p>`;
  const wrongFirst = choices.toSorted((a, b) => Number(a.expected === a.called) - Number(b.expected === b.called));
  const all = [...new Set(wrongFirst.flatMap(({ expected, called }) => [expected, called]))].filter((n) => n !== null);
  const names = [...all.slice(0, maxTools).sort(), null];
  const counts = new Map(choices.map(({ expected, called, count }) => [JSON.stringify([expected, called]), count]));
  const most = choices.reduce((highest, { count }) => Math.max(highest, count), 1);
  const cell = (expected: string | null, called: string | null): Html => {
    const count = counts.get(JSON.stringify([expected, called]));
    if (!count) return html`<td></td>`;
    const heat = Math.round(14 + 30 * Math.sqrt(count / most));
    return html`<td class="${expected === called ? "passed" : "failed"}" style="--heat:${heat}%">${count}</td>`;
  };
  const name = (tool: string | null): Html => (tool === null ? html`<i>none</i>` : tool);
  return html`<div class="scroll" tabindex="0"><table class="matrix">
    <thead><tr><td>expected ↓ called →</td>${names.map((one) => html`<th scope="col"><span>${name(one)}</span></th>`)}</tr></thead>
    <tbody>${names.map((one) => html`<tr><th scope="row">${name(one)}</th>${names.map((called) => cell(one, called))}</tr>`)}</tbody>
    </table></div>${all.length > maxTools && html`<p class="quiet">${all.length - maxTools} more tools are in the JSON report.</p>`}`;
}

function latencyChart({ cases, gate, metrics }: Report): Html {
  const times = cases.flatMap(({ score }) => score?.latenciesMs ?? []).sort((a, b) => a - b);
  const slowest = times.at(-1);
  if (slowest === undefined) return html`<p class="quiet">No turns were timed.</p>`;
  const limit = gate?.judgements.find(({ name }) => name === "p95Latency")?.limit ?? 0;
  // A limit far beyond every turn would squeeze them all into one column.
  const reach = limit <= slowest * 3 ? Math.max(limit, slowest) : slowest;
  const width = roundStep(reach, 40);
  const axis = axisOver([reach + width]);
  const bins = new Map<number, number>();
  for (const ms of times) bins.set(ms - (ms % width), (bins.get(ms - (ms % width)) ?? 0) + 1);
  const tallest = Math.max(...bins.values());
  const line = (kind: string, label: string, ms: number | null | undefined): Html =>
    typeof ms === "number" &&
    ms <= axis.to &&
    html`<i class="line ${kind}${axis.at(ms) > 60 && " from-end"}" style="left:${axis.at(ms)}%"><b>${label} ${formatDuration(ms)}</b></i>`;
  const median = formatDuration(times[Math.ceil(times.length / 2) - 1] ?? 0);
  return html`<div class="histogram"><div class="grid">${gridLines({ ...axis, step: roundStep(axis.to, 6) })}
      ${[...bins].map(([from, count]) => {
        const place = `left:${axis.at(from)}%;width:${axis.at(width)}%;height:${((count / tallest) * 62).toFixed(1)}%`;
        return html`<i class="column" style="${place}" title="${plural(count, "turn")} from ${formatDuration(from)}"></i>`;
      })}
      ${line("p95", "p95", metrics?.p95Latency)}${limit > 0 && line("limit", "limit", limit)}
      ${line("before", "baseline p95", gate?.baseline?.metrics.p95Latency)}
    </div></div>
    <p class="quiet">${plural(times.length, "turn")}: median ${median}, slowest ${formatDuration(slowest)}</p>`;
}

export function gateSection(report: Report): Html {
  const { gate, metrics } = report;
  if (!gate || !metrics) return undefined;
  const notes = [...gate.problems, shardNote(report)];
  return html`<section><h2>The gate</h2>
    ${notes.map((note) => note && html`<p class="warning">${note}</p>`)}
    <div class="panel">${thresholdTable(thresholdRows(report), gate.baseline !== undefined)}
      <dl class="figures">${otherFigures(metrics).map(({ label, value }) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
    </div>
    <div class="pair">
      <div class="panel"><h3>Tool choice</h3>${confusionMatrix(metrics.confusionMatrix)}</div>
      <div class="panel"><h3>Turn latency</h3>${latencyChart(report)}</div>
    </div></section>`;
}
