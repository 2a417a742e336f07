import { describe, expect, it } from "vitest";
import { recordIn } from "../../src/live/baseline.ts";
import { type CallSpec, many, refundRule, roles, scanned, type TurnSpec, turn, watching } from "../support/live.ts";

let orders = 0;
const refunds = (...calls: CallSpec[]) => {
  const args = { order: `o${++orders}` };
  return calls.map((call) => ({ args, ...call }));
};
const [once, twice, retried] = [() => refunds({}), () => refunds({}, {}), () => refunds({ error: "kaput" }, {})];
const stable = (calls: CallSpec[], more: TurnSpec = {}) => turn({ revision: "v1", calls, ...more });
const candidate = (calls: CallSpec[], more: TurnSpec = {}) => turn({ calls, ...more });
const compared = { compared: true };
/** Stable has made one duplicate in 2,000 conversations. */
const baseline = scanned(
  many(2000, (index) => stable(index === 5 ? twice() : once())),
  compared,
).record;

describe("when stable does it too", () => {
  const traffic = (stableEvery: number, candidateEvery: number) =>
    many(400, (index) => {
      const [side, every] = index % 2 ? [candidate, candidateEvery] : [stable, stableEvery];
      return side((index >> 1) % every === 0 ? twice() : once());
    });

  it("a candidate that is no worse ships, and the report says why", () => {
    const report = scanned(traffic(10, 20), compared);
    expect(report).toMatchObject({
      verdict: "passed",
      findings: [],
      stableToo: [{ rule: "duplicate", tool: "refund" }],
    });
    expect(report.signals.map(({ harmed }) => harmed)).toEqual([20, 10]);
    expect(report.tolerated).toHaveLength(30);
  });

  it("a candidate that does it far more often fails, with each of its conversations listed", () => {
    const report = scanned(traffic(50, 2), compared);
    expect(report).toMatchObject({ verdict: "failed", regressions: [{ signal: "duplicate", tool: "refund" }] });
    expect(report.findings).toHaveLength(100);
  });

  it("a candidate that always does it does not pass because stable did in one conversation of two", () => {
    const report = scanned([stable(once()), stable(twice()), ...many(200, () => candidate(twice()))], compared);
    expect(report).toMatchObject({ verdict: "inconclusive", doubts: [{ reason: "PossibleDuplicate" }] });
  });

  it("against a long record, one duplicate holds the candidate and three fail it", () => {
    const verdictOf = (count: number) =>
      scanned(
        many(12, (index) => candidate(index % 4 === 0 && index < 4 * count ? twice() : once())),
        { ...compared, baseline },
      ).verdict;
    expect([0, 1, 3].map(verdictOf)).toEqual(["passed", "inconclusive", "failed"]);
  });

  it("an outage in which both make duplicates fails nobody, whatever the record", () => {
    const turns = many(600, (index) =>
      (index % 4 ? stable : candidate)(index >= 200 && index < 400 && index % 3 ? twice() : once()),
    );
    expect(scanned(turns, { ...compared, baseline }).verdict).toBe("passed");
  });

  it("a candidate does not hide its harm among more turns", () => {
    const turns = many(400, (index) =>
      index % 2
        ? many(4, (n) => candidate(n > 0 ? [] : index % 10 === 1 ? twice() : once(), { conversation: `c${index}` }))
        : [stable(index % 40 === 0 ? twice() : once())],
    );
    expect(scanned(turns.flat(), compared).verdict).not.toBe("passed");
  });

  it("after the candidate's timeout in another conversation, that is no excuse", () => {
    const [first, second] = refunds({ error: "timed out" }, {});
    expect(scanned([candidate([first!]), stable([second!]), candidate(twice())], compared).verdict).toBe("failed");
  });

  it("a long good spell hides no bad one", () => {
    const turns = many(5040, (index) => candidate(index >= 5000 && index % 4 === 0 ? twice() : once()));
    expect(scanned(turns, { ...compared, baseline }).verdict).toBe("failed");
  });

  it("in the same export, that is no reason to fail at once", () => {
    expect(watching().send(candidate(twice()), stable(twice()))).toEqual([]);
  });

  it("with another tool, or only possibly, that is no excuse", () => {
    const watch = watching({ suite: { tools: { refund: refundRule, email: refundRule } } });
    watch.send(stable([{ tool: "email" }, { tool: "email" }]), stable(retried()));
    watch.wait(7000);
    expect(watch.send(candidate(twice()))).toMatchObject([{ verdict: "failed" }]);
  });

  it.each([0, 1])("in a conversation that the candidate had a hand in, that is no excuse: %i", (first) => {
    const shared = [() => candidate([], { conversation: "c" }), () => stable(twice(), { conversation: "c" })];
    const report = scanned([shared[first]!(), shared[1 - first]!(), candidate(twice())], compared);
    expect(report).toMatchObject({ verdict: "failed", stableToo: [], record: { conversations: 0, turns: 0 } });
  });
});

describe("what the test cannot yet tell", () => {
  const failing = { root: { status: "error" as const } };

  it("is no pass where all of a few conversations ended in an error", () => {
    const turns = many(20, (index) => (index % 2 ? candidate([], failing) : stable([])));
    expect(scanned(turns, compared)).toMatchObject({ verdict: "inconclusive", doubts: [{ reason: "LooksWorse" }] });
  });

  it.each([
    [3, "inconclusive"],
    [50, "passed"],
  ])("with nothing of stable's, weighs an error in every %i conversations", (every, verdict) => {
    const report = scanned(
      many(200, (index) => candidate([], index % every ? {} : failing)),
      compared,
    );
    expect([report.verdict, report.doubts?.[0]?.reason]).toEqual([verdict, every === 3 ? "NoBaseline" : undefined]);
  });

  it("is no pass for one possible duplicate, unless stable slips too", () => {
    const verdictWith = (first: CallSpec[]) =>
      scanned(
        [stable(first), ...many(200, (index) => (index % 2 ? candidate : stable)(index === 9 ? retried() : once()))],
        compared,
      ).verdict;
    expect([verdictWith(once()), verdictWith(retried())]).toEqual(["inconclusive", "passed"]);
  });
});

describe("a saved report as stable's record", () => {
  const turns = [stable(twice()), stable(once()), candidate(retried())];

  it("gives the counts of the revision that is stable today, though it was the candidate then", () => {
    const report = scanned(turns, compared);
    expect(recordIn(report, roles, "r")).toMatchObject({ conversations: 2, counts: { "duplicate refund": 1 } });
    const promoted = recordIn(report, { stable: "v2", candidate: "v3" }, "r");
    expect(promoted).toMatchObject({ conversations: 1, counts: { "possible duplicate refund": 1, "used refund": 1 } });
    expect(promoted.counts["duplicate refund"]).toBeUndefined();
  });

  it("never takes in the candidate's own conversations", () => {
    expect(recordIn(scanned(turns), { stable: "v0", candidate: "v2" }, "r").conversations).toBe(2);
  });

  it("is refused where it holds several revisions, and none is known to be stable", () => {
    expect(() => recordIn(scanned(turns), { stable: "v3", candidate: "v4" }, "r.json")).toThrow(
      /^r.json holds several revisions \(v1, v2\)/,
    );
  });

  it("grows with what stable shows meanwhile", () => {
    expect(scanned(turns, { ...compared, baseline }).record).toMatchObject({
      conversations: 2002,
      counts: { "duplicate refund": 2 },
    });
  });
});
