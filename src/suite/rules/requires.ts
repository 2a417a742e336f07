import type { Suite } from "../../api/suite/suite.ts";
import { compile, evaluate, loadCel, unusable } from "../../base/cel.ts";
import { messageOf } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { error, type Problem, suggest } from "../problem.ts";
import { entriesOf } from "./outline.ts";

const variables = ["args", "user", "last", "now"];

/** It also loads CEL for the checks, which do no I/O. */
export async function requires({ tools }: Suite): Promise<Problem[]> {
  const rules = entriesOf(tools).flatMap(([tool, rule]) =>
    entriesOf(rule.requires).map(([name, text]) => ({ text, path: ["tools", tool, "requires", name] })),
  );
  if (rules.length > 0) await loadCel();
  return rules.flatMap(({ text, path }) => {
    const mistake = mistakeIn(text, Object.keys(tools));
    return mistake === undefined ? [] : error(path, mistake);
  });
}

function mistakeIn(text: string, tools: readonly string[]): string | undefined {
  try {
    const expression = compile(text);
    for (const [variable, tool] of expression.reads) {
      if (variable !== "last") continue;
      if (typeof tool !== "string") return "last must be followed by a tool's name, as in last.get_order";
      if (!tools.includes(tool)) return `unknown tool "${clip(tool, 60)}"; ${suggest(tool, tools)}`;
    }
    const blind = evaluate(expression, Object.fromEntries(variables.map((name) => [name, unusable])), 0);
    const isConstant =
      typeof blind === "boolean" || !expression.reads.some(([name]) => variables.includes(String(name)));
    return isConstant ? "it is constant: its result depends on none of args, user, last and now" : undefined;
  } catch (cause) {
    const unknown = /^Unknown variable: (\w+)/.exec(messageOf(cause))?.[1];
    if (unknown) return `unknown variable "${clip(unknown, 60)}"; ${suggest(unknown, variables)}`;
    return `invalid CEL: ${messageOf(cause)}`;
  }
}
