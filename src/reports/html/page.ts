import type { CaseResult, Report } from "../../api/report.ts";
import { formatDuration } from "../../base/duration.ts";
import { type Html, html, sourceOf } from "../markup.ts";
import { groupCases, mostTelling, tally, titleOf } from "../summary.ts";
import { caseIds, caseSections } from "./cases.ts";
import { chartStyle } from "./chart-style.ts";
import { gateSection } from "./gate.ts";
import { pageStyle } from "./page-style.ts";

const maxTiles = 120;

/** A tile for each case, or for a large run one band for each verdict. */
function strip(report: Report, ids: Map<CaseResult, string>): Html {
  const { problems, passed, stopped } = groupCases(report.cases);
  if (report.cases.length > maxTiles) {
    const failed = problems.filter(({ verdict }) => verdict === "failed").length;
    const sizes = { failed, inconclusive: problems.length - failed, passed: passed.length, stopped: stopped.length };
    return Object.entries(sizes).map(([kind, size]) => size > 0 && html`<i class="${kind}" style="flex:${size}"></i>`);
  }
  return [
    [...problems, ...passed].map(
      (one) =>
        html`<a class="${one.verdict}" tabindex="-1" href="#${ids.get(one)}" title="${titleOf(one)}: ${one.verdict}"></a>`,
    ),
    stopped.map((one) => html`<i class="stopped" title="${titleOf(one)}: stopped"></i>`),
  ];
}

function header(report: Report, ids: Map<CaseResult, string>): Html {
  const { suite, verdict, durationMs, startedAt, target, revision, run, seed, gate } = report;
  const started = startedAt.replace(/^(.{10})T(.{8}).*Z$/, "$1 $2 UTC") || undefined;
  const facts = { Started: started, Target: target, Revision: revision, Run: run, Seed: seed, Mode: gate?.plan.mode };
  return html`<header class="${verdict}">
    <h1><span class="verdict">${verdict}</span> ${suite}</h1>
    <p class="tally">${tally(report)} in ${formatDuration(durationMs)}</p>
    <nav class="strip" aria-label="Cases">${strip(report, ids)}</nav>
    <dl class="facts">${Object.entries(facts).map(
      ([name, value]) => value !== undefined && html`<div><dt>${name}</dt><dd>${value}</dd></div>`,
    )}</dl></header>`;
}

export function reportBody(report: Report): Html {
  const ids = caseIds(report);
  const { problems, passed } = groupCases(report.cases);
  const first = problems[0] ?? passed[0];
  // The gate's tables come before the cases, and one of them takes the focus.
  const skip = report.gate && first && html`<a class="skip" href="#${ids.get(first)}">Skip to the cases</a>`;
  return [skip, header(report, ids), gateSection(report), caseSections(report, ids)];
}

/** The case that best explains why the run did not pass. */
export function firstProblem(report: Report): Html {
  const one = { ...report, cases: mostTelling(groupCases(report.cases).problems, 1).shown };
  return caseSections(one, caseIds(one));
}

/** The page has no script, and its policy lets it load nothing. */
export function page(
  { suite, verdict }: Pick<Report, "suite" | "verdict">,
  main: Html,
  footer: string,
  style?: Html,
): string {
  return sourceOf(html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${suite}: ${verdict} · Smokegate</title>
    ${pageStyle}${chartStyle}${style}</head>
    <body><main>${main}</main>
    <footer>Smokegate · ${footer} <span>Open a row for its details.</span></footer></body></html>
  `);
}

export function render(report: Report): string {
  return page(report, reportBody(report), "Times count from a case's first turn.");
}
