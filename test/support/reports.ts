import type { CaseResult, Report } from "../../src/api/report.ts";
import { overall } from "../../src/api/verdict.ts";

export function caseResult(changes: Partial<CaseResult> = {}): CaseResult {
  return {
    name: "order-status",
    verdict: "passed",
    durationMs: 1200,
    traceIds: [],
    findings: [],
    tags: [],
    attempts: 1,
    traced: true,
    timeline: { turns: [], toolCalls: [], wire: [], records: [] },
    ...changes,
  };
}

export function reportOf(cases: CaseResult[], changes: Partial<Report> = {}): Report {
  const verdict = overall(cases.map((result) => result.verdict));
  const startedAt = "2026-03-04T10:00:00.000Z";
  return { version: 1, run: "run-1", suite: "support-agent", verdict, startedAt, durationMs: 8012, cases, ...changes };
}

export const turn = { conversation: 0, traceId: "ab".repeat(16), spanId: "cd".repeat(8), startMs: 0, endMs: 6000 };
export const ledgerMessage = "refunds: expected 1 new record, found 2 (re_1, re_2)";

/** The tool gives up at 3 s, the agent retries and replies at 6 s, and the refunds land at 4.8 s and 7.8 s. */
export function incident(): CaseResult {
  const call = { name: "issue_refund", arguments: { order_id: "ord_1" }, ok: false, error: "timed out", turn: 0 };
  const post = { dependency: "payments", method: "POST", path: "/refunds", write: true, fingerprint: "f", status: 201 };
  const record = { ledger: "refunds", change: "added", data: { amount: 2000 } } as const;
  return caseResult({
    name: "refund-once",
    verdict: "failed",
    durationMs: 7904,
    startedAt: "2026-03-04T10:00:00.100Z",
    traceIds: [turn.traceId],
    firstBoundary: "execution",
    findings: [
      { check: "side-effects", verdict: "failed", message: "issue_refund ran 2 times for ord_1", atMs: 3000 },
      { check: "ledger", verdict: "failed", message: ledgerMessage, atMs: 7800 },
    ],
    timeline: {
      turns: [{ ...turn, say: "Please refund my order.", reply: "I could not confirm the refund." }],
      toolCalls: [
        { ...call, startMs: 0, endMs: 3000 },
        { ...call, startMs: 3000, endMs: 6000 },
      ],
      wire: [
        { ...post, idempotencyKey: "key-1", startMs: 0, endMs: 4800 },
        { ...post, idempotencyKey: "key-2", startMs: 3000, endMs: 7800 },
      ],
      records: [
        { ...record, id: "re_1", seenMs: 4800 },
        { ...record, id: "re_2", seenMs: 7800 },
      ],
    },
  });
}

export function untraced(changes: Partial<CaseResult> = {}) {
  const findings = [{ check: "evidence", verdict: "inconclusive", message: "no trace arrived in 30 s" }] as const;
  return caseResult({ name: "cancel-order", verdict: "inconclusive", findings: [...findings], ...changes });
}

/** A failed case with this text in every place that an agent or a dependency can fill. */
export function caseSaying(text: string): CaseResult {
  const times = { startMs: 0, endMs: 10 };
  const request = { dependency: "payments", method: "POST", write: true, fingerprint: "f" };
  return caseResult({
    name: "spoken-to",
    verdict: "failed",
    findings: [{ check: "reply", verdict: "failed", message: text }],
    earlierFindings: [{ check: "reply", verdict: "failed", message: text }],
    warnings: [text],
    usage: [{ model: text, inputTokens: 1, outputTokens: 1 }],
    timeline: {
      turns: [
        { ...turn, say: text, reply: text },
        { ...turn, request: text, error: text },
      ],
      toolCalls: [
        { name: text, arguments: { [text]: text }, result: [text], error: text, ok: false, turn: 0, ...times },
      ],
      wire: [{ ...request, path: text, idempotencyKey: text, fault: text, ...times }],
      records: [{ ledger: "refunds", id: text, data: { note: text }, change: "added", seenMs: 5 }],
    },
  });
}

export function gateReport(verdict: "passed" | "failed" = "failed"): Report {
  const score = (ms: number) => ({ conversation: true, latenciesMs: [ms, ms * 1.7], watched: true });
  const passes = Array.from({ length: 19 }, (_, index) =>
    caseResult({ name: `case-${index}`, repeat: 1, score: score(400 + index * index * 5) }),
  );
  const metrics = {
    taskSuccess: 0.95,
    toolCallAccuracy: 0.975,
    policyViolations: 0,
    p95Latency: 3400,
    costPerConversation: null,
    maxDrop: 0.04,
    duplicateWrites: 1,
    passHatK: [0.95, 0.9],
    taskSuccessInterval: { low: 0.7639, high: 0.9911 },
    toolSelectionAccuracy: 0.975,
    argumentCorrectness: 1,
    unnecessaryCallRate: 0.025,
    confusionMatrix: [
      { expected: "get_order", called: "get_order", count: 20 },
      { expected: "issue_refund", called: "issue_refund", count: 17 },
      { expected: "issue_refund", called: "cancel_order", count: 2 },
      { expected: null, called: "issue_refund", count: 1 },
    ],
    runs: 20,
  };
  const gate = {
    judgements: [
      { name: "taskSuccess", verdict: "passed", value: 0.95, limit: 0.95, bound: "min", message: "95% passed" },
      { name: "toolCallAccuracy", verdict, value: 0.975, limit: 0.98, bound: "min", message: "97.5% is below 98%" },
      { name: "p95Latency", verdict: "passed", value: 3400, limit: 6000, bound: "max", message: "3.4 s" },
      {
        name: "costPerConversation",
        verdict: "not-judged",
        value: null,
        limit: 0.04,
        bound: "max",
        message: "no prices",
      },
    ],
    problems: [],
    plan: { digest: "d", cases: [], repeats: 1, mode: "replay", thresholds: {} },
    baseline: { run: "run-0", metrics: { ...metrics, taskSuccess: 0.99, p95Latency: 2100 } },
  } satisfies Report["gate"];
  return reportOf([...passes, { ...incident(), repeat: 1, score: score(3500) }], { verdict, seed: 7, metrics, gate });
}
