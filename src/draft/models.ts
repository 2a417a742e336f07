import type { CaseToolCall } from "../api/evidence.ts";
import type { Report } from "../api/report.ts";
import { type Case, capturedNames, expectationsIn, turnsOf } from "../api/suite/case.ts";
import { type LedgerExpectation, leastEffects, rangeOf } from "../api/suite/expect.ts";
import type { Suite } from "../api/suite/suite.ts";
import { namesIn } from "../api/suite/variables.ts";
import { decimalOf } from "../base/decimal.ts";
import { fieldsIn } from "../base/fields.ts";
import { asText, isObject, own } from "../base/json.ts";
import { isMatcher, sameScalar } from "../base/match.ts";
import { openEvidence } from "../runner/saved-evidence.ts";
import type { CustomerCall } from "./conversations.ts";
import { isSaid, writes } from "./expectations.ts";
import { isLess } from "./survey.ts";

// What a drafted case borrows from the suite's own cases.

/** An existing case, with what it did in a saved run and what it expects. */
export interface Model {
  testCase: Pick<Case, "fixture" | "vars" | "expect"> & Partial<Case>;
  /** The variables that it can give a value. */
  variables: string[];
  /** Those that its words hold. */
  spoken: string[];
  /** Their arguments hold `${name}` where a variable's value was passed. */
  calls: Pick<CaseToolCall, "name" | "arguments">[];
  ledgers: [string, LedgerExpectation][];
  /** What is known of its test account: what its fixtures send, and what its look-ups returned. */
  state: Map<string, string>;
}

export function modelsIn(suite: Suite, run?: Report): Model[] {
  const bare = Object.keys(suite.fixtures).map((use) => ({ name: "", fixture: [{ use }], expect: {} }) as Case);
  const cases = [
    ...suite.cases.filter(({ probe }) => !probe),
    ...bare,
    { name: "", fixture: [], expect: {} } as unknown as Case,
  ];
  return cases.map((testCase) => {
    const result = run?.cases.find(({ name }) => name === testCase.name);
    const ran = result?.timeline.toolCalls ?? [];
    const values = Object.entries({
      ...suite.vars,
      ...testCase.vars,
      ...openEvidence(result?.evidence)?.variables.case,
    });
    const named = (given: unknown): unknown =>
      Object.fromEntries(
        fieldsIn(given).map(({ names, value }) => {
          const variable = values.find(([, known]) => asText(known) === value)?.[0];
          return [names.at(-1), variable && !decimalOf(value)?.lt(1e5) ? `\${${variable}}` : value];
        }),
      );
    const expected = expectationsIn(testCase);
    const ledgers = expected.flatMap(({ ledgers = {} }) => Object.entries(ledgers));
    const setup = testCase.fixture.flatMap(({ use }) => own(suite.fixtures, use)?.setup ?? []);
    return {
      testCase,
      variables: [
        ...capturedNames(testCase, suite.fixtures),
        ...Object.keys({ ...testCase.vars, ...suite.vars, ...suite.pools }),
      ],
      spoken: namesIn(turnsOf(testCase).map(({ say }) => say)),
      calls: [
        ...ran.map(({ name, arguments: given }) => ({ name, arguments: named(given) })),
        ...expected.flatMap(({ tools = {} }) =>
          Object.entries(tools).flatMap(([name, one]) =>
            rangeOf(one).max > 0 ? { name, arguments: one.arguments } : [],
          ),
        ),
      ],
      ledgers: ledgers.flatMap(([name, all]) => all.map((one): [string, LedgerExpectation] => [name, one])),
      state: stateIn([...setup.map(({ request }) => request?.json), ...lookedUp(ran, suite)]),
    };
  });
}

function lookedUp(calls: readonly Pick<CaseToolCall, "name" | "result">[], { tools }: Suite): unknown[] {
  const firstWrite = calls.findIndex(({ name }) => writes(name, tools));
  return calls.slice(0, firstWrite < 0 ? undefined : firstWrite).map(({ result }) => result);
}

/** The first value of each name. */
function stateIn(data: unknown): Map<string, string> {
  const lastFirst = fieldsIn(data).reverse();
  return new Map(lastFirst.map(({ names, value }) => [names.at(-1) ?? "", value]));
}

/**
 * The case whose account is most like the customer's. First it must have the variables, and then the same room for the
 * amounts: a refund of 80 needs an order of 80 or more. Then its words should agree, such as a status, and then its tools.
 */
