import { html } from "../markup.ts";

export const pageStyle = html`<style>
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --panel: #fff; --ink: #171b22; --soft: #59616e; --rule: #e1e4ea; --faint: #f0f2f5;
  --red: #c9252d; --green: #16793f; --amber: #915c00;
  --turn: #7c8698; --tool: #2563d9; --wire: #0b7c8a; --ledger: #7c3fd1;
  --mono: ui-monospace, "SF Mono", "JetBrains Mono", Menlo, Consolas, monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0e1116; --panel: #171b22; --ink: #e8ebf0; --soft: #9ba4b2; --rule: #2b313c; --faint: #1f242d;
    --red: #ff7b7b; --green: #4cc782; --amber: #e8b04a;
    --turn: #7c8698; --tool: #6ea4ff; --wire: #43c2d1; --ledger: #bd95ff;
  }
}
.passed { --tone: var(--green); }
.failed { --tone: var(--red); }
.inconclusive { --tone: var(--amber); }
.stopped, .not-judged { --tone: var(--soft); }
* { box-sizing: border-box; margin: 0; print-color-adjust: exact; }
body {
  background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.5 Inter, system-ui, -apple-system, "Segoe UI", sans-serif; font-variant-numeric: tabular-nums;
}
main, footer { max-width: 1120px; margin: 0 auto; padding: 28px 24px 0; }
footer { padding-bottom: 32px; font-size: 13px; color: var(--soft); }
code { font: 12px var(--mono); }
summary { cursor: pointer; }
:focus-visible { outline: 2px solid var(--tool); outline-offset: -2px; }
h1 { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 12px; font-size: 26px; letter-spacing: -.02em; }
h2 { margin: 26px 0 10px; font-size: 12px; letter-spacing: .07em; text-transform: uppercase; color: var(--soft); }
h3 { font-size: 15px; font-weight: 600; }
.verdict {
  padding: 4px 11px; border-radius: 6px; background: var(--tone); color: var(--panel);
  font-size: 14px; letter-spacing: .05em; text-transform: uppercase;
}
.skip:not(:focus) { position: absolute; clip-path: inset(50%); }
.tally { margin-top: 4px; font-size: 16px; }
.strip { display: flex; gap: 2px; height: 8px; margin: 12px 0; }
.strip > * { flex: 1; min-width: 1px; border-radius: 2px; background: var(--tone); }
.strip > i { min-width: 4px; }
.strip > .passed { opacity: .55; }
.facts { display: flex; flex-wrap: wrap; gap: 2px 22px; font-size: 13px; }
.facts div { display: flex; gap: 6px; }
.facts dt { flex: none; color: var(--soft); }
.quiet { font-size: 13px; color: var(--soft); }
.warning { margin: 8px 0; padding: 6px 12px; border-left: 3px solid var(--amber); background: var(--faint); font-size: 14px; }

.panel, .list, section > .case { margin-bottom: 14px; border: 1px solid var(--rule); border-radius: 10px; background: var(--panel); }
.panel { min-width: 0; padding: 14px 18px; }
.list .case + .case { border-top: 1px solid var(--rule); }
.list .case > summary { padding-block: 8px; }
.list h3 { font-size: 14px; font-weight: 500; }
.case > summary { display: flex; align-items: center; gap: 10px; padding: 13px 18px; list-style: none; }
summary::-webkit-details-marker { display: none; }
.case > summary::after {
  content: ""; flex: none; width: 7px; height: 7px; margin-left: 4px; rotate: -45deg;
  border: solid var(--soft); border-width: 0 1.5px 1.5px 0;
}
.case[open] > summary::after { rotate: 45deg; }
.mark {
  flex: none; width: 20px; height: 20px; border-radius: 50%; font-size: 12px; font-weight: 700; line-height: 20px;
  text-align: center; color: var(--tone); background: color-mix(in srgb, var(--tone) 15%, transparent);
}
.teaser { flex: 1; overflow: hidden; font-size: 13px; color: var(--soft); text-overflow: ellipsis; white-space: nowrap; }
.case[open] .teaser { visibility: hidden; }
.took { flex: none; font-size: 13px; color: var(--soft); }
.body { padding: 0 18px 14px; }
.findings { display: grid; gap: 7px; padding: 0; list-style: none; }
.findings li { display: flex; gap: 10px; }
.findings b {
  flex: none; min-width: 20px; height: 20px; margin-top: 1px; border-radius: 5px; background: var(--tone);
  color: var(--panel); font-size: 12px; line-height: 20px; text-align: center;
}
.check { margin-right: 4px; font-weight: 600; color: var(--tone); }
.boundary { margin: 8px 0 0 30px; font-size: 13px; color: var(--soft); }
.boundary b { font-weight: 500; color: var(--ink); }
.traces { margin-top: 10px; font-size: 12px; color: var(--soft); }
.traces code { margin-left: 6px; user-select: all; }

table { border-collapse: collapse; }
.thresholds { width: 100%; }
.thresholds :is(th, td) { padding: 8px 0 8px 20px; border-bottom: 1px solid var(--rule); text-align: right; vertical-align: top; }
.thresholds :is(td, thead th) { white-space: nowrap; color: var(--soft); }
.thresholds thead th { padding-top: 0; font-size: 12px; font-weight: 500; }
.thresholds th:first-child { width: 60%; padding-left: 0; font-weight: 500; text-align: left; overflow-wrap: break-word; }
.thresholds th div { display: flex; gap: 10px; }
.thresholds small { display: block; font-size: 13px; font-weight: 400; color: var(--soft); overflow-wrap: anywhere; }
.thresholds .value { font-weight: 600; color: var(--tone); }
.figures { display: flex; flex-wrap: wrap; gap: 10px 30px; margin-top: 14px; }
.figures dt { font-size: 12px; color: var(--soft); }
.figures dd { font-weight: 600; }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 0 14px; }
@media (max-width: 760px) {
  main, footer { padding-inline: 12px; }
  h1 { font-size: 21px; }
  .panel, .body, .case > summary { padding-inline: 12px; }
  .pair { grid-template-columns: 1fr; }
  .thresholds { font-size: 13px; }
  .thresholds :is(th, td) { padding-left: 10px; }
}
</style>`;
