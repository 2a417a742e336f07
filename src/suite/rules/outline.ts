import { type Answer, type Case, type Turn, turnsOf } from "../../api/suite/case.ts";
import { type Expectation, leastEffects } from "../../api/suite/expect.ts";
import type { Inputs, Suite } from "../../api/suite/suite.ts";
import type { Path } from "../problem.ts";

export interface Expecting {
  expect: Expectation;
  path: Path;
}

/** A case, with the paths at which its parts were written. */
export interface Outline {
  testCase: Case;
  path: Path;
  turns: { turn: Turn; path: Path; requestPath: Path }[];
  /** Each turn's, and last the case's own. */
  expectations: Expecting[];
  /** Whether the agent is spoken to. */
  talks: boolean;
}

export interface Context {
  suite: Suite;
  cases: readonly Outline[];
  inputs: Inputs;
  sending: boolean;
}

export function outline(testCase: Case, index: number): Outline {
  const path = ["cases", index];
  const turns = turnsOf(testCase).map((turn, number) => {
    const at = testCase.turns ? [...path, "turns", number] : path;
    return { turn, path: at, requestPath: [...at, testCase.turns ? "request" : "probe"] };
  });
  const expectations = [
    ...turns.map(({ turn, path }) => ({ expect: turn.expect, path })),
    { expect: testCase.expect, path },
  ].flatMap(({ expect, path }) => (expect ? [{ expect, path: [...path, "expect"] }] : []));
  return { testCase, path, turns, expectations, talks: turns.some(({ turn }) => turn.say !== undefined) };
}

/** The answers that a case and its turns have of their own. */
export function answersOf({ testCase, path, turns }: Outline): { answer: Answer; path: Path }[] {
  return [...turns, { turn: testCase, path }].flatMap(({ turn, path }) =>
    (turn.answers ?? []).map((answer, index) => ({ answer, path: [...path, "answers", index] })),
  );
}

export function entriesOf<T>(record: Readonly<Record<string, T>> | undefined): [string, T][] {
  return Object.entries(record ?? {});
}

export function isEmpty(value: object | undefined): boolean {
  return value === undefined || Object.keys(value).length === 0;
}

export function ledgersExpectedToGrow(cases: readonly Outline[]): Set<string> {
  const expected = cases.flatMap(({ expectations }) => expectations.flatMap(({ expect }) => entriesOf(expect.ledgers)));
  return new Set(expected.filter(([, list]) => list.some((each) => leastEffects(each) > 0)).map(([name]) => name));
}

/** Something that the suite connects to, and where it says so. */
interface Connection {
  config: { url?: string; auth?: string; query?: string } | undefined;
  path: Path;
}

export function connectionsOf({ suite, cases }: Context): Connection[] {
  const steps = entriesOf(suite.fixtures).flatMap(([name, fixture]) =>
    (["setup", "teardown"] as const).flatMap((stage) =>
      fixture[stage].map(({ request, sql }, index) => ({
        config: request ?? sql,
        path: ["fixtures", name, stage, index, sql ? "sql" : "request"],
      })),
    ),
  );
  return [
    ...(["agent", "judge", "traces"] as const).map((key) => ({ config: suite[key], path: [key] })),
    ...entriesOf(suite.ledgers).flatMap(([name, config]) =>
      "url" in config ? { config, path: ["ledgers", name] } : [],
    ),
    ...entriesOf(suite.live?.ledgers).flatMap(([name, config]) =>
      "url" in config ? { config, path: ["live", "ledgers", name] } : [],
    ),
    ...steps,
    ...cases.flatMap(({ turns }) =>
      turns.map(({ turn, requestPath }) => ({ config: turn.request, path: requestPath })),
    ),
  ];
}