export function nearest(
  models: readonly Model[],
  calls: readonly CustomerCall[],
  suite: Suite,
  unbound: (model: Model) => number,
): Model | undefined {
  const given = stateIn(calls.map((call) => call.arguments));
  const theirs = [...stateIn(lookedUp(calls, suite))].filter(([name]) => !given.has(name));
  const amounts = [...given.values()].flatMap((value) => decimalOf(value) ?? []);
  const costOf = (model: Model): number[] => {
    let [otherRoom, unlike] = [0, 0];
    for (const [name, value] of theirs) {
      const ours = model.state.get(name);
      const [left, right] = [decimalOf(value), decimalOf(ours)];
      if (left && right) otherRoom += Number(amounts.some((amount) => amount.lte(left) !== amount.lte(right)));
      else if (ours !== undefined && !/\d|\$\{/.test(value + ours)) unlike += ours === value ? -1 : 2;
    }
    const shared = new Set(calls.map(({ name }) => name).filter((name) => stands(model, name, suite)));
    return [unbound(model), otherRoom, unlike, model.testCase.fixture.length, -shared.size];
  };
  const costs = models.map((model) => ({ model, cost: costOf(model) }));
  return costs.reduce((best, next) => (best && !isLess(next.cost, best.cost) ? best : next), costs[0])?.model;
}

function stands({ calls, ledgers }: Model, tool: string, { tools }: Suite): boolean {
  const ledger = own(tools, tool)?.ledger;
  return (
    calls.some(({ name }) => name === tool) || ledgers.some(([name, one]) => name === ledger && leastEffects(one) > 0)
  );
}

/** The variable that the cases pass in a field of this name. */
export function variableIn(models: readonly Model[], key: string): string[] {
  const fields = models.flatMap(({ calls }) => fieldsIn(calls.map((call) => call.arguments)));
  return fields.flatMap(({ names, value }) =>
    names.at(-1) === key && /^\$\{[^}]+\}$/.test(value) ? namesIn(value) : [],
  );
}

/**
 * What the nearest case expects of the ledgers that a tool writes to, for these calls. `expected` is their arguments. A
 * field that held one of that case's arguments holds this one's, and an amount that nothing explains is left out.
 */
export function borrowedLedgers(
  tool: string,
  count: number,
  expected: unknown,
  models: readonly Model[],
  suite: Suite,
): [string, LedgerExpectation][] {
  const ledger = own(suite.tools, tool)?.ledger;
  const named = Object.values(suite.tools).map((rule) => rule.ledger);
  const isAlone = ({ calls }: Model): boolean => calls.every(({ name }) => name === tool || !writes(name, suite.tools));
  const found = models.flatMap((model) =>
    model.ledgers
      .filter(
        ([name, one]) =>
          leastEffects(one) > 0 &&
          !one.where &&
          stands(model, tool, suite) &&
          (ledger ? name === ledger : isAlone(model) && !named.includes(name)),
      )
      .map(([name, one]) => ({ model, name, one })),
  );
  const { model, name = ledger, one } = found.find(({ one }) => one.each) ?? found[0] ?? {};
  if (name === undefined) return [];
  const config = own(suite.ledgers, name);
  const theirs = fieldsIn(model?.calls.filter((call) => call.name === tool).map((call) => call.arguments));
  const ours = isObject(expected) && !isMatcher(expected) ? expected : {};
  const each = Object.entries(one?.each ?? {}).flatMap(([key, value]) => {
    const source = theirs.find((field) => sameScalar(field.value, value))?.names.at(-1) ?? key;
    const isConstant =
      typeof value === "string" &&
      !decimalOf(value) &&
      !isSaid(
        value,
        turnsOf(model?.testCase as Case).map(({ say }) => asText(say)),
      );
    const isOwn =
      /^\$\{[^}]+\}$/.test(asText(value)) ||
      (isConstant && source === key && !theirs.some(({ names }) => names.includes(key)));
    const now = own(ours, source) ?? (isOwn ? value : undefined);
    return now === undefined ? [] : [[key, now]];
  });
  const kind =
    one?.changed || (config && "record" in config && config.record) ? "changed" : one?.removed ? "removed" : "count";
  return [[name, { [kind]: kind === "count" ? count : 1, ...(each.length > 0 && { each: Object.fromEntries(each) }) }]];
}
