import { dirname, resolve } from "node:path";
import { expectationsIn } from "../api/suite/case.ts";
import type { Inputs, Suite } from "../api/suite/suite.ts";
import { isObject } from "../base/json.ts";
import { type Assembled, assemble } from "./assemble.ts";
import { markedGaps } from "./gaps.ts";
import { error, invalidSuite, type Path, type Problem, showPath, showProblems } from "./problem.ts";
import { checkRules } from "./rules/index.ts";
import { forCases } from "./rules/live.ts";
import type { Selection } from "./select.ts";
import { parseSuite } from "./shape/parse.ts";

interface LoadOptions {
  /** When nothing will be sent, an unset environment variable is only a warning. The default is true. */
  sending?: boolean;
  /** The cases that will run. What only the others need from the environment may be unset. */
  selection?: Selection;
  /** Without it, a suite that has commands cannot be run. */
  allowCommands?: boolean;
  /** It is for judging traces. `sending` says whether its live ledgers will be read. */
  live?: { sending: boolean };
}

interface Loaded {
  suite: Suite;
  warnings: string[];
}

/** Throws one `UsageError` that lists every error. */
export async function loadSuite(path: string, inputs: Inputs, options: LoadOptions = {}): Promise<Loaded> {
  return checkSuite(await assemble(path, Object.keys(inputs.vars)), inputs, options);
}

/** For judging traces: the suite needs no case, agent or ledger. With `sending`, its live ledgers will be read. */
export async function loadRules(
  path: string,
  inputs: Inputs,
  { sending = false, allowCommands }: Pick<LoadOptions, "sending" | "allowCommands"> = {},
): Promise<Suite> {
  const assembled = await assemble(path, Object.keys(inputs.vars), { includes: false });
  return (await checkSuite(assembled, inputs, { sending: false, live: { sending }, allowCommands }, isAboutRules))
    .suite;
}

/** Sends nothing. A suite that has tools, and neither cases nor an agent, is checked as `loadRules` would check it. */
export async function validateSuite(path: string, inputs: Inputs): Promise<Loaded> {
  const assembled = await assemble(path, Object.keys(inputs.vars));
  const { tools, cases, agent } = assembled.data;
  const isRulesOnly = isObject(tools) && Object.keys(tools).length > 0 && cases === undefined && agent === undefined;
  return checkSuite(assembled, inputs, { sending: false }, isRulesOnly ? isAboutRules : undefined);
}

function isAboutRules({ path: [section, , key] }: Problem): boolean {
  return section === "live" || (section === "tools" && !["critical", "ledger", "sideEffect"].includes(String(key)));
}

export async function checkSuite(
  assembled: Assembled,
  inputs: Inputs,
  { sending = true, selection, allowCommands = false, live }: LoadOptions,
  matters: (problem: Problem) => boolean = () => true,
): Promise<Loaded> {
  const { data, damage, place } = assembled;
  const gaps = markedGaps(data);
  // Until they are filled in, other errors would mostly be their symptoms.
  if (gaps.some(matters)) throw invalidSuite([...assembled.problems, ...gaps.map(place)]);
  const shapeProblems: Problem[] = [];
  const suite = parseSuite(data, { inputs, sending, problems: shapeProblems, damage });
  const isWatch = live?.sending === true;
  const ruleProblems = suite ? (await checkRules({ suite, inputs, sending, selection, isWatch })).filter(matters) : [];
  const command = suite && (live ? commandIn(suite.live?.ledgers, ["live", "ledgers"]) : firstCommand(suite));
  const mend = "pass --allow-commands, or in a rollout set spec.smoke.allowCommands";
  const problems = [
    ...(command && (sending || isWatch) && !allowCommands
      ? [error(command, `the suite runs programs; if you trust it, ${mend}`)]
      : []),
    ...shapeProblems.filter(({ path }) => !gaps.some((gap) => showPath(gap.path) === showPath(path))),
    ...ruleProblems.filter(({ path, uses = [] }) => ![path, ...uses].some((part) => damage.touches(part))),
  ];
  const errors = [...assembled.problems, ...problems.filter(({ warning }) => !warning).map(place)];
  if (!suite || errors.length > 0) throw invalidSuite(errors);
  const { include, $schema, ...whole } = live ? suite : forCases(suite);
  const commands = command && allowCommands && { commandFolder: resolve(dirname(assembled.file)) };
  return {
    suite: { ...whole, version: 1, ...commands },
    warnings: showProblems([...assembled.warnings, ...problems.map(place)]),
  };
}

function commandIn(ledgers: Suite["ledgers"] = {}, path: Path): Path | undefined {
  const ledger = Object.keys(ledgers).find((name) => ledgers[name]?.type === "command");
  return ledger === undefined ? undefined : [...path, ledger, "run"];
}

function firstCommand({ ledgers, cases }: Suite): Path | undefined {
  const index = cases.findIndex((one) => expectationsIn(one).some(({ command }) => command));
  return commandIn(ledgers, ["ledgers"]) ?? (index < 0 ? undefined : ["cases", index]);
}
