import fc from "fast-check";
import { expect, it } from "vitest";
import type { SmokeRollout } from "../../src/api/resource/rollout.ts";
import type { RolloutStatus } from "../../src/api/resource/status.ts";
import { harmAnswers } from "../../src/api/story.ts";
import { messageOf } from "../../src/base/errors.ts";
import { decide } from "../../src/rollout/decide.ts";
import { attemptStory, presentStory } from "../../src/rollout/status/story.ts";
import { bakeHistories, histories, nightHistories } from "./simulation/histories.ts";
import { simulator } from "./simulation/simulate.ts";
import { claims, reviewer, type Teller } from "./simulation/truth.ts";

const seed = Number(process.env.SIMULATION_SEED ?? 1);
const numRuns = Number(process.env.SIMULATION_RUNS ?? 300);

// Traffic that somebody else gives a revision, by editing the route, is more than a status can know.
const all = fc
  .oneof(histories, bakeHistories, { weight: 2, arbitrary: nightHistories })
  .filter(({ events }) => !events.includes("weight drifts to 50"));

const tell: Teller = (rollout, now) => {
  const present = presentStory(rollout);
  const ofAttempts = rollout.status.history.map((attempt) => [attemptStory(rollout, attempt, now), attempt]);
  return [...(present ? [[present]] : []), ...ofAttempts] as ReturnType<Teller>;
};

it("says nothing false of who served and who was harmed, through 300 random histories", { timeout: 600_000 }, () => {
  const heard = new Set();
  const play = simulator(decide, reviewer(tell, heard));
  fc.assert(
    fc.property(all, (history) => void play(history)),
    { seed, numRuns },
  );
  expect([...heard]).toEqual(expect.arrayContaining([...harmAnswers, "trimmed", ...claims.map(([each]) => each)]));
});

const from =
  (change: (status: RolloutStatus) => Partial<RolloutStatus>): Teller =>
  (rollout: SmokeRollout, now) =>
    tell({ ...rollout, status: { ...rollout.status, ...change(rollout.status) } }, now);
const rewording =
  (reword: (text: string, status: RolloutStatus) => string): Teller =>
  (rollout, now) =>
    tell(rollout, now).map(([story, attempt]) => [JSON.parse(reword(JSON.stringify(story), rollout.status)), attempt]);

it.each([
  ["knows only the newest attempt", /softened|had traffic/, from(({ history }) => ({ history: history.slice(0, 1) }))],
  ["forgets what has left the history", /softened|had traffic/, from(() => ({ earlierHarm: [] }))],
  [
    "misses a finding that came after an abort",
    /forgotten/,
    from(({ history }) => ({
      history: history.map((each) => ({ ...each, watch: each.watch && { ...each.watch, finding: undefined } })),
    })),
  ],
  [
    "says that the revision which is held down was undone",
    /it is false.*was undone/,
    rewording((text, { failedRevision }) => text.replace(/\w{8}(?= was undone)/, (right) => failedRevision || right)),
  ],
  [
    "takes an aborted undo for one that happened",
    /it is false.*was undone/,
    rewording((text) => text.replace(/The undo of (\w{8}) did not happen/, "$1 was undone")),
  ],
  [
    "says that none was seen after an abort",
    /not seen/,
    rewording((text) => text.replaceAll("Not known", "None seen")),
  ],
])("catches a story that %s", { timeout: 600_000 }, (_, complaint, mutant) => {
  const play = simulator(decide, reviewer(mutant));
  const property = fc.property(all, (history) => {
    try {
      play(history);
    } catch (error) {
      return !complaint.test(messageOf(error).split(": ")[0]!);
    }
  });
  expect(fc.check(property, { seed, numRuns: 10 * numRuns, endOnFailure: true }).failed).toBe(true);
});
