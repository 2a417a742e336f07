import { turnsOf } from "../../src/api/suite/case.ts";
import { suiteSchema } from "../../src/api/suite/suite.ts";
import type { Evidence, TurnEvidence } from "../../src/checks/evidence.ts";
import { inOrderOfCause, judge } from "../../src/checks/judge.ts";

type Call = { name: string } & Record<string, unknown>;

interface TurnPlan extends Record<string, unknown> {
  calls?: Call[];
  reply?: string;
  body?: unknown;
  traced?: boolean;
}

interface Plan {
  suite?: object;
  tools?: object;
  /** By default, any side-effect tool is allowed. */
  expect?: object;
  turns: TurnPlan[];
  /** Records of the ledger `book`; each is new unless it has a `change`. */
  records?: Record<string, unknown>[];
  /** What the ledger's query is narrowed by. */
  about?: string[];
  /** What the case was set up with; by default the order A. */
  variables?: string[];
  user?: string;
  final?: boolean;
  wire?: Evidence["wire"];
}

export const call = (name: string, input?: object, more: object = {}): Call => ({
  name,
  arguments: input,
  result: {},
  ok: true,
  ...more,
});
export const timedOut = { ok: false, error: "timed out", result: undefined };

/** Judges a conversation. Calls follow one another at 100 ms intervals, and turns at 1 s. */
export function judged(plan: Plan) {
  const { suite: more, tools, turns, records, about, variables = ["A"], final = true, wire = [] } = plan;
  const writers = Object.entries(tools ?? {}).filter(([, rule]) => rule.sideEffect);
  const { expect = { tools: Object.fromEntries(writers.map(([name]) => [name, { min: 0 }])) } } = plan;
  const written = turns.map(({ calls, reply, body, traced, ...turn }) => ({ say: "…", ...turn }));
  const ledgers = { book: { url: "u", records: "$" } };
  const suite = suiteSchema.parse({
    version: 1,
    name: "s",
    tools,
    ledgers,
    ...more,
    cases: [{ name: "c", turns: written, expect }],
  });
  const testCase = suite.cases[0]!;
  let conversation = 0;
  const evidence = turnsOf(testCase).map((turn, index): TurnEvidence => {
    const { calls = [], reply = "Done.", body = {}, traced = true } = turns[index]!;
    if (turn.newConversation) conversation += 1;
    const startMs = index * 1000;
    const times = (position: number) => ({
      startMs: startMs + 100 * (position + 1),
      endMs: startMs + 100 * (position + 1) + 50,
    });
    return {
      ...turn,
      expectUntil: index,
      record: { conversation, traceId: `t${index}`, spanId: "p", say: String(turn.say), startMs, endMs: startMs + 900 },
      reply: { status: 200, text: reply, body },
      calls: calls.map((one, position) => ({ ok: true, turn: index, ...times(position), ...one })),
      traced,
      user: plan.user,
    };
  });
  const changes = (records ?? []).map(({ change = "added", before, gone, ...data }, index) => ({
    gone,
    before,
    key: `r${index + 1}`,
    ledger: "book",
    id: `r${index + 1}`,
    data,
    change,
    seenMs: 1000 * (index + 1),
  }));
  const gathered = {
    turns: evidence,
    finished: true,
    expect: testCase.expect,
    ledgers: records ? [{ ledger: "book", about, changes, final }] : [],
    variables,
    wire,
    reports: { witnesses: [], wire: [], commands: [], rubrics: [] },
  };
  const rules = { ...suite, case: testCase };
  const findings = inOrderOfCause(judge(gathered, rules));
  const checks = findings.map(({ check, verdict }) => (verdict === "failed" ? check : `${check}?`));
  return { findings, checks, first: findings[0], evidence: gathered, rules };
}
