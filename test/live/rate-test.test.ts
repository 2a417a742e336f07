import { describe, expect, it } from "vitest";
import { goodRollout, seeded, simulateRollout, type Traffic } from "../support/live-rollout.ts";

const caught = (traffic: Traffic, seed = 1) =>
  simulateRollout(traffic, seeded(seed)).regressions.map(({ signal }) => signal);

describe("the comparison of rates", () => {
  it("lets good candidates through outages, changing weights and conversations that meet both revisions", () => {
    const random = seeded(7);
    const rollouts = Array.from({ length: 30 }, () =>
      simulateRollout({ ...goodRollout(random), perStep: 150 }, random),
    );
    expect(rollouts.filter(({ regressions }) => regressions.length > 0).length).toBeLessThanOrEqual(1);
  });

  it("does not blame the candidate for an outage that begins as its weight jumps", () => {
    expect(
      caught({ shares: [0.05, 0.9], perStep: 1500, rate: 0.01, outage: [0.5, 1], conversationsASecond: 100 }),
    ).toEqual([]);
  });

  it("does not blame a small candidate for the hard customers who also met stable", () => {
    expect(caught({ shares: [0.05], perStep: 1500, rate: 0, hard: 0.2, maxTurns: 8 })).toEqual([]);
  });

  it("catches 30% of errors within a few dozen of the candidate's conversations, and says how many had them", () => {
    const { regressions, candidates } = simulateRollout(
      { shares: [0.25], perStep: 2000, rate: 0.01, candidateErrors: 0.3 },
      seeded(1),
    );
    expect(regressions).toMatchObject([
      { signal: "errors", message: expect.stringMatching(/^\d+ of the candidate's \d+ conv/) },
    ]);
    expect(regressions[0]!.traceIds).toHaveLength(3);
    expect(candidates).toBeLessThan(60);
  });

  it("compares with stable's record once stable has no traffic", () => {
    expect(caught({ shares: [0, 1], perStep: 300, rate: 0.01, candidateErrors: 0.3 })).toEqual(["errors"]);
    expect(caught({ shares: [0, 1], perStep: 300, rate: 0.1 })).toEqual([]);
  });

  it("has nothing to say where stable was never seen", () => {
    expect(caught({ shares: [1], perStep: 300, rate: 0.5 })).toEqual([]);
  });
});
