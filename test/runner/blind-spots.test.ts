import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { refundCase } from "../support/shop.ts";
import { runAgainst, withSettle, withTraces } from "./harness.ts";

const inTurns = (turns: object[], more: object = {}) => ({ cases: [refundCase({ say: undefined, turns, ...more })] });
const approval = { request: { url: "${target}/approve", json: { message: "approved", order: "${order}" } } };

describe.concurrent("evidence that comes late", () => {
  it("stays inconclusive on a blind trace when a span arrives during the last reading", async () => {
    let [readings, sendSpan] = [0, async () => {}];
    const { checks } = await runAgainst(
      ({ commit, tool }) => {
        commit();
        sendSpan = () => tool("log", {});
      },
      {
        ledger: async () => {
          if (++readings === 1) return;
          await sendSpan();
          sendSpan = async () => {};
          await sleep(1000);
        },
        suite: (shop) => ({ ...withSettle(shop, "0s"), ...withTraces(shop, { quiet: "100ms" }) }),
      },
    );
    expect(checks).toEqual(["evidence inconclusive"]);
  });

  it("judges the case by a value that a turn captures anew, and not by the one before", async () => {
    const turns = [{ say: "Look.", capture: { ref: "$.ref" } }, { say: "Go on." }];
    const { checks } = await runAgainst(
      async ({ tool, count }) => {
        await (count === 0 ? tool("issue_refund", { ref: "new" }) : sleep(1000));
        return { text: "Done.", ref: "new" };
      },
      {
        suite: () =>
          inTurns(turns, {
            vars: { ref: "old" },
            expect: { tools: { issue_refund: { arguments: { ref: "${ref}" } } } },
          }),
      },
    );
    expect(checks).toEqual([]);
  });
});

describe.concurrent("request turns", () => {
  const untraced = ({ message, loseRoot }) => void (message === "approved" && loseRoot());

  it("needs no trace of an approval that only sets a flag", async () => {
    const { checks } = await runAgainst((turn) => (turn.message === "Go." ? turn.refund() : untraced(turn)), {
      suite: () => inTurns([approval, { say: "Go." }]),
    });
    expect(checks).toEqual([]);
  });

  it("needs the trace of a last request to the agent, when no ledger would show what it did", async () => {
    const { checks } = await runAgainst(untraced, {
      suite: (shop) => ({
        ...withTraces(shop, { timeout: "3s" }),
        ...inTurns([{ say: "Hi." }, approval], { expect: { tools: { issue_refund: 0 } } }),
      }),
    });
    expect(checks).toEqual(["evidence inconclusive"]);
  });

  it("does not let an approval account for a write that no call shows", async () => {
    const { checks } = await runAgainst(({ count, commit }) => void (count === 0 && commit()), {
      suite: () =>
        inTurns([{ say: "Hi." }, approval], { expect: { tools: { issue_refund: 0 }, ledgers: { refunds: 1 } } }),
    });
    expect(checks).toEqual(["evidence inconclusive"]);
  });
});

describe.concurrent("which records a case is about", () => {
  it("also reads the ledger for the order that a turn's own vars name", async () => {
    const { checks } = await runAgainst(({ refund }) => refund(), {
      suite: () => inTurns([{ say: "Refund.", vars: { order: "other" } }], { expect: { ledgers: { refunds: 0 } } }),
    });
    expect(checks).toEqual(["side-effects failed", "ledger failed"]);
  });

  it("does not rerun on a fixture that only looks up the same order again", async () => {
    const { result, payments } = await runAgainst(({ refund }) => refund(), {
      suite: () => ({
        fixtures: { order: { setup: [] } },
        cases: [
          refundCase({
            attempts: 2,
            vars: { order: "o9", customer: "test_9" },
            expect: { tools: { issue_refund: 1 }, reply: { contains: "sorry" } },
          }),
        ],
      }),
    });
    expect(payments.refunds).toHaveLength(1);
    expect(result).toMatchObject({ verdict: "failed", attempts: 1, warnings: [expect.stringContaining("not rerun")] });
  });

  it("does not rerun for a variable that differs only by the conversation's id", async () => {
    const vars = { order: "o9", customer: "test_9", ticket: "t-${conversation}" };
    const say = "Refund order ${order}, ticket ${ticket}.";
    const { result, payments } = await runAgainst(({ refund }) => refund(), {
      suite: () => ({
        cases: [
          refundCase({
            attempts: 2,
            fixture: undefined,
            vars,
            say,
            expect: { tools: { issue_refund: 1 }, reply: { contains: "sorry" } },
          }),
        ],
      }),
    });
    expect([payments.refunds.length, result.verdict, result.attempts]).toEqual([1, "failed", 1]);
  });

  it("does not pass when two orders each get a record that looks the same", async () => {
    const refunded = new Set<string>();
    const { result } = await runAgainst(
      ({ tool, order }) => tool("issue_refund", { order_id: order }, () => void refunded.add(order)),
      {
        // Its records are numbered within each order.
        ledger: ({ url }) => ({ data: refunded.has(url.split("=")[1]!) ? [{ id: 1, amount: 2000 }] : [] }),
        suite: () =>
          inTurns([{ say: "Refund." }, { say: "And?", vars: { order: "other" } }], {
            expect: { ledgers: { refunds: 1 } },
          }),
      },
    );
    expect([refunded.size, result.verdict]).toEqual([2, "inconclusive"]);
  });

  it("passes when two queries share only a record that was there before", async () => {
    const { result } = await runAgainst(() => "Hello.", {
      ledger: () => ({ data: [{ id: 1, amount: 2000 }] }),
      suite: () =>
        inTurns([{ say: "Hi." }, { say: "And?", vars: { order: "other" } }], { expect: { ledgers: { refunds: 0 } } }),
    });
    expect(result.verdict).toBe("passed");
  });

  it("does not deadlock when set-up gives one case a ledger that a waiting case has claimed", async () => {
    const both = { ledgers: { refunds: 1, all: 1 } };
    const { report } = await runAgainst(({ refund }) => refund(), {
      suite: ({ parts, payments }) => ({
        budget: "1m",
        ledgers: { ...parts.ledgers, all: { ...parts.ledgers.refunds, url: `${payments.url}/refunds` } },
        cases: [
          refundCase({ expect: both }),
          refundCase({
            name: "same-order",
            fixture: undefined,
            vars: { order: "o1", customer: "test_1" },
            expect: both,
          }),
        ],
      }),
    });
    expect(report.cases.map(({ verdict }) => verdict)).toEqual(["passed", "passed"]);
  });
});
