import type { RunEvent } from "../../src/api/event.ts";
import { type RunOptions, runSuite } from "../../src/runner/run.ts";
import { loadSuite } from "../../src/suite/load.ts";
import { type Behaviour, type ShopOptions, shop } from "../support/shop.ts";

type Shop = Awaited<ReturnType<typeof shop>>;

interface Options extends ShopOptions, Partial<Pick<RunOptions, "failFast" | "signal" | "repeats" | "onEvent">> {
  suite?: (shop: Shop) => object;
  target?: (shop: Shop) => string;
  env?: Record<string, string>;
  vars?: Record<string, string>;
}

/** Runs a suite in this process against an agent that behaves as told. */
export async function runAgainst(behave: Behaviour, options: Options = {}) {
  const system = await shop(behave, options);
  try {
    const inputs = {
      env: options.env ?? {},
      vars: options.vars ?? {},
      target: options.target?.(system) ?? system.agent.url,
    };
    const { suite } = await loadSuite(system.suiteFile(options.suite?.(system)), inputs);
    const events: RunEvent[] = [];
    const onEvent = (event: RunEvent) => {
      events.push(event);
      options.onEvent?.(event);
    };
    const report = await runSuite({ ...options, suite, inputs, cases: suite.cases, onEvent });
    const result = report.cases[0]!;
    const checks = result.findings.map(({ check, verdict }) => `${check} ${verdict}`);
    const text = result.findings.map(({ message }) => message).join("\n");
    return { ...system, report, result, checks, text, events, turns: system.agent.requests.length };
  } finally {
    await system.close();
  }
}

export const withSettle = ({ parts }: Shop, settle: string) => ({
  ledgers: { refunds: { ...parts.ledgers.refunds, settle } },
});
export const withTraces = ({ parts }: Shop, changes: object) => ({ traces: { ...parts.traces, ...changes } });
