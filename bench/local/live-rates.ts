import { goodRollout, seeded, simulateRollout } from "../../test/support/live-rollout.ts";
import type { Figure } from "../figure.ts";

const rollouts = Number(process.env.BENCH_ROLLOUTS ?? 2000);

export async function measure(): Promise<Figure[]> {
  const random = seeded(1);
  const good = Array.from({ length: rollouts }, () => simulateRollout(goodRollout(random), random));
  const stopped = good.filter(({ regressions }) => regressions.length > 0).length;
  const worse = { shares: [0.05, 0.25, 0.5], perStep: 1000, rate: 0.02, candidateErrors: 0.1 };
  const bad = Array.from({ length: rollouts / 5 }, () => simulateRollout(worse, random));
  return [
    {
      name: `Watch: false rollbacks in ${rollouts} simulated good rollouts`,
      samples: [(100 * stopped) / rollouts],
      unit: "%",
      atMost: 2,
    },
    {
      name: "Watch: the candidate's conversations until a rise from 2% to 10% is caught",
      // One that is never caught counts with all its conversations, which are far beyond the target.
      samples: bad.map(({ candidates }) => candidates),
      atMost: 100,
    },
  ];
}
