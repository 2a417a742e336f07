import pLimit from "p-limit";
import { FindingError, inconclusive } from "../api/finding.ts";
import type { CaseResult, Report } from "../api/report.ts";
import { type Case, expectationsIn, turnsOf } from "../api/suite/case.ts";
import { overall } from "../api/verdict.ts";
import { UsageError } from "../base/errors.ts";
import { groupsOf } from "../base/group.ts";
import { own } from "../base/json.ts";
import { now, withinTime } from "../base/time.ts";
import { allCalls, type Evidence } from "../checks/evidence.ts";
import { conclude, type Judgement } from "../checks/judge.ts";
import { createRedactor } from "../redact/redactor.ts";
import { Scope } from "../suite/variables.ts";
import { expandExpectation } from "./expand.ts";
import { type Grading, runCommands, type Scopes } from "./graders.ts";
import { setUpValues } from "./needs.ts";
import type { RunOptions } from "./run.ts";
import { openEvidence, type SavedEvidence, scriptOf } from "./saved-evidence.ts";
import { changedInput, type Source, variablesBehind } from "./saved-inputs.ts";

type RejudgeContext = Source & Pick<Grading, "graders" | "signal">;

const judgingLimitMs = 5000;

/** Judges a saved run's evidence against the suite as it is now. It sends nothing. */
export async function rejudge(
  saved: Report,
  {
    suite,
    inputs,
    cases,
    signal = new AbortController().signal,
  }: Pick<RunOptions, "suite" | "inputs" | "cases" | "signal">,
): Promise<Report> {
  if (saved.suite !== suite.name) {
    throw new UsageError(`--rejudge: the report is of the suite ${saved.suite}, not of ${suite.name}`);
  }
  if (!saved.cases.some(({ evidence }) => evidence)) {
    throw new UsageError(
      "--rejudge: the report holds no evidence to judge again; save a new one with `smoke run --json FILE`. " +
        "An earlier version, a gate, a rollout, a run that broke off and `privacy.conversations: omit` save none",
    );
  }
  const startedAt = now();
  const context = { suite, inputs, signal, redactor: createRedactor(suite, inputs), graders: pLimit(4) };
  const runs = groupsOf(saved.cases, ({ name }) => name);
  const results = await Promise.all(
    cases.flatMap((testCase) =>
      (runs.get(testCase.name) ?? [undefined]).map((run) => rejudgeRun(testCase, run, context)),
    ),
  );
  const verdict = overall(results.map((result) => result.verdict));
  return { ...saved, rejudged: true, verdict, durationMs: Math.round(now() - startedAt), cases: results };
}

async function rejudgeRun(testCase: Case, run: CaseResult | undefined, context: RejudgeContext): Promise<CaseResult> {
  const { name, tags } = testCase;
  const timeline = { turns: [], toolCalls: [], wire: [], records: [] };
  const bare = { name, tags, repeat: run?.repeat, durationMs: 0, traceIds: [], attempts: 1, timeline, traced: false };
  const needsRun = (why: string): CaseResult => {
    const finding = inconclusive("evidence", context.redactor.text(`needs a real run: ${why}`));
    return { ...bare, verdict: "inconclusive", findings: [finding], evidence: run?.evidence };
  };
  if (!run) return needsRun("the saved run does not have it");
  const saved = openEvidence(run.evidence);
  if (!saved) {
    return needsRun(
      run.evidence
        ? "its evidence was edited, or saved by another version"
        : "the saved run did not keep its whole evidence",
    );
  }
  const obstacle = changeIn(testCase, saved, context) ?? missingEvidence(testCase, saved, context);
  if (obstacle) return needsRun(obstacle);
  try {
    const { verdict, firstBoundary, findings, warnings } = await judgeAgain(testCase, saved, context);
    const flaky = verdict === "passed" ? run.flaky : undefined;
    return context.redactor.result({ ...run, tags, verdict, firstBoundary, findings, warnings, flaky });
  } catch (error) {
    if (!(error instanceof FindingError) && !context.signal.aborted) throw error;
    return needsRun(error instanceof FindingError ? error.message : "judging was interrupted");
  }
}

function changeIn(
  testCase: Case,
  { script: before, evidence, variables }: SavedEvidence,
  source: Source,
): string | undefined {
  const { parts, waits, rubrics, tools, inputs } = scriptOf(testCase, evidence, source);
  const changed = Object.keys({ ...before.parts, ...parts }).find((part) => parts[part] !== before.parts[part]);
  if (changed) return `${changed} has changed`;
  const input = changedInput(before.inputs, inputs) ?? changedChoice(variables.case, source);
  if (input) return input;
  const called = allCalls(evidence.turns).map(({ name }) => name);
  const added = tools.find((name) => !before.tools.includes(name) && !called.includes(name));
  const unknown = called.find((name) => !tools.includes(name));
  if (added && unknown) return `${added} is new in tools, and may be the call that was read as ${unknown}`;
  const longer = Object.entries(waits).find(([wait, ms]) => ms > (before.waits[wait] ?? 0));
  if (longer) return `${longer[0]} is longer now`;
  return hasRubric(testCase) && rubrics !== before.rubrics
    ? "the judge has not seen its rubric as it is now"
    : undefined;
}

