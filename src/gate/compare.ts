import type { CaseResult, Report } from "../api/report.ts";
import { overall, type Verdict } from "../api/verdict.ts";
import { isObject, mapLeaves, stringifyJson } from "../base/json.ts";
import { runsByCase } from "./metrics.ts";
import { mean, percentile, sum } from "./statistics.ts";

/** What one version did in one case. Ids and times that are new on each run are shown as `<id1>` and `<time>`. */
export interface Side {
  verdict: Verdict;
  findings: string[];
  /** Null when they are not known. */
  toolCalls: string[] | null;
  /** Changes to ledgers, and writes that the proxy saw. */
  effects: string[];
  /** The median over the repeats, of all turns together. */
  latencyMs: number | null;
  tokens: number | null;
  cost: number | null;
}

export type Aspect = "verdict" | "toolCalls" | "effects" | "latency" | "cost";

export interface Comparison {
  version: 1;
  suite: string;
  /** `failed`: a case passes on the first version and fails on the second. */
  verdict: Verdict;
  targets: [string, string];
  cases: { name: string; differences: Aspect[]; a: Side; b: Side }[];
}

const word = /[\w-]+/g;
const isoTime = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)/g;
const idLike = /^[a-z]+[_-][\w-]*\d|^[a-z]+_\w{12,}$|^(?=.*\d)(?=.*[a-z])[\w-]{8,}$|^\d{10,}$/i;

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => [key, sorted(value[key])]),
  );
}

/** Each side has fixtures of its own, so their ids are numbered in the order in which they turn up. */
function namer(run: CaseResult, other: CaseResult): (value: unknown) => unknown {
  const names = new Map<string, string>();
  const name = (id: string): string => names.get(id) ?? names.set(id, `<id${names.size + 1}>`).get(id) ?? id;
  const said = ({ timeline }: CaseResult): string[] => timeline.turns.flatMap(({ say = "" }) => say.match(word) ?? []);
  const theirs = said(other);
  for (const [at, one] of said(run).entries()) if (theirs[at] !== undefined && theirs[at] !== one) name(one);
  const shared = new Set(stringifyJson(other.timeline).match(word));
  const rename = (one: string): string =>
    names.has(one) || (one.length <= 200 && idLike.test(one) && !shared.has(one)) ? name(one) : one;
  return (value) =>
    mapLeaves(sorted(value), (leaf) => {
      if (typeof leaf === "string") return leaf.replace(isoTime, "<time>").replace(word, rename);
      if (typeof leaf !== "number") return leaf;
      return (
        names.get(String(leaf)) ??
        (/^[12]\d{9}(\d{3})?$/.test(String(leaf)) && !shared.has(String(leaf)) ? "<time>" : leaf)
      );
    });
}

function doings(run: CaseResult, other: CaseResult): Pick<Side, "toolCalls" | "effects"> {
  const { toolCalls, records, wire } = run.timeline;
  const [inCalls, inEffects] = [namer(run, other), namer(run, other)];
  const calls = toolCalls.map(
    (call) =>
      `${call.name}${call.arguments === undefined ? "" : ` ${stringifyJson(inCalls(call.arguments))}`}${call.ok ? "" : " (failed)"}`,
  );
  const changes = [...records]
    .sort((a, b) => a.ledger.localeCompare(b.ledger))
    .map(({ ledger, change, id, data }) => {
      const fields = isObject(data)
        ? Object.fromEntries(
            Object.entries(data).filter(
              ([key, value]) => !/(id|ref|reference|no|number)$/i.test(key) || String(value) !== id,
            ),
          )
        : data;
      return `${ledger}: ${change} ${stringifyJson(inEffects(fields))}`;
    });
  const writes = wire
    .filter(({ write }) => write)
    .map(({ dependency, method, path }) => `${dependency}: ${method} ${inEffects(path)}`);
  return { toolCalls: run.traced ? calls : null, effects: [...writes, ...changes] };
}

/** Of several repeats, the one that went worst shows the most. */
function shown(runs: readonly CaseResult[]): CaseResult | undefined {
  const verdict = overall(runs.map((run) => run.verdict));
  return runs.find((run) => run.verdict === verdict);
}

function sideOf(run: CaseResult, runs: readonly CaseResult[], other: CaseResult): Side {
  const talked = runs.flatMap(({ score }) => (score?.latenciesMs.length ? sum(score.latenciesMs) : []));
  return {
    verdict: run.verdict,
    findings: run.findings.map(({ message }) => message),
    ...doings(run, other),
    latencyMs: percentile(talked, 50),
    tokens: mean(
      runs.flatMap(({ usage }) => (usage ? sum(usage.map((one) => one.inputTokens + one.outputTokens)) : [])),
    ),
    cost: mean(runs.flatMap(({ score }) => score?.cost ?? [])),
  };
}

function isApart(a: number | null, b: number | null, part: number, least = 0): boolean {
  return a !== null && b !== null && Math.abs(a - b) > Math.max(least, part * Math.min(a, b));
}

function differencesOf(a: Side, b: Side): Aspect[] {
  const aspects: Record<Aspect, boolean> = {
    verdict: a.verdict !== b.verdict,
    toolCalls: String(a.toolCalls) !== String(b.toolCalls),
    effects: String(a.effects) !== String(b.effects),
    latency: isApart(a.latencyMs, b.latencyMs, 0.25, 250),
    cost: isApart(a.cost, b.cost, 0.1) || isApart(a.tokens, b.tokens, 0.1),
  };
  return (Object.keys(aspects) as Aspect[]).filter((aspect) => aspects[aspect]);
}

export function compareReports(first: Report, second: Report): Comparison {
  const seconds = runsByCase(second.cases);
  const cases = [...runsByCase(first.cases)].flatMap(([name, runsA]) => {
    const runsB = seconds.get(name) ?? [];
    const [runA, runB] = [shown(runsA), shown(runsB)];
    if (!runA || !runB) return [];
    const [a, b] = [sideOf(runA, runsA, runB), sideOf(runB, runsB, runA)];
    return { name, differences: differencesOf(a, b), a, b };
  });
  const verdicts = cases.map(({ a, b }): Verdict => {
    if (a.verdict === "passed" && b.verdict === "failed") return "failed";
    return a.verdict === "inconclusive" || b.verdict === "inconclusive" ? "inconclusive" : "passed";
  });
  return {
    version: 1,
    suite: first.suite,
    verdict: overall(verdicts),
    targets: [first.target ?? "", second.target ?? ""],
    cases,
  };
}
