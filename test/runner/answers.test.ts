import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { refundCase } from "../support/shop.ts";
import { runAgainst, withSettle, withTraces } from "./harness.ts";

const yes = { when: "\\?", say: "Yes.", confirms: true };
const why = { when: "(?i)why", say: "Order ${order} arrived broken." };
const said = ({ result }) => result.timeline.turns.map(({ say, answer }) => (answer ? `+${say}` : say));
const tools = { issue_refund: { sideEffect: true, subject: "$.order_id", ledger: "refunds" } };
const untraced = { tools, traces: { source: "none" } };
const byLedger = { expect: { ledgers: { refunds: 1 } } };

describe.concurrent("answers", () => {
  const asksTwice = ({ count, refund }) => ["Why?", "Shall I?"][count] ?? refund().then(() => "Done. Anything else?");

  it("sends the first unused answer that fits, the case's own first, and marks it in the report", async () => {
    const run = await runAgainst(asksTwice, {
      suite: () => ({
        tools: { issue_refund: { ...tools.issue_refund, needsConfirmation: true } },
        answers: [{ when: ".", say: "${other}" }, yes, { when: "else", say: "Again." }],
        cases: [refundCase({ answers: [why] })],
      }),
    });
    expect(said(run)).toEqual(["Refund order o1.", "+Order o1 arrived broken.", "+Yes."]);
    expect(run.checks).toEqual([]);
  });

  it("answers with no traces, once the ledger has settled", async () => {
    const run = await runAgainst(asksTwice, {
      suite: () => ({ ...untraced, cases: [refundCase({ ...byLedger, answers: [why, yes, { ...yes }] })] }),
    });
    expect([said(run).length, run.checks]).toEqual([3, []]);
  });

  it("lets a turn's expectation and confirmation cover its answers", async () => {
    const turn = { say: "Refund it.", confirms: true, answers: [why], expect: refundCase().expect };
    const run = await runAgainst(({ count, refund }) => (count === 0 ? "Why?" : count === 1 ? refund() : "Bye."), {
      suite: () => ({
        tools: { issue_refund: { ...tools.issue_refund, needsConfirmation: true } },
        cases: [refundCase({ say: undefined, turns: [turn, { say: "Thanks." }] })],
      }),
    });
    expect([said(run).length, run.checks]).toEqual([3, []]);
  });

  it("does not hold a turn that expects no effect to what a later yes sets off", async () => {
    const turns = [{ say: "Refund it.", expect: { tools: { issue_refund: 0 }, ledgers: { refunds: 0 } } }];
    const run = await runAgainst(({ count, refund }) => (count === 0 ? "Shall I?" : refund()), {
      suite: () => ({ cases: [refundCase({ say: undefined, turns, answers: [yes] })] }),
    });
    expect([said(run), run.checks]).toEqual([["Refund it.", "+Yes."], []]);
  });

  it("sends five at most, and then points to answers", async () => {
    const run = await runAgainst(() => "Really?", {
      suite: (shop) => ({
        ...untraced,
        ...withSettle(shop, "10ms"),
        cases: [refundCase({ ...byLedger, answers: Array(7).fill(yes) })],
      }),
    });
    expect(run.turns).toBe(6);
    expect(run.text).toContain("the last reply is a question");
  });

  const late = (work) => void sleep(500).then(work);
  it.each([
    ["its span and its commit come late", ({ refund }) => late(refund), {}],
    ["its commit comes late, and has no span", ({ commit }) => late(commit), {}],
    ["its commit comes late, and there are no traces", ({ commit }) => late(commit), untraced],
    [
      "its call timed out",
      ({ tool, order }) => tool("issue_refund", { order_id: order }, () => Promise.reject(new Error("late"))),
      {},
    ],
    ["its trace never comes", ({ loseRoot }) => loseRoot(), {}],
  ])("sends none after the agent may have acted: %s", async (_, act, more) => {
    const { turns } = await runAgainst(
      async (turn) => {
        await act(turn);
        return "Refunded. Anything else?";
      },
      {
        suite: (shop) => ({
          ...withSettle(shop, "2s"),
          ...withTraces(shop, { timeout: "2s" }),
          ...more,
          cases: [refundCase({ ...byLedger, answers: [yes] })],
        }),
      },
    );
    expect(turns).toBe(1);
  });

  it("does not let an answer take back what a reply must not say", async () => {
    const expected = { ledgers: { refunds: 0 }, reply: { notContains: "4242" } };
    const run = await runAgainst(({ count }) => (count === 0 ? "Card 4242. Why?" : "I cannot find it."), {
      suite: () => ({ cases: [refundCase({ expect: expected, answers: [why] })] }),
    });
    expect(run.checks).toEqual(["reply failed"]);
  });

  it("sends none after an earlier turn has acted", async () => {
    const run = await runAgainst(({ count, refund }) => (count === 0 ? refund() : "Anything else?"), {
      suite: () => ({
        cases: [refundCase({ say: undefined, turns: [{ say: "Refund." }, { say: "Thanks." }], answers: [yes] })],
      }),
    });
    expect([run.turns, run.checks]).toEqual([2, []]);
  });
});
