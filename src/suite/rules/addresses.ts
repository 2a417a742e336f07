import { own } from "../../base/json.ts";
import { error, type Path, type Problem } from "../problem.ts";
import { quotedVariables } from "./ledgers.ts";
import { type Context, entriesOf } from "./outline.ts";

interface Address {
  url: string | undefined;
  path: Path;
  isDatabase?: boolean;
}

/** URLs that no variable can put right, and the SQL that goes to them. */
export function addresses({ suite, cases, inputs }: Context): Problem[] {
  const steps = entriesOf(suite.fixtures).flatMap(([name, fixture]) =>
    (["setup", "teardown"] as const).flatMap((stage) =>
      fixture[stage].map((step, index) => ({ step, path: ["fixtures", name, stage, index] })),
    ),
  );
  const all: Address[] = [
    { url: suite.agent?.url, path: ["agent", "url"] },
    { url: suite.judge?.url, path: ["judge", "url"] },
    { url: suite.traces.url, path: ["traces", "url"] },
    ...entriesOf(suite.auth).map(([name, { oauth2 }]) => ({
      url: oauth2.tokenUrl,
      path: ["auth", name, "oauth2", "tokenUrl"],
    })),
    ...entriesOf(suite.dependencies).map(([name, { upstream }]) => ({
      url: upstream,
      path: ["dependencies", name, "upstream"],
    })),
    ...entriesOf(suite.ledgers).map(([name, ledger]) => ({
      url: "url" in ledger ? ledger.url : undefined,
      path: ["ledgers", name, "url"],
      isDatabase: ledger.type === "postgres",
    })),
    ...steps.map(({ step: { request, sql }, path }) => ({
      url: (request ?? sql)?.url,
      path: [...path, sql ? "sql" : "request", "url"],
      isDatabase: sql !== undefined,
    })),
    ...cases.flatMap(({ turns }) =>
      turns.map(({ turn, requestPath }) => ({ url: turn.request?.url, path: [...requestPath, "url"] })),
    ),
  ];
  return [
    ...all.flatMap(({ url = "${", path, isDatabase }) => {
      const [variable, name = ""] = /^\$\{env\.(\w+)\}/.exec(url) ?? [];
      const given = Object.hasOwn(inputs.vars, `env.${name}`) ? undefined : own(inputs.env, name);
      const start = variable && given !== undefined ? given + url.slice(variable.length) : url;
      if (/^\w*\$\{/.test(start) || (isDatabase ? /^postgres(ql)?:\/\// : /^\s*https?:\/\//i).test(start)) return [];
      // The value itself may be a secret.
      const cause = variable ? `, and ${variable} ${given === "" ? "is empty" : "does not"}` : "";
      return [error(path, `must start with ${isDatabase ? "postgres://" : "http:// or https://"}${cause}`)];
    }),
    ...steps.flatMap(({ step: { sql }, path }) => (sql ? quotedVariables(sql.query, [...path, "sql", "query"]) : [])),
  ];
}
