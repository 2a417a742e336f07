import { release } from "../../test/rollout/simulation/release.ts";
import { airlineTools, recordings, spansOf } from "../../test/support/airline.ts";
import { liveSuite, many, scanned } from "../../test/support/live.ts";
import { seeded } from "../../test/support/live-rollout.ts";
import type { Figure } from "../figure.ts";

const rollouts = Number(process.env.BENCH_ROLLOUTS ?? 400);
const suite = { tools: airlineTools };
/** Stable and the candidate double the same tool, since any other would fail the candidate at its first duplicate. */
const commonest = "update_reservation_flights";
const percent = (part: number, whole: number) => ({ samples: [(100 * part) / whole], unit: "%" });

/** Recorded conversations of a real model, through `decide` and the real engine on a simulated clock. */
export async function measure(): Promise<Figure[]> {
  const [all, random, rules] = [recordings(), seeded(Number(process.env.BENCH_SEED ?? 1)), liveSuite(suite)];
  const drawn = () => all[Math.floor(random() * all.length)]!;

  /** Of 2,000 conversations, in which stable doubles so many writes. */
  function recordOf(doubled: number) {
    const draws = many(2000, (index) =>
      spansOf(drawn(), { revision: "v1", at: index * 2000, doubles: (tool) => tool === commonest && doubled-- > 0 }),
    );
    return scanned(
      draws.flatMap(({ turns }) => turns),
      { suite, compared: true },
    ).record;
  }

  const whole = scanned(
    all.flatMap((one, index) => spansOf(one, { revision: "v2", at: index * 2000 }).turns),
    { suite },
  );
  const figures: Figure[] = [
    { name: "Airline: conversations called harmed, of 200", samples: [whole.signals[0]!.harmed], atMost: 0 },
    { name: "Airline: those listed as possibly harmed", samples: [whole.signals[0]!.possiblyHarmed!] },
  ];
  const records = many(10, () => recordOf(0));
  for (const weights of [
    [5, 25, 100],
    [25, 50, 100],
  ]) {
    for (const hasRecord of [true, false]) {
      const ended = many(rollouts, (index) =>
        release({
          rules,
          weights,
          random,
          baseline: hasRecord ? records[index % records.length] : undefined,
          customer: (served) => spansOf(drawn(), served),
        }),
      );
      const having = (how: string) => ended.filter(({ ending }) => ending === how).length;
      const held = ended.reduce((sum, { heldSteps }) => sum + heldSteps.size, 0);
      const steps = ended.reduce((sum, { status }) => sum + Math.min(weights.length, status.history[0]!.step), 0);
      const name = `Airline, ${rollouts} unchanged releases over ${weights.join(", ")}% with ${hasRecord ? "a" : "no"} record`;
      figures.push(
        { name: `${name}: rolled back`, ...percent(having("RolledBack"), rollouts), atMost: hasRecord ? 2 : 5 },
        { name: `${name}: steps that waited for more customers`, ...percent(held, steps), atMost: 10 },
        { name: `${name}: paused for a person`, ...percent(having("Paused"), rollouts) },
      );
    }
  }
  const once = many(10, () => recordOf(1));
  const doubling = many(rollouts, (index) =>
    release({
      ...{ rules, weights: [5, 25, 100], random, baseline: once[index % once.length] },
      customer: (served) =>
        spansOf(drawn(), { ...served, doubles: (tool) => served.isCandidate && tool === commonest && random() < 0.25 }),
    }),
  );
  const promoted = doubling.filter(({ ending }) => ending === "Promoted");
  const name = "Airline, a candidate that doubles one write in four where stable did so once in 2,000";
  return [
    ...figures,
    { name: `${name}: customers harmed`, samples: doubling.map(({ harmed }) => harmed), atMost: 3 },
    { name: `${name}: promoted`, ...percent(promoted.length, rollouts) },
    {
      name: `${name}: promoted though it had harmed`,
      ...percent(promoted.filter(({ harmed }) => harmed > 0).length, rollouts),
    },
  ];
}
