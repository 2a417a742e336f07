import type { Span } from "../../src/adapters/traces/span.ts";
import type { StableRecord } from "../../src/api/live.ts";
import { suiteSchema } from "../../src/api/suite/suite.ts";
import { loadCel } from "../../src/base/cel.ts";
import { Engine } from "../../src/live/engine.ts";
import { byAttribute } from "../../src/live/identity.ts";
import { type Limits, limits } from "../../src/live/limits.ts";
import { reportOf } from "../../src/live/report.ts";
import { span, toolSpan } from "./spans.ts";

await loadCel();

export const roles = { stable: "v1", candidate: "v2" };
export const refundRule = { sideEffect: true, subject: "$.order" };

export const liveSuite = (more: object = {}) =>
  suiteSchema.parse({ version: 1, name: "shop", tools: { refund: refundRule, lookup: {} }, ...more });

export interface CallSpec {
  tool?: string;
  /** Null if they were not recorded. */
  args?: object | null;
  result?: unknown;
  error?: string;
  attributes?: object;
}

export interface TurnSpec {
  conversation?: string;
  user?: string;
  /** Null if its spans do not say. */
  revision?: string | null;
  calls?: CallSpec[];
  at?: number;
  took?: number;
  root?: Partial<Span>;
}

let turns = 0;

/** The spans of one turn in the order in which they end: its calls, and then the agent's span. Each is later than the last. */
export function turn({ conversation, user, revision = "v2", calls = [], took = 900, root, at }: TurnSpec = {}): Span[] {
  const traceId = `a${(++turns).toString(16).padStart(31, "0")}`;
  const idOf = (index: number) => turns.toString(16).padStart(10, "0") + index.toString(16).padStart(6, "0");
  const startMs = at ?? 1_700_000_000_000 + turns * 1000;
  const shared = { traceId, resource: { "service.name": "agent", ...(revision && { "service.version": revision }) } };
  const made = calls.map(({ tool = "refund", args = { order: "A", amount: 5 }, result, error, attributes }, index) =>
    toolSpan(idOf(index + 1), idOf(0), tool, {
      ...{ ...shared, startMs: startMs + 10 + index * 50, endMs: startMs + 40 + index * 50 },
      ...(error && { status: "error", statusMessage: error }),
      attributes: {
        ...(args && { "gen_ai.tool.call.arguments": JSON.stringify(args) }),
        ...(!error && { "gen_ai.tool.call.result": JSON.stringify(result ?? { id: "re_1" }) }),
        ...attributes,
      },
    }),
  );
  const attributes = {
    "gen_ai.operation.name": "invoke_agent",
    ...(conversation && { "gen_ai.conversation.id": conversation }),
    ...(user && { "user.id": user }),
    ...root?.attributes,
  };
  return [
    ...made,
    span(idOf(0), undefined, { name: "root", ...shared, startMs, endMs: startMs + took, ...root, attributes }),
  ];
}

export interface Setting {
  suite?: object;
  compared?: boolean;
  by?: string;
  limits?: Partial<Limits>;
  warmUpMs?: number;
  baseline?: StableRecord;
  readsLedgers?: boolean;
}

export function engineFor({ suite: more, compared, by = "service.version", limits: own, ...rest }: Setting = {}) {
  const suite = liveSuite(more);
  const revisions = { ...byAttribute(by), roles: compared ? roles : undefined };
  const engine = new Engine({ rules: suite, revisions, ...rest, limits: { ...limits, ...own } });
  const context = { suite, inputs: { env: {}, vars: {} }, startedAt: "2026-01-01T00:00:00.000Z", durationMs: 1000 };
  return { engine, report: () => reportOf(engine.judge, { command: "scan", ...context }) };
}

/** A span beneath another, at its time and of its service. */
export function beneath(parent: Span, label: string, more: Partial<Span> = {}): Span {
  const { traceId, spanId, startMs, endMs, resource } = parent;
  return span(label, spanId, { traceId, startMs, endMs, resource, ...more });
}

export const many = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

/** The report of a scan of these batches. */
export function scanned(batches: Span[][], setting?: Setting) {
  const { engine, report } = engineFor(setting);
  for (const batch of batches) engine.add(batch, 0);
  engine.finish(0);
  return report();
}

/** A watch of v2 beside v1, on a clock that the test moves. Both steps give the findings that they set off. */
export function watching(setting?: Setting) {
  const { engine, report } = engineFor({ compared: true, ...setting });
  let now = 0;
  const wait = (ms: number) => {
    now += ms;
    engine.advance(now);
    return engine.judge.rule();
  };
  wait(0);
  const send = (...batches: Span[][]) => {
    for (const batch of batches) engine.add(batch, now);
    return wait(50);
  };
  return { engine, send, wait, report, counts: () => engine.counts(now), now: () => now };
}
