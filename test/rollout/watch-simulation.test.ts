import fc from "fast-check";
import { expect, it } from "vitest";
import { messageOf } from "../../src/base/errors.ts";
import { decide } from "../../src/rollout/decide.ts";
import { watchedHistories } from "./simulation/histories.ts";
import { invariants } from "./simulation/invariants.ts";
import { watchMutants } from "./simulation/mutants.ts";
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

it.each(watchMutants)("catches a decide that %s", { timeout: 600_000 }, (_, invariant, mutant) => {
  const play = simulator(mutant);
  const property = fc.property(watchedHistories, (history) => {
    try {
      play(history);
    } catch (error) {
      return !messageOf(error).startsWith(invariants[invariant]);
    }
  });
  expect(fc.check(property, { seed, numRuns: 10 * numRuns, endOnFailure: true }).failed).toBe(true);
});
