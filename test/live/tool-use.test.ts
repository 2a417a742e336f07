import { expect, test } from "vitest";
import { many, refundRule, scanned, turn, watching } from "../support/live.ts";
import { seeded } from "../support/live-rollout.ts";

const suite = { tools: { refund: { ...refundRule, critical: true }, cancel: { critical: true } } };
let made = 0;

/** Each turn of a conversation that refunds in the turn `usesIn`, if that is served by one of `by`. */
function conversation(
  revisions: string[],
  usesIn: number,
  { by = ["v1", "v2"], tool = "refund", at = made * 1000 } = {},
) {
  const id = `c${++made}`;
  return revisions.map((revision, index) => {
    const calls = index === usesIn && by.includes(revision) ? [{ tool, args: { order: id } }] : [];
    return turn({ conversation: id, revision, calls, at: at + index * 20_000 });
  });
}
const both = (make: (revision: string, index: number) => ReturnType<typeof conversation>) =>
  scanned(many(120, (index) => ["v1", "v2"].flatMap((revision) => make(revision, index))).flat(), {
    suite,
    compared: true,
  });

test("a candidate that says it has acted and calls nothing fails", () => {
  const report = both((revision, index) => conversation([revision, revision], index % 2 ? 1 : -1, { by: ["v1"] }));
  expect(report.verdict).toBe("failed");
  expect(report.regressions).toMatchObject([
    {
      signal: "toolUse",
      tool: "refund",
      message: "0 of the candidate's 120 conversations used refund, against 60 of stable's 120",
    },
  ]);
});

test.each([
  ["uses a critical tool ten times as often", "failed", 1],
  ["uses it a little more", "passed", 8],
  ["uses it a little less", "passed", 14],
])("a candidate that %s has %s", (_, verdict, every) => {
  const report = both((revision, index) => conversation([revision], index % (revision === "v1" ? 10 : every)));
  expect(report.verdict).toBe(verdict);
});

test("a tool for reconciling may fall out of use, as it does when a dependency recovers", () => {
  const tools = { refund: { ...refundRule, reconcileWith: "status" }, status: { critical: true } };
  const batches = many(120, () =>
    ["v1", "v2"].flatMap((revision) => conversation([revision], 0, { tool: "status", by: ["v1"] })),
  );
  expect(scanned(batches.flat(), { suite: { tools }, compared: true }).verdict).toBe("passed");
});

test("a candidate that adds a tool, or asks two more questions before it acts, passes", () => {
  const adding = both((revision) => conversation([revision], 0, { tool: "cancel", by: ["v2"] }));
  const asking = both((revision) =>
    revision === "v1" ? conversation(["v1"], 0) : conversation(["v2", "v2", "v2"], 2),
  );
  expect([adding.verdict, asking.verdict]).toEqual(["passed", "passed"]);
});

test.each([
  [["v1", "v2"], "passed"],
  [["v1"], "failed"],
])("where each turn may meet either revision and %j use the tool, the candidate has %s", (by, verdict) => {
  const random = seeded(1);
  const revisions = () => many(6, () => (random() < 0.1 ? "v2" : "v1"));
  const batches = many(1200, (index) => conversation(revisions(), index % 3 ? 3 : -1, { by })).flat();
  expect(scanned(batches, { suite, compared: true }).verdict).toBe(verdict);
});

test("a watch that has seen only first turns waits for the later ones, and goes by them", () => {
  const baseline = { conversations: 1000, turns: 3000, counts: { "used refund": 800 } };
  const verdicts = [["v2"], []].map((by) => {
    const { engine, send, wait, counts, now, report } = watching({ suite, baseline });
    const customers = many(100, () => conversation(["v2", "v2", "v2"], 2, { by, at: 0 }));
    for (const index of [0, 1, 2]) {
      expect(engine.judge.regressions(now())).toEqual([]);
      if (index > 0) expect(counts().doubts).toMatchObject([{ reason: "LooksWorse" }]);
      send(...customers.map((turns) => turns[index]!));
      wait(7000);
      wait(13_000);
    }
    wait(60_000);
    return [engine.judge.regressions(now()).length, report().verdict];
  });
  expect(verdicts).toEqual([
    [0, "passed"],
    [1, "failed"],
  ]);
});

test("a change that stable shares is not the candidate's", () => {
  const baseline = { conversations: 10_000, turns: 10_000, counts: { "used refund": 1000 } };
  const batches = many(60, () => ["v1", "v2"].flatMap((revision) => conversation([revision], 0))).flat();
  expect(scanned(batches, { suite, compared: true, baseline }).verdict).toBe("passed");
});

test.each([
  ["rises from almost nothing", 200, 0, 40, "passed"],
  ["falls, and stable has had few customers since", 9000, -1, 8, "inconclusive"],
])("a use that %s, in both revisions, rolls nothing back", (_, used, usesIn, stables, verdict) => {
  const baseline = { conversations: 10_000, turns: 10_000, counts: { "used refund": used } };
  const batches = many(40, (index) =>
    (index < stables ? ["v1", "v2"] : ["v2"]).flatMap((revision) => conversation([revision], usesIn)),
  ).flat();
  expect(scanned(batches, { suite, compared: true, baseline }).verdict).toBe(verdict);
});

test("a second, reworded email fails a watch by default, and a call above its limit does by the third customer", () => {
  const limit = { amount: "$.amount", perCall: 100 };
  const tools = { email: { sideEffect: true, subject: "$.to" }, refund: { ...refundRule, limit } };
  const baseline = { conversations: 300, turns: 300, counts: {} };
  const email = (to: string, subject: string) => [{ tool: "email", args: { to, subject } }];
  const mailing = many(6, (index) =>
    ["Your refund", "About your refund"].map((subject) =>
      turn({ conversation: `m${index}`, calls: email(`u${index}`, subject) }),
    ),
  );
  const paying = many(3, (index) => turn({ calls: [{ args: { order: index, amount: 1000 } }] }));
  const signals = [mailing.flat(), paying].map((batches) => {
    const { send, wait, report } = watching({ suite: { tools }, baseline });
    send(...batches);
    wait(7000);
    return report().regressions.map(({ signal }) => signal);
  });
  expect(signals).toEqual([["repeats"], ["overLimit"]]);
});
