import { isObject } from "../../base/json.ts";
import { error, type Problem } from "../problem.ts";
import type { Context } from "./outline.ts";
import { Reach, templatesIn } from "./reach.ts";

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
    const base = Reach.of(suite, inputs);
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
