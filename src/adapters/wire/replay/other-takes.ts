import type { Case } from "../../../api/suite/case.ts";
import type { Suite } from "../../../api/suite/suite.ts";
import { stringifyJson } from "../../../base/json.ts";
import { setupSteps } from "../case-facts.ts";
import { type Cassette, isFirstTry, type Take, wasAccepted } from "../cassette/format.ts";

export interface OtherTake {
  take: Take;
  isSameCase: boolean;
}

const maxTakes = 50;

/** Equal for cases that start from the same state. A case with no set-up has no state of its own to compare. */
function startOf(suite: Suite, testCase: Case): string | undefined {
  const steps = setupSteps(suite, testCase);
  const text = stringifyJson([steps, suite.vars]);
  const vars = Object.entries(testCase.vars ?? {}).filter(
    ([name]) => text.includes(name) || name in suite.testAccounts,
  );
  return steps.length > 0 ? stringifyJson([steps, vars]) : undefined;
}

/** The takes that may hold what a model asks only in some runs: the case's own, then those with the same set-up. */
export function otherTakes(suite: Suite, testCase: Case, cassettes: ReadonlyMap<string, Cassette>): OtherTake[] {
  const start = startOf(suite, testCase);
  const alike = suite.cases.filter((other) => other.name !== testCase.name && start && startOf(suite, other) === start);
  return [testCase, ...alike]
    .flatMap((one) => (cassettes.get(one.name)?.takes ?? []).map((take) => ({ take, isSameCase: one === testCase })))
    .slice(0, maxTakes);
}

/** Whether an exchange changed nothing, and was answered in the state that this run is in after so many writes. */
export function canBorrow({ take, isSameCase }: OtherTake, index: number, writesMade: number): boolean {
  const exchange = take.exchanges[index];
  const writesBefore = take.exchanges.slice(0, index).filter(isFirstTry).length;
  return !!exchange?.reply && !wasAccepted(exchange) && writesBefore === writesMade && (isSameCase || writesMade === 0);
}
