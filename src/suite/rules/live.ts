import type { Suite } from "../../api/suite/suite.ts";
import { own } from "../../base/json.ts";
import { error, type Problem, warning } from "../problem.ts";
import { ledgerSettings } from "./connections.ts";
import { type Context, entriesOf } from "./outline.ts";
import { StaticScope, templatesIn } from "./usage.ts";

/** To a case, a tool whose ledger is only a live one has none. */
export function forCases(suite: Suite): Suite {
  const tools = entriesOf(suite.tools).map(([name, { ledger = "", ...rest }]) => {
    const isLiveOnly = own(suite.live?.ledgers, ledger) && !own(suite.ledgers, ledger);
    return [name, isLiveOnly ? rest : suite.tools[name]];
  });
  return { ...suite, tools: Object.fromEntries(tools) };
}

/** Only a watch reads them, so only there must the environment have what they need. */
export function liveLedgers({ suite, inputs, sending }: Omit<Context, "cases">, isWatch: boolean): Problem[] {
  const scope = StaticScope.of(suite, inputs).with(["since", "sinceUnix"]);
  return entriesOf(suite.live?.ledgers).flatMap(([name, ledger]) => {
    const path = ["live", "ledgers", name];
    const auth = "auth" in ledger ? own(suite.auth, ledger.auth ?? "") : undefined;
    const templates = [
      ...templatesIn(ledger, path),
      ...templatesIn([auth, suite.tls], path).map((one) => ({ ...one, path })),
    ];
    const { used, missing } = scope.needs(templates);
    const writers = entriesOf(suite.tools).filter(([, tool]) => tool.sideEffect && tool.ledger === name);
    const mistakes = [
      writers.length === 0 && `no tool with sideEffect: true has ledger: ${name}, so it could show nothing`,
      ...writers.map(([tool, { subject }]) => !subject && `${tool} needs a subject, to tie its calls to these records`),
      ("record" in ledger || "watch" in ledger) &&
        "only new records in a list are counted, so it takes no record or watch",
      used.has("run") && "${run} has no value in a watch",
    ];
    const hasSince = used.has("since") || used.has("sinceUnix") || ledger.type === "command";
    return [
      ...ledgerSettings(ledger, path),
      ...templates.flatMap(({ path, problem }) => (problem ? error(path, problem) : [])),
      ...mistakes.flatMap((mistake) => (mistake ? error(path, mistake, [["tools"]]) : [])),
      ...(hasSince ? [] : [warning(path, "it uses neither ${since} nor ${sinceUnix}, so it soon outgrows its limits")]),
      ...missing.flatMap(({ name, path }) => {
        if (!name.startsWith("env."))
          return error(path, `unknown variable \${${name}}; a live ledger has since, sinceUnix, vars and env.NAME`);
        return sending ? [] : (isWatch ? error : warning)(path, `\${${name}} is not set, and a watch needs it`);
      }),
    ];
  });
}
