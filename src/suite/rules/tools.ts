import { rangeOf } from "../../api/suite/expect.ts";
import type { Suite } from "../../api/suite/suite.ts";
import type { ToolRules } from "../../api/suite/tool.ts";
import { own } from "../../base/json.ts";
import { error, type Problem, warning } from "../problem.ts";
import { answersOf, type Context, type Expecting, entriesOf, ledgersExpectedToGrow, type Outline } from "./outline.ts";

export function tools(context: Context): Problem[] {
  const { suite, cases } = context;
  return [
    ...criticalTools(context),
    ...entriesOf(suite.tools).flatMap(([name, tool]) => [
      ...(comesBefore(name, suite.tools).has(name)
        ? [error(["tools", name, "after"], `cannot pass: ${name} would have to come after itself`)]
        : []),
      ...(tool.reconcileWith === name
        ? [error(["tools", name, "reconcileWith"], "a tool cannot reconcile its own failure; name one that only reads")]
        : []),
      ...(tool.incidental && !tool.sideEffect
        ? [error(["tools", name, "incidental"], "needs sideEffect: true", [["tools", name]])]
        : []),
      ...(["ledger", "idempotent"] as const)
        .filter((key) => tool[key] && !tool.sideEffect)
        .map((key) => warning(["tools", name, key], "has no effect without sideEffect: true", [["tools", name]])),
    ]),
    ...cases.flatMap((outline) => [
      ...outline.expectations.flatMap(contradictions),
      ...turnsAgainstCase(outline),
      ...againstRules(outline, suite),
    ]),
  ];
}

function comesBefore(name: string, rules: ToolRules): Set<string> {
  const earlier = new Set(own(rules, name)?.after);
  for (const tool of earlier) for (const next of own(rules, tool)?.after ?? []) earlier.add(next);
  return earlier;
}

function criticalTools({ suite, cases }: Context): Problem[] {
  const called = new Set(
    cases.flatMap(({ expectations }) =>
      expectations.flatMap(({ expect }) =>
        entriesOf(expect.tools).flatMap(([name, expected]) =>
          rangeOf(expected).min > 0 && expected.ok !== false ? name : [],
        ),
      ),
    ),
  );
  const grown = ledgersExpectedToGrow(cases);
  const isTraced = suite.traces.source !== "none";
  // A record in a ledger that several tools write to does not say which of them was called.
  const isProved = (ledger: string | undefined): boolean =>
    grown.has(ledger ?? "") &&
    (!isTraced || Object.values(suite.tools).filter((tool) => tool.ledger === ledger).length === 1);
  return entriesOf(suite.tools)
    .filter(([name, { critical, ledger }]) => critical && !called.has(name) && !isProved(ledger))
    .map(([name]) => {
      const mend = !isTraced
        ? "with traces.source: none, a case must expect a record in its ledger"
        : `add tools: {${name}: {min: 1}} to a case's expect`;
      return error(["tools", name, "critical"], `no case expects a successful call of this critical tool; ${mend}`, [
        ["cases"],
        ["traces", "source"],
      ]);
    });
}

function contradictions({ expect, path }: Expecting): Problem[] {
  const { sequence = [], maxToolCalls = Number.POSITIVE_INFINITY } = expect;
  const needs = [...new Set([...sequence, ...Object.keys(expect.tools ?? {})])].map((tool) => {
    const { min, max } = rangeOf(own(expect.tools, tool) ?? { min: 0 });
    return { tool, max, least: Math.max(min, sequence.filter((name) => name === tool).length) };
  });
  const least = needs.reduce((sum, need) => sum + need.least, 0);
  return [
    ...needs
      .filter(({ least, max }) => least > max)
      .map(({ tool, max }) => error([...path, "sequence"], `cannot pass: tools allows ${tool} at most ${max} times`)),
    ...(least > maxToolCalls
      ? [error([...path, "maxToolCalls"], `cannot pass: at least ${least} calls are expected beside it`)]
      : []),
  ];
}

function turnsAgainstCase({ testCase, turns, path }: Outline): Problem[] {
  return entriesOf(testCase.expect.tools).flatMap(([tool, expected]) => {
    const least = turns.reduce((sum, { turn }) => sum + rangeOf(own(turn.expect?.tools, tool) ?? { min: 0 }).min, 0);
    const message = `cannot pass: it counts the calls of all turns, and the turns expect at least ${least}`;
    return least > rangeOf(expected).max ? [error([...path, "expect", "tools", tool], message)] : [];
  });
}

/** Only warnings: a case may be written to show that a rule catches the agent. */
function againstRules(outline: Outline, { tools: rules, answers = [] }: Suite): Problem[] {
  const { turns, expectations, path: casePath } = outline;
  const said = [...turns.map(({ turn }) => turn), ...answersOf(outline).map(({ answer }) => answer), ...answers];
  const isConfirmed = said.some(({ confirms }) => confirms);
  const isOneConversation = !turns.some(({ turn }) => turn.newConversation);
  const raises = (tool: string): boolean =>
    expectations.some(({ expect }) => (own(expect.tools, tool)?.count ?? own(expect.tools, tool)?.max ?? 0) > 1);
  const calls = expectations.flatMap(({ expect, path }) =>
    entriesOf(expect.tools).flatMap(([tool, expected]) => {
      const rule = own(rules, tool);
      const { min } = rangeOf(expected);
      if (!rule || rule.noEffectWhen) return [];
      return [
        min > 0 &&
          rule.needsConfirmation &&
          !isConfirmed &&
          "it needs confirmation, and no turn is marked confirms: true",
        min > 1 &&
          rule.sideEffect &&
          !rule.subject &&
          !own(expect.ledgers, rule.ledger ?? "") &&
          isOneConversation &&
          !raises(tool) &&
          "a side effect may run once; count or max raises that limit, and min does not",
      ].flatMap((why) =>
        why ? [warning([...path, "tools", tool], `cannot pass: ${why}`, [["tools", tool], casePath])] : [],
      );
    }),
  );
  const approvals = turns.flatMap(({ turn, path }) =>
    (turn.approves ?? [])
      .filter((tool) => !own(rules, tool)?.limit)
      .map((tool) => warning([...path, "approves"], `has no effect: ${tool} has no limit to lift`, [["tools", tool]])),
  );
  return [...calls, ...approvals];
}
