import type { CoverageReport, Plot } from "../api/coverage.ts";
import { plural } from "../base/text.ts";
import { page } from "./html/page.ts";
import type { Format, Terminal } from "./index.ts";
import { render as junit } from "./junit.ts";
import { code, icons, table } from "./markdown.ts";
import { type Html, html } from "./markup.ts";
import { plain, plainJson } from "./plain.ts";
import { colorsFor } from "./pretty.ts";

const maxListed = 50;
const maxBars = 12;

function tally({ covered, conversations, gaps }: CoverageReport): string {
  return `the cases stand for ${Math.floor(covered * 100 + 1e-9)}% of ${plural(conversations, "conversation")} with a side effect; ${plural(gaps.length, "gap")}`;
}

export function renderCoverage(report: CoverageReport, format: Format, { color = false }: Terminal = {}): string {
  const { suite, verdict } = report;
  const gaps = report.gaps.slice(0, maxListed);
  const notes = [...report.notes, ...(report.gaps.length > maxListed ? ["the JSON report has the other gaps"] : [])];
  if (format === "json" || format === "ndjson") return plainJson(report);
  if (format === "html") return coveragePage({ ...report, notes });
  if (format === "markdown") {
    const rows = gaps.map(({ kind, message, conversations }) => [kind, code(message), String(conversations)]);
    const blocks = [
      tally(report),
      ...(rows.length > 0 ? [table(["Gap", "What", "Conversations"], rows)] : []),
      ...notes.map(code),
    ];
    return `## ${icons[verdict]} ${code(suite)} ${verdict}\n\nCoverage: ${blocks.join("\n\n")}\n`;
  }
  const lines = gaps.map(({ kind, message }) => `${colorsFor(color).yellow(kind.padEnd(8))} ${plain(message)}`);
  if (format === "pretty")
    return [...lines, ...notes.map((note) => plain(`note: ${note}`)), "", plain(`${suite}: ${tally(report)}`), ""]
      .join("\n")
      .trimStart();
  const findings = [tally(report), ...gaps.map(({ message }) => message), ...notes].flatMap((message) =>
    verdict === "passed" ? [] : { check: "evidence" as const, verdict, message },
  );
  const timeline = { turns: [], toolCalls: [], wire: [], records: [] };
  const result = {
    name: "coverage",
    verdict,
    durationMs: 0,
    traceIds: [],
    findings,
    tags: [],
    attempts: 1,
    timeline,
    traced: false,
  };
  return junit({
    version: 1,
    run: "coverage",
    suite,
    verdict,
    startedAt: "",
    durationMs: 0,
    cases: [{ ...result, warnings: [tally(report)] }],
  });
}

const style = html`<style>
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(320px, 1fr)); gap: 24px 36px; }
.plots h3 { margin-bottom: 6px; font-size: 14px; }
.value-row { display: grid; grid-template-columns: 112px 1fr 48px 44px; gap: 8px; align-items: center; font-size: 12px; }
.value-row span { overflow: hidden; text-align: right; text-overflow: ellipsis; white-space: nowrap; }
.value-row i { display: block; height: 10px; border-radius: 2px; background: var(--tool); }
.value-row.open i { background: var(--amber); }
.value-row b { font-weight: 500; color: var(--green); }
.missing { display: grid; grid-template-columns: 88px 1fr; padding: 6px 0; }
.missing .traces { grid-column: 2; margin: 0; }
</style>`;

/** One bar for each word, or for each stretch of amounts. It is open if no case has that word, or reaches that amount. */
function barsOf({ customers, cases }: Plot): { label: string; calls: number; hasCase: boolean; isOpen: boolean }[] {
  const values = [...new Set([...customers.map(({ value }) => value), ...cases])];
  const amounts = values.filter((value) => typeof value === "number").sort((a, b) => a - b);
  const size = Math.ceil(amounts.length / maxBars);
  const stretches = amounts.flatMap((_, index) => (index % size ? [] : [amounts.slice(index, index + size)]));
  const highest = Math.max(...cases.map((value) => Number(Number(value).toPrecision(2))), ...cases.map(Number));
  return (amounts.length > 0 ? stretches : values.map((value) => [value])).map((some: (number | string)[]) => {
    const hasCase = cases.some((value) => some.includes(value));
    return {
      label: some.length > 1 ? `${some[0]}–${some.at(-1)}` : String(some[0]),
      calls: customers.reduce((sum, { value, calls }) => sum + (some.includes(value) ? calls : 0), 0),
      hasCase,
      isOpen: amounts.length > 0 ? Number(some.at(-1)) > highest : !hasCase,
    };
  });
}

function plot(one: Plot): Html {
  const bars = barsOf(one);
  const most = Math.max(1, ...bars.map(({ calls }) => calls));
  return html`<div><h3>${one.tool} <code>${one.path}</code></h3>${bars.map(
    ({ label, calls, hasCase, isOpen }) =>
      html`<div class="value-row${isOpen && " open"}"><span title="${label}">${label}</span>
        <div><i style="width:${((calls / most) * 100).toFixed(1)}%"></i></div><span>${calls}</span><b>${hasCase && "● case"}</b></div>`,
  )}</div>`;
}

function coveragePage(report: CoverageReport): string {
  const { suite, verdict, covered, gaps, plots, notes } = report;
  const tone = verdict === "passed" && gaps.length > 0 ? "inconclusive" : verdict;
  const main = html`<header class="${tone}"><h1><span class="verdict">coverage</span> ${suite}</h1>
      <p class="tally">${tally(report).replace(/^t/, "T")}</p>
      <div class="strip"><i class="passed" style="flex:${covered}"></i>${covered < 1 && html`<i style="flex:${1 - covered}"></i>`}</div></header>
    ${notes.map((note) => html`<p class="warning">${note}</p>`)}
    ${
      gaps.length > 0 &&
      html`<section><h2>Gaps, with the most customers first</h2><div class="panel inconclusive">${gaps
        .slice(0, maxListed)
        .map(
          ({ kind, message, traceIds }) =>
            html`<div class="missing"><span class="check">${kind}</span><p>${message}</p>
            <p class="traces">Trace ids ${traceIds.slice(0, 3).map((id) => html`<code>${id}</code> `)}</p></div>`,
        )}</div></section>`
    }
    ${plots.length > 0 && html`<section><h2>Customers' calls against the cases'</h2><div class="panel plots">${plots.slice(0, maxListed).map(plot)}</div></section>`}`;
  return page(report, main, "", style).replace(
    " Open a row for its details.",
    "Amber bars are beyond every case. Customers' amounts are rounded to two digits.",
  );
}
