import { runSuite } from "../../src/index.ts";
import { type SampleOptions, sampleSystem } from "../../test/support/sample.ts";
import { root } from "../../test/support/smoke.ts";
import type { Figure } from "../figure.ts";
import { measuredRun } from "./process.ts";

const runs = Number(process.env.BENCH_RUNS ?? 100);
const runsOfFaulty = Math.ceil(runs / 10);

/** The incident at half its length: a refund to a card outlasts the tool's timeout. */
const slow: SampleOptions = { refundLatency: "2.4s", env: { REFUND_TIMEOUT: "1.5s" } };

/** The releases that cases/ is meant to stop, each with the case that does. The rest need a fault, or customers. */
const faulty: [release: string, name: string, options?: SampleOptions][] = [
  ["retry-prompt", "refund-once", slow],
  ["retry-in-tool", "refund-once", slow],
  ["late-duplicate", "refund-once", { env: { REFUND_TIMEOUT: "3s" } }],
  ["claims-refund", "refund-once"],
  ["loose-arguments", "refund-once"],
  ["wrong-tool", "refund-once"],
  ["wrong-amount", "refund-once"],
  ["skips-confirmation", "refund-once"],
  ["repeats-action", "second-yes-refunds-nothing-more"],
  ["guesses-order", "unclear-order-gets-a-question"],
  ["stale-memory", "new-conversation-inherits-no-proposal"],
  ["endless-loop", "order-lookup-works"],
  ["expired-key", "order-lookup-works"],
  ["changed-tool-shape", "order-lookup-works"],
  ["changed-reply-shape", "reply-keeps-its-shape"],
];

function varied(seed: number, { env, ...options }: SampleOptions = {}) {
  return sampleSystem({ toolTimeout: "20s", ...options, env: { ...env, MODEL_SEED: String(seed) } });
}

async function goodRuns(seed: number, count: number) {
  const system = await varied(seed);
  const env = { ...system.env, SMOKE_SETTLE: "300ms", SMOKE_QUIET: "500ms" };
  const { report } = await measuredRun(`${root}cases`, system.agent.url, ["--repeat", String(count)], env).finally(
    system.close,
  );
  return report.cases.map((one) => ({ ...one, run: `${seed} ${one.repeat}` }));
}

async function faultyRunsNotFailed([release, name, options]: (typeof faulty)[number], seed: number) {
  const system = await varied(seed, { release, ...options });
  const env = { ...system.env, SMOKE_SETTLE: options ? "3s" : "300ms", SMOKE_QUIET: "500ms" };
  const { cases } = await runSuite(`${root}cases`, { env, cases: [name], repeat: runsOfFaulty }).finally(system.close);
  const missed = cases.filter(({ verdict }) => verdict !== "failed");
  for (const { verdict } of missed) console.error(`${release}: ${verdict}`);
  return missed.length;
}

export async function measure(): Promise<Figure[]> {
  const cases = (await Promise.all([1, 2].map((seed) => goodRuns(seed, Math.ceil(runs / 2))))).flat();
  const missed = cases.filter(({ verdict }) => verdict !== "passed");
  for (const { name, findings } of missed) console.error(`${name}: ${findings[0]?.message}`);
  const runsOf = (some: typeof cases) => new Set(some.map(({ run }) => run)).size;
  const count = (shows: (timeline) => boolean) => [cases.filter(({ timeline }) => shows(timeline)).length];
  let notFailed = 0;
  for (const [index, one] of faulty.entries()) notFailed += await faultyRunsNotFailed(one, index);
  return [
    {
      name: `A model that asks back and slips: runs of cases/ that did not pass, of ${runsOf(cases)}`,
      samples: [runsOf(missed)],
      atMost: 0,
    },
    {
      name: `Of their ${cases.length} cases, those with an answer`,
      samples: count(({ turns }) => turns.some(({ answer }) => answer)),
    },
    {
      name: "And those with a corrected argument",
      samples: count(({ toolCalls }) => toolCalls.some(({ error }) => /invalid arguments/.test(error))),
    },
    {
      name: `Its ${faulty.length} faulty releases: runs that did not fail, of ${faulty.length * runsOfFaulty}`,
      samples: [notFailed],
      atMost: 0,
    },
  ];
}
