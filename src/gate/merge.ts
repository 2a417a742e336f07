import type { GateReport } from "../api/gate-report.ts";
import type { CaseResult, Report } from "../api/report.ts";
import { UsageError } from "../base/errors.ts";
import { clip } from "../base/text.ts";
import { judgeGate, type Terms } from "./judge.ts";
import type { Shard } from "./plan.ts";

export interface Part {
  /** Names it in errors. */
  source: string;
  report: Report;
}

export const interrupted = "the run was interrupted";

function shardOf({ source, report }: Part): Terms & { shard: Shard } {
  const { gate } = report;
  if (!gate?.shard) throw new UsageError(`${source} is not a shard: it must come from smoke gate --shard I/N`);
  return { ...gate, shard: gate.shard };
}

function requireOneGate(first: Part, other: Part): void {
  const facts = (part: Part): Record<string, unknown> => {
    const { plan, shard } = shardOf(part);
    const { suite, seed, revision } = part.report;
    const { digest, cases, repeats, mode } = plan;
    return {
      suite: [suite, digest],
      "selection of cases": cases,
      "number of repeats": repeats,
      mode,
      seed,
      revision,
      "number of shards": shard.count,
    };
  };
  const [mine, theirs] = [facts(first), facts(other)];
  const differing = Object.keys(mine).find((key) => JSON.stringify(mine[key]) !== JSON.stringify(theirs[key]));
  if (differing)
    throw new UsageError(`${first.source} and ${other.source} are not shards of one gate: the ${differing} differs`);
}

function shardProblems(indexes: readonly number[], count: number): string[] {
  const all = Array.from({ length: Math.min(count, 100_000) }, (_, index) => index + 1);
  const missing = all.filter((index) => !indexes.includes(index));
  const repeated = [...new Set(indexes.filter((index, at) => indexes.indexOf(index) !== at))];
  const say = (list: number[], what: string): string[] =>
    list.length > 0
      ? [
          `${list.length > 1 ? "shards" : "shard"} ${clip(list.join(", "))} of ${count} ${list.length > 1 ? "are" : "is"} ${what}`,
        ]
      : [];
  return [...say(missing, "missing"), ...say(repeated, "given more than once")];
}

/** One gate from its shards, judged anew from their runs. */
export function mergeShards(given: readonly Part[], baseline?: Terms["baseline"]): Report & GateReport {
  const parts = [...given].sort((a, b) => shardOf(a).shard.index - shardOf(b).shard.index);
  const [first] = parts;
  if (!first) throw new UsageError("there is no shard to merge");
  for (const other of parts) requireOneGate(first, other);
  const shards = parts.map(shardOf);
  const { plan, shard } = shardOf(first);

  const positions = new Map(plan.cases.map((name, position) => [name, position]));
  const place = ({ name, repeat = 1 }: CaseResult): number => repeat * positions.size + (positions.get(name) ?? 0);
  const cases = parts.flatMap(({ report }) => report.cases).sort((a, b) => place(a) - place(b));
  const problems = [
    ...shardProblems(
      shards.map((one) => one.shard.index),
      shard.count,
    ),
    ...shards
      .filter((one) => one.problems.includes(interrupted))
      .map((one) => `shard ${one.shard.index} was interrupted`),
  ];
  const startedAt = parts.map(({ report }) => report.startedAt).sort()[0] ?? "";
  const ends = parts.map(
    ({ report }) => (Date.parse(report.startedAt) - Date.parse(startedAt) || 0) + report.durationMs,
  );
  return judgeGate(
    { ...first.report, startedAt, durationMs: Math.max(...ends), cases },
    { plan, problems, baseline: baseline ?? shards.find((one) => one.baseline)?.baseline },
  );
}
