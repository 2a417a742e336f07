import type { Case } from "../../api/suite/case.ts";
import type { Suite } from "../../api/suite/suite.ts";
import { UsageError } from "../../base/errors.ts";
import { error, type Problem } from "../problem.ts";
import { type Selection, selectCases } from "../select.ts";
import { answers } from "./answers.ts";
import { budget } from "./budget.ts";
import { addresses, agent, ledgers } from "./connections.ts";
import { expectations } from "./expectations.ts";
import { guards } from "./guards.ts";
import { forCases, liveLedgers } from "./live.ts";
import { matchers } from "./matchers.ts";
import { names } from "./names.ts";
import { type Context, outline } from "./outline.ts";
import { requires } from "./requires.ts";
import { schemas } from "./schemas.ts";
import { tools } from "./tools.ts";
import { traces } from "./traces.ts";
import { usageOf } from "./usage.ts";
import { variables } from "./variables.ts";

/** What the schema cannot see: how a suite's parts fit together. */
export async function checkRules({
  selection,
  isWatch = false,
  ...given
}: Omit<Context, "cases"> & { selection?: Selection; isWatch?: boolean }): Promise<Problem[]> {
  const suite = forCases(given.suite);
  const context = { ...given, suite, cases: suite.cases.map(outline) };
  const usages = usageOf(context);
  const chosen = new Set(selected(suite, selection));
  return [
    ...(suite.cases.length === 0 ? [error(["cases"], "the suite has no case, and no case is never a pass")] : []),
    ...[names, agent, traces, tools, expectations, matchers, addresses].flatMap((rule) => rule(context)),
    ...variables(context, usages, chosen),
    ...answers(context, usages),
    ...guards(context, usages),
    ...ledgers(context, usages),
    ...budget(
      context,
      usages.filter(({ outline }) => chosen.has(outline.testCase)),
    ),
    ...liveLedgers(given, isWatch),
    ...(await schemas(context)),
    ...(await requires(suite)),
  ];
}

/** A selection that matches nothing is reported when the cases are picked for the run. */
function selected(suite: Suite, selection: Selection | undefined): Case[] {
  try {
    return selectCases(suite, selection);
  } catch (cause) {
    if (cause instanceof UsageError) return [];
    throw cause;
  }
}
