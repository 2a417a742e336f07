import type { Inputs, Suite } from "../api/suite/suite.ts";
import { type Assembled, assemble } from "./assemble.ts";
import { invalidSuite, type Problem, showProblems } from "./problem.ts";
import { checkRules } from "./rules/index.ts";
import type { Selection } from "./select.ts";
import { parseSuite } from "./shape/parse.ts";

export interface LoadOptions {
  /** When nothing will be sent, an unset environment variable is only a warning. The default is true. */
  sending?: boolean;
  /** The cases that will run. What only the others need from the environment may be unset. */
  selection?: Selection;
}

export interface Loaded {
  suite: Suite;
  warnings: string[];
}

/** Throws one `UsageError` that lists every error. */
export async function loadSuite(path: string, inputs: Inputs, options: LoadOptions = {}): Promise<Loaded> {
  return checkSuite(await assemble(path), inputs, options);
}

export async function checkSuite(
  assembled: Assembled,
  inputs: Inputs,
  { sending = true, selection }: LoadOptions,
): Promise<Loaded> {
  const { data, damage, place } = assembled;
  const shapeProblems: Problem[] = [];
  const suite = parseSuite(data, { inputs, sending, problems: shapeProblems, damage });
  const ruleProblems = suite ? await checkRules({ suite, inputs, sending, selection }) : [];
  const problems = [
    ...shapeProblems,
    ...ruleProblems.filter(({ path, uses = [] }) => ![path, ...uses].some((part) => damage.touches(part))),
  ];
  const errors = [...assembled.problems, ...problems.filter(({ warning }) => !warning).map(place)];
  if (!suite || errors.length > 0) throw invalidSuite(errors);
  const { include, $schema, ...whole } = suite;
  return { suite: { ...whole, version: 1 }, warnings: showProblems(problems.map(place)) };
}
