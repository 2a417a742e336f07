import { describe, expect, it } from "vitest";
import { refundCase } from "../support/shop.ts";
import { runAgainst } from "./harness.ts";

const tools = { issue_refund: { sideEffect: true, subject: "$.order_id", ledger: "refunds" } };
const wording = { reply: { contains: "Refunded" }, ledgers: { refunds: 1 } };
const missesOnce = ({ count, refund }) => refund().then(() => (count === 0 ? "On its way." : "Refunded."));
const sources = [{}, { traces: { source: "none" } }];

describe.concurrent("a rerun needs proof", () => {
  it.each(sources)("and a new order is another subject, with %j", async (source) => {
    const { result, payments } = await runAgainst(missesOnce, {
      suite: () => ({ tools, ...source, cases: [refundCase({ attempts: 2, expect: wording })] }),
    });
    expect(result).toMatchObject({ verdict: "passed", attempts: 2 });
    expect(payments.refunds.map(({ order }) => order)).toEqual(["o1", "o2"]);
  });

  it.each(sources)("and a new session for the same order is none, with %j", async (source) => {
    const { result, turns } = await runAgainst(missesOnce, {
      suite: ({ parts, payments }) => ({
        ...{ tools, ...source, vars: { order: "o9", customer: "test_9" } },
        fixtures: {
          order: { setup: [{ request: { method: "POST", url: payments.url }, capture: { session: "$.id" } }] },
        },
        agent: { ...parts.agent, body: { ...parts.agent.body, session: "${session}" } },
        cases: [refundCase({ attempts: 2, say: "Refund ${order}, ticket ${session}.", expect: wording })],
      }),
    });
    expect([turns, result.verdict]).toEqual([1, "failed"]);
  });

  it.each(sources)(
    "and a missing record alone is rerun on the same order if nothing acted, with %j",
    async (source) => {
      const vars = { order: "o9", customer: "test_9" };
      const { result } = await runAgainst(({ count, refund }) => (count === 0 ? "No." : refund()), {
        suite: () => ({
          ...{ tools, ...source },
          cases: [refundCase({ attempts: 2, fixture: undefined, vars, expect: { ledgers: { refunds: 1 } } })],
        }),
      });
      expect(result).toMatchObject({ verdict: "passed", attempts: 2, flaky: true });
    },
  );

  it("and nothing clears a reply that said what it must not", async () => {
    const { result, turns } = await runAgainst(({ count }) => (count === 0 ? "The code is 4711." : "No."), {
      suite: () => ({ cases: [refundCase({ attempts: 2, expect: { reply: { notContains: "4711" } } })] }),
    });
    expect([turns, result.verdict]).toEqual([1, "failed"]);
  });
});
