import type { LedgerConfig } from "../../api/suite/ledger.ts";
import { isObject, own } from "../../base/json.ts";
import { isSingular } from "../../base/json-path.ts";
import { error, type Path, type Problem, warning } from "../problem.ts";
import { type Context, connectionsOf, entriesOf, isEmpty, ledgersExpectedToGrow } from "./outline.ts";
import { StaticScope, templatesIn, type VariableUsage } from "./usage.ts";

export function agent({ suite, cases, inputs }: Context): Problem[] {
  const said = cases.flatMap(({ turns }) => turns.filter(({ turn }) => turn.say !== undefined));
  const config = suite.agent;
  if (!config)
    return said
      .slice(0, 1)
      .map(({ path }) =>
        error([...path, "say"], "there is no agent to say it to; add `agent`, with its url", [["agent"]]),
      );
  const { protocol, body, url, headers } = config;
  const problems: Problem[] = [];
  if (protocol !== "http" && body !== undefined && !isObject(body)) {
    problems.push(error(["agent", "body"], `expected a mapping, to be merged into the ${protocol} request`));
  }
  if (protocol === "http" && body !== undefined) {
    const templates = templatesIn({ url, headers, body }, []);
    const base = StaticScope.of(suite, inputs);
    const isUnheard = cases.some(({ testCase, turns }) =>
      turns.some(
        ({ turn }) =>
          turn.say !== undefined &&
          !base.withVars(testCase.vars).withVars(turn.vars).needs(templates).used.has("message"),
      ),
    );
    const message = "never uses ${message}, so what a case says would not reach the agent";
    if (isUnheard) problems.push(error(["agent", "body"], message, [["agent", "protocol"], ["vars"]]));
  }
  return problems;
}

/** URLs that no variable can put right, and the SQL that goes to them. */
export function addresses(context: Context): Problem[] {
  const { auth, dependencies } = context.suite;
  const check = (url: string | undefined, path: Path, isDatabase = false): Problem[] => {
    if (url === undefined) return [];
    const [variable, name = ""] = /^\$\{env\.(\w+)\}/.exec(url) ?? [];
    const given = Object.hasOwn(context.inputs.vars, `env.${name}`) ? undefined : own(context.inputs.env, name);
    const start = variable && given !== undefined ? given + url.slice(variable.length) : url;
    if (/^\w*\$\{/.test(start) || (isDatabase ? /^postgres(ql)?:\/\// : /^\s*https?:\/\//i).test(start)) return [];
    // The value itself may be a secret.
    const cause = variable ? `, and ${variable} ${given === "" ? "is empty" : "does not"}` : "";
    return [error(path, `must start with ${isDatabase ? "postgres://" : "http:// or https://"}${cause}`)];
  };
  return [
    ...entriesOf(auth).flatMap(([name, { oauth2 }]) => check(oauth2.tokenUrl, ["auth", name, "oauth2", "tokenUrl"])),
    ...entriesOf(dependencies).flatMap(([name, { upstream }]) => check(upstream, ["dependencies", name, "upstream"])),
    ...connectionsOf(context).flatMap(({ config: { url, query } = {}, path }) => [
      ...check(url, [...path, "url"], query !== undefined),
      ...quotedVariables(query ?? "", [...path, "query"]),
    ]),
  ];
}

export function ledgers({ suite, cases }: Context, usages: readonly VariableUsage[]): Problem[] {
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
      return [...ledgerSettings(ledger, path), ...(isIdle ? [warning(path, idle, [["cases"]])] : [])];
    }),
  ];
}

export function ledgerSettings(ledger: LedgerConfig, path: Path): Problem[] {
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
  return problems;
}

/** A variable becomes a bound parameter, and inside a longer quoted text `$1` is only two characters. */
function quotedVariables(query: string, path: Path): Problem[] {
  const parts = query.match(/--[^\n]*|\/\*[\s\S]*?\*\/|'(?:[^']|'')*'|"[^"]*"/g) ?? [];
  if (!parts.some((part) => /(?<!\$)\$\{/.test(part) && !/^'\$\{[^}]*\}'$/.test(part))) return [];
  const why = "a variable is a bound parameter, so it cannot be part of a quoted text, a name or a comment";
  return [error(path, `${why}; join text with ||, as in 'a-' || \${name}`)];
}
