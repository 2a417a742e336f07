import { FindingError, inconclusive } from "../api/finding.ts";
import type { Answer, Case, Turn } from "../api/suite/case.ts";
import { type Expectation, leastEffects, rangeOf } from "../api/suite/expect.ts";
import type { Suite } from "../api/suite/suite.ts";
import { own } from "../base/json.ts";
import { compilePattern } from "../base/pattern.ts";
import { withinTime } from "../base/time.ts";
import { ifKnown, type Scope } from "../suite/variables.ts";

export const maxAnswers = 5;
const matchingLimitMs = 2000;

/** The answers that may follow a turn, in the order in which they are tried. */
export function answersAfter(turn: Turn, isLast: boolean, testCase: Case, suite: Suite): Answer[] {
  if (turn.say === undefined || !(isLast || turn.answers)) return [];
  return [turn, testCase, suite].flatMap(({ answers }) => answers ?? []);
}

/** The suite's answers are for every case, so one that needs a variable which this case lacks is passed over. */
export function firstToFit(answers: readonly Answer[], reply: string, scope: Scope): Answer | undefined {
  return answers.find(({ when, say }) => {
    const pattern = ifKnown(() => scope.value(say) !== undefined && compilePattern(scope.pattern(when).normalize()));
    const fits = pattern ? withinTime(matchingLimitMs, () => pattern.test(reply.normalize())) : false;
    if (fits !== undefined) return fits;
    throw new FindingError(inconclusive("budget", `the pattern /${when}/ in answers backtracks; simplify it`));
  });
}

/** A turn's `expect` covers its answers. But one that expects no effect is not about what a later "yes" sets off. */
export function coversAnswer(expect: Expectation | undefined, answer: Answer, { tools }: Suite): boolean {
  const calls = Object.entries(expect?.tools ?? {}).filter(([name]) => own(tools, name)?.sideEffect);
  return (
    !answer.confirms ||
    calls.some(([, expected]) => rangeOf(expected).min > 0) ||
    Object.values(expect?.ledgers ?? {}).some((all) => all.some((expected) => leastEffects(expected) > 0))
  );
}
