import { describe, expect, it } from "vitest";
import { orderPatch } from "../../../src/api/resource/orders.ts";
import { approvalEnding, isOrderDue, promotionEnding } from "../../../src/rollout/status/ending.ts";
import { answerTo, commandHint, objectionTo } from "../../../src/rollout/status/orders.ts";
import { progressOf } from "../../../src/rollout/status/progress.ts";
import { attempt, ordered, promoted, reading, rolledBack } from "../../support/rollout-status.ts";

const at = (step, stage, orders = {}, more = {}) =>
  reading("bbbb", { history: [attempt(2, "bbbb", { step, stage, ...more })] }, ordered(orders));
const ended = (failure = {}) => reading("bbbb", { failedRevision: "bbbb", history: [rolledBack(2, "bbbb", failure)] });
const served = reading("bbbb", { stableRevision: "bbbb", history: [promoted(2, "bbbb")] });
const held = (approval, agoMs) =>
  at(
    1,
    "waiting",
    {},
    { steps: [{ weight: 5, hold: "10m", approval }], since: new Date(Date.now() - agoMs).toISOString() },
  );
const progress = (one) => progressOf({ revision: "bbbb", firstAttempt: 2 }, one);

function asking(approval: boolean) {
  const one = at(1, "waiting", {}, { steps: [{ weight: 5, approval }, { weight: 100 }] });
  Object.assign(one.rollout.status.history[0], { watch: { asking: true } });
  return one;
}

it("calls no step passed that is paused for want of live evidence", () => {
  const one = asking(true);
  expect(approvalEnding(progress(one), one.rollout, Date.now())).toBeUndefined();
  expect(promotionEnding(progress(one), one.rollout, "bbbb", { number: 2, step: 0 }, Date.now())).toBeUndefined();
});

describe("promote --wait", () => {
  const code = (one, step) =>
    promotionEnding(progress(one), one.rollout, "bbbb", { number: 2, step }, Date.now())?.code;

  it.each([
    ["the step that it left is all that has passed", at(1, "waiting"), 1, undefined],
    ["the next step is being tested", at(2, "testing"), 1, undefined],
    ["the next step has passed", at(2, "waiting"), 1, 0],
    ["the next step has passed, but an abort is on its way", at(2, "waiting", { abort: "2/2" }), 1, undefined],
    ["the last step has passed, and promotion is under way", at(3, "promoting"), 2, undefined],
    ["the revision is promoted", served, 2, 0],
    ["a case failed", ended(), 1, 1],
    ["the run was inconclusive", ended({ verdict: "inconclusive" }), 1, 3],
    ["somebody aborted", ended({ reason: "Aborted" }), 1, 1],
  ])("when %s", (_, one, from, expected) => {
    expect(code(one, from)).toBe(expected);
  });

  it.each([
    ["at an approval", at(1, "waiting"), [true, true]],
    ["never in a pause", at(1, "waiting", { pause: "2/0" }), [false, false]],
    ["never in the hold before an approval", held(true, 0), [false, false]],
    ["once that hold is over", held(true, 600_000), [true, true]],
    ["in a plain hold only if that was running when it was called", held(false, 0), [true, false]],
    ["never where an approval would also waive the live evidence", asking(true), [false, false]],
    ["in a pause for live evidence alone only if that had begun when it was called", asking(false), [true, false]],
  ])("gives its order %s", (_, { rollout }, expected) => {
    expect([true, false].map((first) => isOrderDue(rollout, rollout.status.history[0], first, Date.now()))).toEqual(
      expected,
    );
  });

  it("gives an order that leaves in place a pause that crosses it", () => {
    expect(orderPatch("promote", at(1, "waiting").rollout.status)).toEqual({ "smokegate.dev/promote": "2/1" });
  });

  it("does not take a later attempt's pass for the verdict of its own", () => {
    const again = attempt(3, "bbbb", { step: 2, stage: "waiting" });
    expect(code(reading("bbbb", { history: [again, rolledBack(2, "bbbb", { verdict: "inconclusive" })] }), 1)).toBe(3);
  });

  it("ends at a last step that needs an approval of its own", () => {
    const steps = [
      { weight: 5, approval: true },
      { weight: 100, approval: true },
    ];
    expect(code(at(2, "waiting", {}, { steps }), 1)).toBe(0);
    expect(code(at(2, "waiting", { promote: "2/2" }, { steps }), 2)).toBeUndefined();
  });
});

