import { release } from "../../test/rollout/simulation/release.ts";
import { airlinePolicy, hasWrongWrite, recordings, spansOf } from "../../test/support/airline.ts";
import { liveSuite, many, scanned } from "../../test/support/live.ts";
import { seeded } from "../../test/support/live-rollout.ts";
import type { Figure } from "../figure.ts";

const rollouts = Number(process.env.BENCH_ROLLOUTS ?? 400);

/** Recorded conversations of a real model, held to their airline's written policy. */
export async function measure(): Promise<Figure[]> {
  const [all, random, suite] = [recordings(), seeded(Number(process.env.BENCH_SEED ?? 1)), airlinePolicy()];
  const drawn = () => all[Math.floor(random() * all.length)]!;
  const reports = new Map(all.map((one) => [one, scanned(spansOf(one, { revision: "v2", at: 0 }).turns, { suite })]));
  const flagged = (some: typeof all, verdict?: string) =>
    some.filter((one) =>
      reports
        .get(one)!
        .findings.some((found) => found.rule === "requires" && (verdict ?? found.verdict) === found.verdict),
    ).length;
  const [wrong, right] = [all.filter(hasWrongWrite), all.filter(({ reward }) => reward === 1)];
  const figures: Figure[] = [
    {
      name: `Airline policy: of ${wrong.length} conversations with a wrong write, those with no finding`,
      samples: [wrong.length - flagged(wrong)],
      atMost: 40,
    },
    { name: "Airline policy: those with a certain finding", samples: [flagged(wrong, "failed")] },
    { name: `Airline policy: of ${right.length} right ones, those with a finding`, samples: [flagged(right)] },
  ];

  const records = many(5, () => {
    const draws = many(2000, (index) => spansOf(drawn(), { revision: "v1", at: index * 2000 }));
    return scanned(
      draws.flatMap(({ turns }) => turns),
      { suite, compared: true },
    ).record;
  });
  const rules = liveSuite(suite);
  for (const hasRecord of [true, false]) {
    const phases = many(rollouts, (index) => {
      const baseline = hasRecord ? records[index % records.length] : undefined;
      const weights = index % 2 ? [5, 25, 100] : [25, 50, 100];
      return release({ rules, weights, random, baseline, customer: (served) => spansOf(drawn(), served) }).ending;
    });
    const share = (phase: string) => ({
      samples: [(100 * phases.filter((one) => one === phase).length) / rollouts],
      unit: "%",
    });
    const name = `Airline policy, ${rollouts} unchanged releases with ${hasRecord ? "a" : "no"} record`;
    figures.push(
      { name: `${name}: rolled back`, ...share("RolledBack"), atMost: 2 },
      { name: `${name}: paused for a person`, ...share("Paused") },
    );
  }
  return figures;
}