/** The saved run's target and pooled accounts must still be ones that a run could have. */
function changedChoice(used: Record<string, unknown>, { suite, inputs }: Source): string | undefined {
  const choices = { ...suite.pools, ...(inputs.target && { target: [inputs.target.replace(/\/+$/, "")] }) };
  const [name] =
    Object.entries(choices).find(([name, all]) => name in used && !all.some((one) => one === used[name])) ?? [];
  return name && `\${${name}} has changed`;
}

function hasRubric(testCase: Case): boolean {
  return expectationsIn(testCase).some(({ reply }) => reply?.rubric);
}

/** What the case's checks would look at, and the saved run does not have. */
function missingEvidence(testCase: Case, { evidence, redacted }: SavedEvidence, source: Source): string | undefined {
  const expectations = expectationsIn(testCase);
  const hasCommand = expectations.some(({ command }) => command);
  if (hasCommand && source.suite.commandFolder === undefined) return "it has a command; or pass --allow-commands";
  const positions = scriptedTurns(evidence);
  for (const [index, { expect }] of turnsOf(testCase).entries()) {
    const isRead = (name: string): boolean =>
      evidence.ledgers.some(({ ledger, turn }) => ledger === name && turn === positions[index]);
    const unread = Object.keys(expect?.ledgers ?? {}).find((name) => !isRead(name));
    if (unread) return `${unread} was not read around turn ${index + 1}`;
  }
  const tools = allCalls(evidence.turns).map(({ name }) => own(source.suite.tools, name));
  const needed = [
    "arguments",
    expectations.some(({ reply }) => reply) && "replies",
    expectations.some(({ schema, reply }) => schema ?? reply?.schema) && "bodies",
    tools.some((tool) => tool?.result ?? tool?.noEffectWhen) && "results",
    expectations.some(({ tools = {} }) => Object.values(tools).some(({ result }) => result !== undefined)) && "results",
    expectations.some(({ ledgers = {} }) =>
      Object.values(ledgers)
        .flat()
        .some((one) => one.where ?? one.each ?? one.sum),
    ) && "records",
    ...[...variablesBehind(expectations, testCase, source).keys()].map((name) => `\${${name}}`),
  ];
  const lacking = redacted.find((part) => hasCommand || needed.includes(part));
  return lacking && `its checks look at ${lacking}, which the report holds only in redacted form`;
}

/** Where each turn of the script stands among those that were sent, which include answers. */
function scriptedTurns({ turns }: Evidence): number[] {
  return turns.flatMap(({ record }, index) => (record.answer ? [] : index));
}

async function judgeAgain(testCase: Case, saved: SavedEvidence, context: RejudgeContext): Promise<Judgement> {
  const { suite, inputs, graders, signal } = context;
  const positions = scriptedTurns(saved.evidence);
  const script = saved.evidence.turns.map((_, index) => turnsOf(testCase)[positions.indexOf(index)]);
  const base = Scope.of(suite, inputs).withVars(testCase.vars);
  const scopes: Scopes = {
    turns: saved.variables.turns.map((values, index) => base.withConfigured(values).withVars(script[index]?.vars)),
    case: base.withConfigured(saved.variables.case),
  };
  for (const scope of [scopes.case, ...scopes.turns]) scope.checkGuards();
  const evidence: Evidence = {
    ...saved.evidence,
    expect: expandExpectation(testCase.expect, scopes.case),
    variables: setUpValues(testCase, suite, scopes.case),
    turns: saved.evidence.turns.map((turn, index) => {
      const expect = script[index]?.expect;
      return { ...turn, expect: expect && expandExpectation(expect, scopes.turns[index] ?? scopes.case) };
    }),
  };
  const rules = { ...suite, case: testCase };
  const commands = await runCommands({ evidence, rules, scopes, graders, signal });
  const reports = { ...evidence.reports, commands, ...(!hasRubric(testCase) && { rubrics: [] }) };
  const judgement = withinTime(judgingLimitMs, () => conclude({ ...evidence, reports }, rules));
  if (judgement) return judgement;
  throw new FindingError(inconclusive("budget", "checking took too long; a pattern probably backtracks"));
}