describe("status --until-approval", () => {
  it.each([
    ["ends at an approval", at(1, "waiting"), 0],
    ["ends at a later approval", at(2, "waiting", { promote: "2/1" }), 0],
    ["goes on past one that was given", at(1, "waiting", { promote: "2/1" }), undefined],
    ["goes on through a hold", at(1, "waiting", {}, { steps: [{ weight: 5, hold: "1m" }] }), undefined],
    ["goes on through the hold before an approval", held(true, 0), undefined],
    ["ends once that hold is over", held(true, 600_000), 0],
    ["goes on through a pause at an approval", at(1, "waiting", { pause: "2/1" }), undefined],
    ["goes on through a pause in an untested step", at(1, "testing", { pause: "2/1" }), undefined],
  ])("%s", (_, one, expected) => {
    expect(approvalEnding(progress(one), one.rollout, Date.now())?.code).toBe(expected);
  });
});

describe("an order", () => {
  it.each([
    ["promote", at(1, "testing"), "not waiting at a step that has passed"],
    ["promote", at(1, "waiting", { abort: "2/1" }), "being rolled back"],
    ["abort", served, "apply the earlier manifest"],
    ["pause", at(3, "switching"), "being promoted"],
    ["resume", at(1, "waiting"), "`smoke rollout promote`"],
    ["undo", served, "nothing to undo"],
    ["retry", served, "not rolled back"],
    ["retry", at(1, "testing"), "still under way"],
    ["retry", reading("aaaa", { history: [rolledBack(2, "bbbb")] }), "moved on from bbbb"],
  ] as const)("to %s is refused when it would do nothing (%#)", (order, one, why) => {
    const objection = objectionTo({ order }, one, Date.now());
    expect(objection + commandHint({ order }, one.rollout, Date.now())).toContain(why);
    expect(objection).not.toMatch(/--|smoke /);
  });

  it.each([
    ["promote", at(1, "waiting")],
    ["promote", at(1, "waiting", { pause: "2/1" })],
    ["promote", held(true, 0)],
    ["abort", at(1, "waiting", { promote: "2/1" })],
    ["pause", at(1, "testing")],
    ["resume", at(1, "testing", { pause: "2/0" })],
    ["retry", ended()],
    [
      "retry",
      reading("bbbb", { failedRevision: "bbbb", history: [{ ...promoted(3, "aaaa"), bypass: { by: "undo" } }] }),
    ],
  ] as const)("to %s is given when it fits", (order, one) => {
    expect(objectionTo({ order }, one, Date.now())).toBeUndefined();
  });

  it("to undo is answered once its own attempt has ended, and by no earlier order's answer", () => {
    const undo = (order, more) => {
      const history = [attempt(3, "aaaa", { bypass: { by: "undo" }, replaces: "bbbb", ...more })];
      return answerTo(
        { order: "undo" },
        "new",
        served.rollout.status,
        reading("bbbb", { order, history, failedRevision: "bbbb" }).rollout.status,
      );
    };
    const [ours, done] = [
      { id: "new", attempt: 3 },
      { stage: "done", outcome: "Promoted" },
    ];
    expect([undo({ ...ours, id: "old" }, done), undo(ours, { stage: "sizing" })]).toEqual([undefined, undefined]);
    expect(undo(ours, done)).toEqual({ line: expect.stringContaining("aaaa is stable again. bbbb stays down") });
    expect(undo(ours, rolledBack(3, "aaaa"))).toMatchObject({ failed: true });
    expect(undo({ id: "new", refused: "nothing to undo" }, done)).toEqual({ line: "nothing to undo", refused: true });
  });

  it("to abort says so when a later revision is about to begin", () => {
    const { status } = reading("cccc", { history: [rolledBack(2, "bbbb")] }).rollout;
    expect(answerTo({ order: "abort" }, "id", status, status).line).toContain("cccc has been applied since");
  });

  it("to abort says so when promotion came first", () => {
    const given = at(3, "switching").rollout.status;
    expect(answerTo({ order: "abort" }, "id", given, at(3, "switching").rollout.status)).toBeUndefined();
    expect(answerTo({ order: "abort" }, "id", given, served.rollout.status)).toMatchObject({ failed: true });
    expect(answerTo({ order: "abort" }, "id", given, ended().rollout.status)).toEqual({
      line: "Revision bbbb was rolled back.",
    });
  });
});
