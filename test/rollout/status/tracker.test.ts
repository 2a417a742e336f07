import { describe, expect, it } from "vitest";
import { Tracker } from "../../../src/rollout/status/tracker.ts";
import { attempt, condition, ordered, promoted, reading, rolledBack } from "../../support/rollout-status.ts";

function standings(sights, release?: string, everyMs = 1000) {
  const tracker = new Tracker(release);
  return sights.map((one, index) => tracker.see(one, index * everyMs).is);
}

const testing = (revision, live = revision, metadata = {}) =>
  reading(live, { history: [attempt(2, revision), promoted(1, "aaaa")] }, metadata);
const served = (revision, metadata = {}) =>
  reading(revision, { stableRevision: revision, history: [promoted(2, revision)] }, metadata);
const failed = (metadata = {}, failure = {}, spec = {}) =>
  reading("bbbb", { failedRevision: "bbbb", history: [rolledBack(2, "bbbb", failure)] }, metadata, spec);

describe("the progress of the live revision", () => {
  it("is promoted when it is stable, seen and ready", () => {
    expect(standings([reading("aaaa")])).toEqual(["promoted"]);
  });

  it("follows a prompt edit that the Healthy status does not show yet", () => {
    const stale = reading("bbbb", { desiredRevision: "aaaa" });
    expect(standings([stale, testing("bbbb"), served("bbbb")])).toEqual(["pending", "under-way", "promoted"]);
  });

  it.each([
    ["the spec is newer than the status", reading("aaaa", {}, { generation: 2 })],
    ["the controller last saw another revision", reading("aaaa", { desiredRevision: "bbbb" })],
    ["another revision still has traffic", testing("bbbb", "aaaa")],
    ["stable has no ready pod", reading("aaaa", { conditions: [condition("Ready", false)] })],
    ["a ConfigMap is missing", reading(undefined)],
    ["no controller has written a status", reading("aaaa", { stableRevision: "", history: [], observedGeneration: 0 })],
    ["it was promoted once, and another is stable now", reading("aaaa", { stableRevision: "bbbb" })],
    ["a retry has been ordered", failed(ordered({ retry: "2/2" }))],
    [
      "an inconclusive attempt will be tried again",
      failed({}, { verdict: "inconclusive" }, { smoke: { suite: { configMap: "c" }, retryInconclusive: 1 } }),
    ],
    ["a fix follows a rollback", reading("cccc", { failedRevision: "bbbb", history: [rolledBack(2, "bbbb")] })],
  ])("is open while %s", (_, one) => {
    expect(standings([one])).toEqual(["pending"]);
  });

  it("is rolled back, also for a command that starts afterwards", () => {
    expect(standings([testing("bbbb"), failed()])).toEqual(["under-way", "rolled-back"]);
    expect(standings([failed()])).toEqual(["rolled-back"]);
  });

  it("is never the promotion of a later revision", () => {
    const sights = [testing("bbbb"), testing("bbbb", "cccc"), served("cccc")];
    expect(standings(sights)).toEqual(["under-way", "under-way", "superseded"]);
  });

  it("is never the health of the revision that somebody went back to", () => {
    expect(standings([reading("bbbb", { desiredRevision: "aaaa" }), reading("aaaa")])).toEqual([
      "pending",
      "superseded",
    ]);
  });

  it("is not taken from an attempt that ended before the command began", () => {
    const status = { stableRevision: "bbbb", history: [promoted(2, "bbbb"), promoted(1, "aaaa")] };
    expect(standings([reading("aaaa", status), reading("cccc", status)])).toEqual(["pending", "superseded"]);
  });

  it("is found in the history when the next release began during an outage", () => {
    const later = (own) => reading("cccc", { history: [attempt(3, "cccc"), own] });
    expect(standings([testing("bbbb"), later(promoted(2, "bbbb"))])[1]).toBe("promoted");
    expect(standings([testing("bbbb"), later(rolledBack(2, "bbbb"))])[1]).toBe("rolled-back");
  });

  it("is refused only by a verdict on this very spec", () => {
    const status = { conditions: [condition("Valid", false, "spec.steps: no")] };
    expect(standings([reading("aaaa", status), reading("aaaa", status, { generation: 2 })])).toEqual([
      "refused",
      "pending",
    ]);
  });
});

describe("with a release id", () => {
  const release = ordered({ release: "r2" });

  it("waits for the annotation, however healthy the earlier release is", () => {
    const earlier = reading("aaaa", {}, ordered({ release: "r1" }));
    expect(standings([earlier, earlier, reading("aaaa")], "r2", 60_000)).toEqual(["pending", "pending", "pending"]);
  });

  it("does not pass the old revision when the annotation arrives before the prompt", () => {
    const begun = reading("bbbb", { history: [attempt(2, "bbbb", { release: "r2" })] }, release);
    const sights = [reading("aaaa", {}, release), reading("aaaa", {}, release), begun, failed(release)];
    expect(standings(sights, "r2")).toEqual(["pending", "pending", "under-way", "rolled-back"]);
  });

  it("passes a release that changes nothing, once the debounce is over", () => {
    const same = reading("aaaa", {}, release);
    expect(standings([same, same, same], "r2", 3000)).toEqual(["pending", "pending", "promoted"]);
  });
});
