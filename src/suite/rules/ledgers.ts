import type { LedgerConfig } from "../../api/suite/ledger.ts";
import { own } from "../../base/json.ts";
import { isSingular } from "../../base/json-path.ts";
import { error, type Path, type Problem, warning } from "../problem.ts";
import { type Context, entriesOf, isEmpty, ledgersExpectedToGrow } from "./outline.ts";
import type { Usage } from "./usage.ts";

export function ledgers({ suite, cases }: Context, usages: readonly Usage[]): Problem[] {
  const grown = ledgersExpectedToGrow(cases);
  const read = new Set(usages.flatMap((usage) => [...usage.ledgers.keys()]));
  const neverRead = entriesOf(suite.tools)
    .filter(([, { sideEffect, ledger = "" }]) => sideEffect && own(suite.ledgers, ledger) && !read.has(ledger))
    .map(([name, { ledger = "" }]) => {
      const message = `${ledger} would never be read: no conversation has all the variables that its query needs`;
      const report = suite.traces.source === "none" ? error : warning;
      return report(["tools", name, "ledger"], message, [["cases"], ["fixtures"], ["vars"], ["pools"]]);
    });
  return [
    ...neverRead,
    ...entriesOf(suite.ledgers).flatMap(([name, ledger]) => {
      const path = ["ledgers", name];
      const isIdle = read.has(name) && !grown.has(name);
      const idle = "no case expects it to grow or change, so a wrong query, which finds nothing, could never fail";
      return [...settings(ledger, path), ...(isIdle ? [warning(path, idle, [["cases"]])] : [])];
    }),
  ];
}

function settings(ledger: LedgerConfig, path: Path): Problem[] {
  const problems: Problem[] = [];
  const add = (report: typeof error, key: string, message: string): void =>
    void problems.push(report([...path, key], message, [path]));
  if (ledger.settle === 0)
    add(warning, "settle", "with no time to settle, a duplicate that lands after the reply is missed");
  if (ledger.type === "http") {
    if (ledger.nextParam !== undefined && ledger.next === undefined)
      add(error, "nextParam", "needs next, the place of the cursor in an answer");
    if (ledger.record !== undefined && ledger.next !== undefined)
      add(error, "next", "one record has no pages; use records for a list");
    if (ledger.record !== undefined && !isSingular(ledger.record))
      add(error, "record", "can select several values, and only one would be read; use records");
  }
  if (ledger.type === "stripe") {
    if (/\/search\/?$/.test(ledger.resource))
      add(
        error,
        "resource",
        "Stripe's search lags by up to a minute, so it would miss a duplicate; list the resource instead",
      );
    if (/[?#]/.test(ledger.resource)) add(error, "resource", "is a path such as refunds; filters go in params");
    if (isEmpty(ledger.params) && !ledger.resource.includes("${"))
      add(warning, "resource", "with no params, every record in the account is read, other runs' too");
  }
  if (ledger.type === "postgres") problems.push(...quotedVariables(ledger.query, [...path, "query"]));
  return problems;
}

/** A variable becomes a bound parameter, and inside a longer quoted text `$1` is only two characters. */
export function quotedVariables(query: string, path: Path): Problem[] {
  const parts = query.match(/--[^\n]*|\/\*[\s\S]*?\*\/|'(?:[^']|'')*'|"[^"]*"/g) ?? [];
  return parts
    .filter((part) => /(?<!\$)\$\{/.test(part) && !/^'\$\{[^}]*\}'$/.test(part))
    .slice(0, 1)
    .map(() =>
      error(
        path,
        "a variable is a bound parameter, so it cannot be part of a quoted text, a name or a comment; join text with ||, as in 'a-' || ${name}",
      ),
    );
}
