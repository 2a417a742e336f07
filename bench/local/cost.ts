import { setTimeout as sleep } from "node:timers/promises";
import { folder } from "../../test/support/folder.ts";
import { shop } from "../../test/support/shop.ts";
import { type Figure, repeat } from "../figure.ts";
import { measuredRun } from "./process.ts";
import { promptfoo, setups } from "./promptfoo.ts";
import { defaultSuite, numbered } from "./suite.ts";

const settleSeconds = 10;
const thinkingMs = 300;

/** Twenty passing cases. The agent exports at once, since promptfoo's defaults do not wait for a trace. */
export async function measure(): Promise<Figure[]> {
  const system = await shop(({ refund }) => sleep(thinkingMs).then(() => refund()));
  const messages = numbered(20);
  const suite = defaultSuite(system, messages);
  const database = folder();
  // Its first run sets up a database, which a later one does not pay for.
  await promptfoo(system, messages.slice(0, 1), "defaults", database);
  const rounds = await repeat(Number(process.env.BENCH_ROUNDS ?? 5), async () => {
    const ours = await measuredRun(suite, system.agent.url);
    const defaults = await promptfoo(system, messages, "defaults", database);
    const expert = await promptfoo(system, messages, "expert", database);
    if (ours.code !== 0 || defaults.code !== 0 || expert.code !== 0) throw new Error("a correct agent did not pass");
    const slowest = Math.max(...ours.report.cases.map(({ timeline }) => timeline.turns.at(-1).endMs)) / 1000;
    return { ours, defaults, expert, floor: slowest + settleSeconds };
  }).finally(system.close);
  const of = (pick: (round: (typeof rounds)[number]) => number) => rounds.map(pick);
  return [
    { name: "20 cases: wall time over its floor", samples: of(({ ours, floor }) => ours.wall / floor), atMost: 1.15 },
    { name: "20 cases: wall time", samples: of(({ ours }) => ours.wall), unit: "s" },
    { name: "20 cases: CPU", samples: of(({ ours }) => ours.cpu), unit: "s" },
    { name: "20 cases: peak memory", samples: of(({ ours }) => ours.memory), unit: "MiB" },
    ...setups.flatMap((setup): Figure[] => [
      { name: `Wall time over promptfoo's (${setup})`, samples: of((round) => round.ours.wall / round[setup].wall) },
      {
        name: `CPU over promptfoo's (${setup})`,
        samples: of((round) => round.ours.cpu / round[setup].cpu),
        atMost: 0.5,
      },
      {
        name: `Peak memory over promptfoo's (${setup})`,
        samples: of((round) => round.ours.memory / round[setup].memory),
        atMost: 0.5,
      },
    ]),
  ];
}
