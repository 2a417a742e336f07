import { html } from "../markup.ts";

export const chartStyle = html`<style>
.grid, .grid i, .grid b { position: absolute; font-style: normal; white-space: nowrap; }
.grid i { top: 0; bottom: 0; }
.grid b { font-size: 11px; font-weight: 400; color: var(--soft); }
.tick { border-left: 1px solid var(--faint); }
.tick b { top: -19px; translate: -50%; }

.timeline { --labels: 310px; position: relative; margin-top: 14px; padding: 26px 10px 24px 0; border-top: 1px solid var(--rule); }
.timeline .grid { inset: 26px 10px 20px var(--labels); }
.after { right: 0; border-left: 1px dashed var(--turn); background: color-mix(in srgb, var(--turn) 9%, transparent); }
.after b { top: 3px; left: 7px; }
.flag { border-left: 1px solid color-mix(in srgb, var(--tone) 45%, transparent); }
.flag b {
  bottom: -20px; min-width: 20px; padding: 0 5px; border-radius: 5px; translate: -50%; background: var(--tone);
  color: var(--panel); font-size: 12px; font-weight: 700; line-height: 20px; text-align: center; word-spacing: 3px;
}
.row { --hue: var(--turn); position: relative; }
.row.tool { --hue: var(--tool); }
.row.wire { --hue: var(--wire); }
.row.ledger { --hue: var(--ledger); }
.row > summary { display: grid; grid-template-columns: var(--labels) minmax(0, 1fr); align-items: center; border-radius: 4px; list-style: none; }
.row > summary:hover, .row[open] > summary { background: color-mix(in srgb, var(--turn) 10%, transparent); }
.label { display: flex; align-items: baseline; min-width: 0; padding: 0 14px 0 2px; }
.kind { flex: none; width: 58px; font-size: 10px; font-weight: 700; letter-spacing: .06em; text-transform: uppercase; color: var(--hue); }
:is(.turn, .reply) .kind { color: var(--soft); }
.name { min-width: 0; font: 13px/1.4 var(--mono); }
.number { flex: none; margin-left: 6px; padding: 0 6px; border-radius: 5px; background: var(--tone); color: var(--panel); font-size: 12px; }
:is(.turn, .reply) .name { font: inherit; font-size: 13px; font-weight: 600; }
.track { position: relative; min-height: 36px; padding: 3px 0 14px; }
.note {
  display: block; overflow: hidden; padding: 0 var(--after, 0) 0 var(--before, 0);
  font-size: 12.5px; color: var(--soft); text-overflow: ellipsis; white-space: nowrap;
  text-shadow: 0 0 2px var(--panel), 1px 0 1px var(--panel), -1px 0 1px var(--panel);
}
.note.from-end { text-align: right; }
:is(.turn, .reply, .ledger) .note { color: var(--ink); }
.note em {
  padding: 1px 6px; border-radius: 4px; background: color-mix(in srgb, var(--amber) 14%, var(--panel));
  color: var(--amber); font-size: 11.5px; font-style: normal; font-weight: 700; text-shadow: none;
}
.bar, .point { position: absolute; background: var(--hue); }
.bar { bottom: 4px; width: max(var(--width), 3px); height: 9px; border-radius: 2px; }
.turn .bar { bottom: 6px; height: 5px; }
.point { bottom: 3px; width: 10px; height: 10px; border-radius: 50%; translate: -50%; }
@media (min-width: 761px) {
  .instant .track { min-height: 0; padding: 5px 0; }
  .instant .point { bottom: calc(50% - 5px); }
  .instant .note { padding: 0 calc(var(--after, 0%) + 13px) 0 calc(var(--before, 0%) + 13px); }
}
.ledger .point { border-radius: 2px; rotate: 45deg; }
.bad .note { color: var(--red); font-weight: 500; }
.bad :is(.bar, .point) { background: repeating-linear-gradient(135deg, var(--red) 0 5px, color-mix(in srgb, var(--red) 60%, var(--panel)) 5px 8px); }
.values {
  display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: 4px 16px; margin: 4px 0 8px;
  padding: 10px 12px; border-radius: 6px; background: var(--faint); font-size: 12px;
}
.values dt { color: var(--soft); }
.values dd { font-family: var(--mono); white-space: pre-wrap; }
.gap { position: relative; padding: 8px; background: var(--faint); font-size: 13px; color: var(--soft); text-align: center; }

.scroll { overflow-x: auto; margin-top: 8px; }
.matrix { font: 12px var(--mono); white-space: nowrap; }
.matrix th { padding-right: 10px; font-weight: 400; text-align: right; }
.matrix thead th { padding: 0 0 6px; text-align: center; vertical-align: bottom; }
.matrix thead span { display: inline-block; rotate: 180deg; writing-mode: vertical-rl; }
.matrix thead td { padding: 0 10px 6px 0; font-size: 11px; color: var(--soft); text-align: right; vertical-align: bottom; }
.matrix tbody td {
  min-width: 36px; height: 30px; padding: 0 4px; border: 1px solid var(--rule); text-align: center;
  background: color-mix(in srgb, var(--tone, transparent) var(--heat, 0%), transparent);
}
.matrix .failed { font-weight: 700; }
.histogram { position: relative; height: 250px; margin: 8px 0; }
.histogram .grid { inset: 0 12px 22px 4px; border-bottom: 1px solid var(--rule); }
.histogram .tick b { top: auto; bottom: -21px; }
.histogram .column { top: auto; min-height: 2px; border-right: 1px solid var(--panel); border-radius: 2px 2px 0 0; background: var(--tool); }
.line { border-left: 1.5px solid var(--hue); --hue: var(--ink); }
.line b { z-index: 1; left: 5px; background: var(--panel); font-size: 12px; font-weight: 600; color: var(--hue); }
.line.from-end b { right: 7px; left: auto; }
.grid .limit { top: 20px; border-left-style: dashed; --hue: var(--red); }
.grid .before { top: 40px; border-left-style: dotted; --hue: var(--soft); }
@media (max-width: 760px) {
  .timeline { --labels: 4px; }
  .row > summary { display: block; padding: 5px 0 0 var(--labels); }
  .label { gap: 8px; padding: 0; }
  .kind { width: auto; }
  .track { display: block; min-height: 0; padding: 0 0 16px; }
  .note, .note.from-end { padding: 0; text-align: left; white-space: normal; }
  .after b { display: none; }
  .values { grid-template-columns: minmax(0, 1fr); }
}
@media print {
  details:not(.row)::details-content { display: block; content-visibility: visible; }
  .teaser, .skip, footer span { visibility: hidden; }
  .row, .panel { break-inside: avoid; }
  .note { white-space: normal; }
  .scroll { overflow: visible; }
  .matrix { font-size: 9px; white-space: normal; }
  .matrix tbody td { min-width: 0; }
}
</style>`;
