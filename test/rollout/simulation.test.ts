import fc from "fast-check";
import { expect, it } from "vitest";
import { messageOf } from "../../src/base/errors.ts";
import { decide } from "../../src/rollout/decide.ts";
import { histories } from "./simulation/histories.ts";
import { invariants } from "./simulation/invariants.ts";
import { mutants } from "./simulation/mutants.ts";
import { simulator } from "./simulation/simulate.ts";

// To search further, give other values. A failure prints the shortest history that shows it.
const seed = Number(process.env.SIMULATION_SEED ?? 1);
const numRuns = Number(process.env.SIMULATION_RUNS ?? 10_000);

it("keeps every invariant through 10,000 random histories", { timeout: 600_000 }, () => {
  const play = simulator(decide);
  const endings = new Set<string | undefined>();
  const property = fc.property(histories, (history) => {
    const { history: attempts, stableRun, restart } = play(history);
    endings.add(`${stableRun?.purpose} ${stableRun?.verdict}`).add(restart?.failure && "restart failed");
    for (const { outcome, failure, bypass, tookOver } of attempts) {
      endings
        .add(failure?.reason ?? outcome)
        .add(bypass?.by)
        .add(tookOver ? "tookOver" : undefined);
    }
  });
  fc.assert(property, { seed, numRuns });
  expect([...endings]).toEqual(
    expect.arrayContaining([
      ...["Promoted", "Superseded", "Aborted", "CaseFailed", "CaseInconclusive"],
      ...["JobFailed", "SuiteInvalid", "PodsNotReady", "RouteNotReady"],
      ...["undo", "force", "rollbackWindow", "outage", "tookOver"],
      ...["schedule passed", "schedule failed", "restart passed", "restart failed"],
    ]),
  );
});

it.each(mutants)("catches a decide that %s", { timeout: 600_000 }, (_, invariant, mutant) => {
  const play = simulator(mutant);
  const property = fc.property(histories, (history) => {
    try {
      play(history);
    } catch (error) {
      return !messageOf(error).startsWith(invariants[invariant]);
    }
  });
  expect(fc.check(property, { seed, numRuns, endOnFailure: true }).failed).toBe(true);
});
