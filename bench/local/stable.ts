import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { noCandidate } from "../../src/api/watch-job.ts";
import { byAttribute } from "../../src/live/identity.ts";
import { Watcher } from "../../src/live/watch.ts";
import { order } from "../../test/rollout/simulation/happenings.ts";
import { WatchedRollout } from "../../test/rollout/simulation/release.ts";
import { airlineTools, recordings, spansOf } from "../../test/support/airline.ts";
import { liveSuite, refundRule, turn } from "../../test/support/live.ts";
import { seeded } from "../../test/support/live-rollout.ts";
import type { Figure } from "../figure.ts";

const days = Number(process.env.BENCH_DAYS ?? 30);
const conversationsADay = 10_000;
const dayMs = 86_400_000;

/** Recorded conversations of a real model, through `decide` and the real engine, with an unchanged release each day. */
function month(): Figure[] {
  const random = seeded(Number(process.env.BENCH_SEED ?? 1));
  // No rule reads what was said, or a result that is no error, and reading them is much of the cost.
  const all = recordings().map((one) => ({
    ...one,
    traj: one.traj.map((message) => (message.content?.startsWith("Error") ? message : { ...message, content: "ok" })),
  }));
  const tools = Object.fromEntries(
    Object.entries(airlineTools).map(([name, rule]) => [name, { ...rule, critical: true }]),
  );
  // Each conversation has a user of its own and is over in seconds, so a longer window would find nothing more.
  const rollout = new WatchedRollout({ rules: liveSuite({ tools, live: { window: "1m" } }), weights: [5, 25], random });
  for (let day = 0; day < days; day++) {
    for (let index = 0; index < conversationsADay; index++) {
      if (index === conversationsADay / 2) rollout.edit("prompt", `day ${day}`);
      // Ten conversations at 5% take longer than a step waits, so somebody lets it go on.
      if (rollout.status.phase === "Paused") rollout.world = order(rollout.world, "promote", rollout.status);
      rollout.serve((served) => spansOf(all[Math.floor(random() * all.length)]!, served));
      if (index % 2 === 1) rollout.pass((2 * dayMs) / conversationsADay);
    }
  }
  const count = (wanted: string) => [rollout.events.filter(({ reason }) => reason === wanted).length];
  const name = `Airline, ${days} days of ${conversationsADay} conversations`;
  return [
    { name: `${name}: releases promoted`, samples: [count("Promoted")[0]! - 1] },
    { name: `${name}: false alarms`, samples: count("StableFailing"), atMost: 1 },
    { name: `${name}: undos`, samples: count("Undone"), atMost: 0 },
  ];
}

/** A rollout's watch at 100 spans a simulated second, with a duplicate in one conversation of 100. Prints its memory. */
function weigh() {
  const revisions = { ...byAttribute("service.version"), roles: { stable: "v1", candidate: noCandidate } };
  const rules = liveSuite({ tools: { refund: { ...refundRule, critical: true }, lookup: {} } });
  const watcher = new Watcher({ rules, revisions, job: {}, onEvent: (event) => void JSON.stringify(event) }, 0);
  let [now, orders] = [0, 0];
  const weights: number[] = [];
  for (const spans of [1e6, 1e7]) {
    while (watcher.engine.judge.tally.totals.spans < spans) {
      now += 1000;
      for (let left = 33; left > 0; left--) {
        const args = { order: `o${++orders}` };
        const calls = [{ tool: orders % 100 ? "lookup" : "refund", args }, { args }];
        watcher.engine.add(turn({ conversation: args.order, revision: "v1", at: now - 1000, calls }), now);
      }
      watcher.tick(now);
    }
    globalThis.gc!();
    weights.push(process.memoryUsage().heapUsed);
  }
  console.log(JSON.stringify(weights));
}

function memory(): Figure[] {
  const args = [...process.execArgv, "--expose-gc", fileURLToPath(import.meta.url), "weigh"];
  const [early, late] = JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" }));
  return [
    { name: "Watch: live heap after 1 million spans", samples: [early / 2 ** 20], unit: "MiB" },
    { name: "Watch: live heap after 10 million spans, over that", samples: [late / early], atMost: 1.1 },
  ];
}

export async function measure(): Promise<Figure[]> {
  return [...month(), ...memory()];
}

if (process.argv[2] === "weigh") weigh();
