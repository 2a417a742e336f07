import type { Usage } from "../api/evidence.ts";
import type { Finding } from "../api/finding.ts";
import type { CaseResult } from "../api/report.ts";
import type { ToolExpectation } from "../api/suite/expect.ts";
import { overall } from "../api/verdict.ts";
import { groupBy } from "../checks/evidence.ts";
import type { CaseFile } from "./case-file.ts";

/** What a case, or one of its turns, expects of the tool calls, with variables expanded. */
export interface ExpectedCalls {
  turn?: number;
  tools: Record<string, ToolExpectation>;
  sequence?: string[];
}

export function expectedCalls({ evidence }: CaseFile): ExpectedCalls[] {
  const all = [
    ...evidence.turns.map(({ expect }, turn) => ({ expect, turn })),
    { expect: evidence.expect, turn: undefined },
  ];
  return all.flatMap(({ expect, turn }) =>
    expect?.tools || expect?.sequence ? { turn, tools: expect.tools ?? {}, sequence: expect.sequence } : [],
  );
}

/** `findings` is in order of cause. */
export function verdictOf(findings: readonly Finding[]): Pick<CaseResult, "verdict" | "firstBoundary"> {
  return {
    verdict: overall(["passed", ...findings.map(({ verdict }) => verdict)]),
    firstBoundary: findings.find(({ verdict, boundary }) => verdict === "failed" && boundary)?.boundary,
  };
}

export function evidenceOf(
  file: CaseFile,
): Pick<CaseResult, "traceIds" | "startedAt" | "timeline" | "traced" | "usage" | "warnings"> {
  const { turns, wire } = file.evidence;
  const traced = turns.length > 0 && turns.every((turn) => turn.traced);
  const usage = totalUsage([...file.usage.values()].flat());
  return {
    traceIds: turns.map(({ record }) => record.traceId),
    startedAt: file.zero === undefined ? undefined : new Date(file.zero).toISOString(),
    timeline: {
      turns: turns.map(({ record }) => record),
      toolCalls: turns.flatMap(({ calls }) => calls.map(({ spanIds: _, ...call }) => call)),
      wire,
      records: [...file.records.values()],
    },
    traced,
    usage: traced && usage.length > 0 ? usage : undefined,
    warnings: file.warnings.length > 0 ? file.warnings : undefined,
  };
}

function totalUsage(parts: readonly Usage[]): Usage[] {
  return groupBy(parts, ({ model }) => model).map((group) => ({
    model: group[0]?.model,
    inputTokens: group.reduce((sum, { inputTokens }) => sum + inputTokens, 0),
    outputTokens: group.reduce((sum, { outputTokens }) => sum + outputTokens, 0),
  }));
}
