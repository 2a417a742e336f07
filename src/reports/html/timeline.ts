import type { Finding } from "../../api/finding.ts";
import type { CaseResult } from "../../api/report.ts";
import { isObject, stringifyJson } from "../../base/json.ts";
import { clip } from "../../base/text.ts";
import { type Html, html } from "../markup.ts";
import { findingsAt, keptOf, seconds } from "../timeline.ts";
import { type Axis, axisOver, gridLines } from "./axis.ts";
import { type Row, rowsOf } from "./rows.ts";

const maxRows = 120;
const maxValueLength = 4000;
const kindWords = { turn: "turn", reply: "agent", tool: "tool", wire: "wire", ledger: "ledger" } as const;

function detailsOf({ details, startMs, endMs }: Row): Html {
  const when = endMs === undefined ? seconds(startMs) : `${seconds(startMs)} to ${seconds(endMs)}`;
  const entries = Object.entries({ When: when, ...details }).filter(([, value]) => value !== undefined);
  return html`<dl class="values">${entries.map(([name, value]) => {
    const text = typeof value === "string" ? value : stringifyJson(value, isObject(value) ? 2 : undefined);
    return html`<dt>${name}</dt><dd>${clip(text, maxValueLength)}</dd>`;
  })}</dl>`;
}

function numbersOn({ kind, startMs }: Row, findings: readonly Finding[]): number[] {
  return kind === "turn" || kind === "reply" ? [] : findingsAt(findings, startMs);
}

function rowOf(row: Row, { at }: Axis, findings: readonly Finding[]): Html {
  const { kind, label, note, tag, bad, startMs, endMs } = row;
  const [start, end] = [at(startMs), at(Math.max(startMs, endMs ?? startMs))];
  const width = (end - start).toFixed(2);
  // A note that starts far to the right would have no room, so it ends there instead.
  const fromEnd = start > 55;
  const indent = fromEnd ? `--after:${(100 - end).toFixed(2)}%` : `--before:${start}%`;
  return html`<details class="row ${kind}${bad && " bad"}${endMs === undefined && " instant"}"><summary>
    <span class="label"><span class="kind">${kindWords[kind]}</span><span class="name">${label}</span>${numbersOn(
      row,
      findings,
    ).map(
      (number) => html`<b class="number ${findings[number - 1]?.verdict}" title="Finding ${number}">${number}</b>`,
    )}</span>
    <span class="track">
      <span class="note${fromEnd && " from-end"}" style="${indent}">${tag && html`<em>${tag}</em> `}${note}</span>
      <span class="${endMs === undefined ? "point" : "bar"}" style="left:${start}%;--width:${width}%"></span>
    </span></summary>${detailsOf(row)}</details>`;
}

/** Turns, tool calls, wire requests and ledger records against one time axis. */
export function timelineChart({ timeline, findings }: CaseResult): Html {
  const rows = rowsOf(timeline);
  if (rows.length === 0) return undefined;
  const axis = axisOver(rows.flatMap(({ startMs, endMs = startMs }) => [startMs, endMs]));
  const kept = keptOf(rows, maxRows, (row, fromEdge) => (numbersOn(row, findings).length > 0 ? -1 : fromEdge));
  const drawn = kept.map((index, place): Html => {
    const skipped = index - (kept[place - 1] ?? -1) - 1;
    return [
      skipped > 0 && html`<p class="gap">${skipped} more are in the JSON report</p>`,
      rowOf(rows[index] as Row, axis, findings),
    ];
  });
  const replyAt = axis.at(timeline.turns.at(-1)?.endMs ?? axis.to);
  const flags = new Map<number, { verdict: string; numbers: number[] }>();
  for (const [index, { atMs, verdict }] of findings.entries()) {
    if (atMs === undefined || atMs < axis.from || atMs > axis.to) continue;
    const near = [...flags.keys()].find((place) => Math.abs(place - axis.at(atMs)) < 2) ?? axis.at(atMs);
    const flag = flags.get(near) ?? { verdict, numbers: [] };
    flag.numbers.push(index + 1);
    flags.set(near, flag);
  }
  return html`<div class="timeline">
    <div class="grid" aria-hidden="true">
      ${replyAt < 90 && html`<i class="after" style="left:${replyAt}%"><b>${replyAt < 80 && "after the reply"}</b></i>`}
      ${gridLines(axis)}
      ${[...flags].map(([place, { verdict, numbers }]) => html`<i class="flag ${verdict}" style="left:${place}%"><b>${numbers.join(" ")}</b></i>`)}
    </div>
    ${drawn}
  </div>`;
}
