import { describe, expect, it } from "vitest";
import { liveSuite, many, turn } from "../support/live.ts";
import { seeded } from "../support/live-rollout.ts";
import { type Release, release } from "./simulation/release.ts";

let orders = 0;

/** Releases in which each revision refunds twice at its own rate: for certain, or only possibly. */
function releases(
  count: number,
  rates: { stable: number; candidate: number },
  more: Partial<Release> & { error?: string } = {},
) {
  const random = seeded(11);
  const customer: Release["customer"] = ({ revision, isCandidate, at }) => {
    const isHarmed = random() < rates[isCandidate ? "candidate" : "stable"];
    const args = { order: `o${++orders}` };
    const calls = isHarmed ? [{ args, error: more.error }, { args }] : [{ args }];
    return { isHarmed, turns: [turn({ conversation: args.order, revision, at, calls })] };
  };
  return many(count, () => release({ rules: liveSuite(), weights: [25, 50], customer, random, ...more }));
}

const recordOf = (conversations: number, duplicates: number) => ({
  ...{ conversations, turns: conversations },
  counts: { "duplicate refund": duplicates, "possible duplicate refund": duplicates },
});
const endings = (all: ReturnType<typeof releases>) => all.map(({ ending }) => ending);

describe("the controller with the real engine", () => {
  it.each([
    ["never", { stable: 0, candidate: 0.25 }, {}],
    ["once in 2,000", { stable: 0.0005, candidate: 0.25 }, { baseline: recordOf(2000, 1) }],
    ["once in twenty", { stable: 0.05, candidate: 0.4 }, { baseline: recordOf(2000, 100) }],
    ["once in ten, with no record", { stable: 0.1, candidate: 0.6 }, {}],
    ["once in five, with a watch that is killed", { stable: 0.2, candidate: 1 }, { killAtMs: 30_000 }],
    ["once in twenty, in words that leave it in doubt", { stable: 0.05, candidate: 0.5 }, { error: "kaput" }],
  ])("promotes no candidate that harms several times as often as a stable that does so %s", (_, rates, more) => {
    const ended = endings(releases(12, rates, more));
    expect([ended.includes("Promoted"), ended.includes("RolledBack")]).toEqual([false, true]);
  });

  it.each([
    ["with no record", {}],
    ["with its record", { baseline: recordOf(2000, 600) }],
    ["through a restart of the watch", { killAtMs: 30_000 }],
  ])("ships a fix for a stable that makes duplicates, %s", (_, more) => {
    expect(new Set(endings(releases(8, { stable: 0.3, candidate: 0 }, more)))).toEqual(new Set(["Promoted"]));
  });

  it("ships a release that slips as often as stable's record says", () => {
    const all = releases(12, { stable: 0.1, candidate: 0.1 }, { baseline: recordOf(2000, 200) });
    expect(new Set(endings(all))).toEqual(new Set(["Promoted"]));
  });
});
