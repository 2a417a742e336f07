import fc from "fast-check";
import { expect, it } from "vitest";
import { messageOf } from "../../src/base/errors.ts";
import { decide } from "../../src/rollout/decide.ts";
import { bakeHistories, watchedHistories } from "./simulation/histories.ts";
import { invariants } from "./simulation/invariants.ts";
import { bakeMutants, watchMutants } from "./simulation/mutants.ts";
import { simulator } from "./simulation/simulate.ts";

const seed = Number(process.env.SIMULATION_SEED ?? 1);
const numRuns = Number(process.env.SIMULATION_RUNS ?? 500);

it("keeps every invariant through 500 random histories with a watch", { timeout: 600_000 }, () => {
  const play = simulator(decide);
  const endings = new Set<unknown>();
  const property = fc.property(watchedHistories, (history) => {
    for (const { outcome, failure, watch } of play(history).history) {
      endings.add(failure?.reason ?? outcome);
      endings.add(watch?.restarts && `${outcome} after a restart`).add(watch?.waived && `${outcome} by order`);
    }
  });
  fc.assert(property, { seed, numRuns });
  expect([...endings]).toEqual(
    expect.arrayContaining([
      ...["LiveFinding", "LiveRegression", "WatchQuiet"],
      ...["Promoted", "Promoted after a restart", "Promoted by order"],
    ]),
  );
});

it("keeps every invariant through 500 random histories after a promotion", { timeout: 600_000 }, () => {
  const play = simulator(decide);
  const endings = new Set<unknown>();
  const property = fc.property(bakeHistories, (history) => {
    const { alarm, history: attempts } = play(history);
    endings.add(alarm?.causes[0]?.reason);
    for (const { bypass, outcome, failure } of attempts) {
      endings.add(bypass?.by === "undo" && bypass.reason && `an undo is ${outcome}`);
      endings.add(failure?.message.includes("has been undone") && "a candidate makes way");
    }
  });
  fc.assert(property, { seed, numRuns });
  expect([...endings]).toEqual(
    expect.arrayContaining(["LiveFinding", "LiveRegression", "an undo is Promoted", "a candidate makes way"]),
  );
});

it.each([
  ...watchMutants.map((mutant) => [...mutant, watchedHistories] as const),
  ...bakeMutants.map((mutant) => [...mutant, bakeHistories] as const),
])("catches a decide that %s", { timeout: 600_000 }, (_, invariant, mutant, histories) => {
  const play = simulator(mutant);
  const property = fc.property(histories, (history) => {
    try {
      play(history);
    } catch (error) {
      return !messageOf(error).startsWith(invariants[invariant]);
    }
  });
  expect(fc.check(property, { seed, numRuns: 10 * numRuns, endOnFailure: true }).failed).toBe(true);
});
