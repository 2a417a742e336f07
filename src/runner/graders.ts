import type { LimitFunction } from "p-limit";
import { printedBy, runCommand } from "../adapters/command.ts";
import { askJudge } from "../adapters/judge.ts";
import type { Usage } from "../api/evidence.ts";
import { type Finding, FindingError, failed, inconclusive } from "../api/finding.ts";
import { formatDuration } from "../base/duration.ts";
import { messageOf } from "../base/errors.ts";
import { stringifyJson } from "../base/json.ts";
import { allCalls, caseLedgers, type Evidence, type Rules, type TurnRange, turnRangesOf } from "../checks/evidence.ts";
import { resolve } from "../checks/resolve.ts";
import type { Scope } from "../suite/variables.ts";
import type { RunContext } from "./context.ts";

// Rubrics and `expect.command`: checks that are made by someone else, once the evidence is final. They only add findings.

const commandLimits = { timeoutMs: 30_000, maxBytes: 1024 * 1024 };

/** The variables that each expectation sees. */
export interface Scopes {
  turns: readonly Scope[];
  case: Scope;
}

export interface Grading {
  evidence: Evidence;
  rules: Rules;
  scopes: Scopes;
  graders: LimitFunction;
  signal: AbortSignal;
}

/** One expectation whose last reply has come. */
interface Gradable {
  expect: TurnRange["expect"];
  place: string;
  atMs: number;
  scope: Scope;
  /** All that had happened by the end of its last turn. */
  shown: object;
}

function gradables(
  { evidence, rules, scopes }: Grading,
  isWanted: (expect: TurnRange["expect"]) => unknown,
): Gradable[] {
  if (!turnRangesOf(evidence).some(({ expect }) => isWanted(expect))) return [];
  const resolved = resolve(evidence, rules);
  return turnRangesOf(resolved).flatMap(({ expect, place, turn, last }) => {
    if (!last || !isWanted(expect)) return [];
    const turns = resolved.turns.slice(0, resolved.turns.indexOf(last) + 1);
    const untilMs = resolved.turns[turns.length]?.record.startMs ?? Number.POSITIVE_INFINITY;
    const calls = allCalls(turns).map(({ turn, name, arguments: input, result, outcome, error }) => {
      return { turn, name, arguments: input, result, outcome, error };
    });
    const shown = {
      reply: last.reply?.text,
      turns: turns.map(({ record: { conversation, say, request }, reply }) => {
        return { conversation, say, request, status: reply?.status, reply: reply?.text };
      }),
      toolCalls: turns.every(({ traced }) => traced) ? calls : null,
      records: caseLedgers(evidence)
        .flatMap(({ changes }) => changes.filter(({ seenMs }) => seenMs < untilMs))
        .map(({ ledger, change, id, data }) => ({ ledger, change, id, data })),
    };
    return { expect, place, atMs: last.record.endMs, scope: scopes.turns[turn ?? -1] ?? scopes.case, shown };
  });
}

/** A program or a judge that was shown the conversation may repeat any of it. */
function quoted(text: string, { privacy }: Rules): string {
  return privacy.conversations === "omit" ? "(not shown)" : text;
}

export async function runCommands(grading: Grading): Promise<Finding[]> {
  const { rules, graders, signal } = grading;
  const findings = await graders.map(
    gradables(grading, ({ command }) => command),
    async ({ expect: { command = [] }, place, atMs, scope, shown }): Promise<Finding[]> => {
      const label = `expect.command${place}`;
      try {
        const input = stringifyJson({ case: rules.case.name, ...shown, variables: scope.values() });
        const exit = await runCommand(scope.command(command), { ...commandLimits, input, signal });
        if (exit.code === 0) return [];
        const printed = quoted(printedBy(exit), rules);
        return exit.code === 1
          ? [failed("command", `${label} failed: ${printed}`, { atMs })]
          : [inconclusive("command", `${label} exited ${exit.code}, and only 0 and 1 are verdicts: ${printed}`)];
      } catch (error) {
        signal.throwIfAborted();
        return [
          error instanceof FindingError ? error.finding : inconclusive("command", `${label}: ${messageOf(error)}`),
        ];
      }
    },
  );
  return findings.flat();
}

export async function judgeRubrics(
  grading: Grading,
  { suite: { judge: config }, http, redactor }: RunContext,
): Promise<{ findings: Finding[]; usage: Usage[] }> {
  const { rules, graders, signal } = grading;
  const usage: Usage[] = [];
  const findings = await graders.map(
    gradables(grading, ({ reply }) => reply?.rubric),
    async ({ expect, place, atMs, scope, shown }): Promise<Finding[]> => {
      if (!config) throw new Error("the suite has no judge");
      const [rubric, label] = [expect.reply?.rubric ?? "", `the reply${place} at ${formatDuration(atMs)}`];
      if (!/[\p{L}\p{N}]/u.test(scope.text(rubric))) {
        return [inconclusive("reply", `${label} has a rubric that is empty, and so checks nothing: "${rubric}"`)];
      }
      const { text, captured } = scope.instructions(rubric);
      const question = { rubric: redactor.text(text), evidence: redactor.data({ ...shown, variables: captured }) };
      const judgement = await askJudge(config, question, { http, variables: scope, signal });
      if (judgement.usage) usage.push(judgement.usage);
      if ("problem" in judgement) {
        const problem = judgement.problem.replace(/(?<=: ).*/s, (answer) => quoted(answer, rules));
        return [inconclusive("reply", `${label} has a rubric, but the judge ${problem}`)];
      }
      const message = `${label}: expected it to meet its rubric, but the judge says: ${quoted(judgement.reason, rules)}`;
      return judgement.passed ? [] : [failed("reply", message, { atMs, boundary: "termination" })];
    },
  );
  return { findings: findings.flat(), usage };
}
