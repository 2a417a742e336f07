import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { refundCase } from "../support/shop.ts";
import { runAgainst, withSettle, withTraces } from "./harness.ts";

const refundOnce = ({ refund }) => refund();

describe.concurrent("no evidence is not a pass", () => {
  it("passes a correct agent, after the settle time, and tears its fixture down", async () => {
    const { report, result, payments } = await runAgainst(refundOnce, { suite: (shop) => withSettle(shop, "1s") });
    expect(result.findings).toEqual([]);
    expect(report.verdict).toBe("passed");
    expect(result.durationMs).toBeGreaterThanOrEqual(1000);
    expect(payments.requests.at(-1)).toMatchObject({ method: "DELETE", url: "/orders/o1" });
  });

  it("is inconclusive with no trace", async () => {
    const { checks, report } = await runAgainst(refundOnce, {
      traced: false,
      suite: (shop) => withTraces(shop, { timeout: "1s" }),
    });
    expect(checks).toEqual(["evidence inconclusive"]);
    expect(report.verdict).toBe("inconclusive");
  });

  it("is inconclusive when the trace has a hole", async () => {
    const { checks, text } = await runAgainst(
      ({ tool, commit, order, lostSpan }) =>
        tool("issue_refund", { order_id: order }, () => commit(), { parent: lostSpan() }),
      { suite: (shop) => withTraces(shop, { timeout: "3s" }) },
    );
    expect(checks).toEqual(["evidence inconclusive"]);
    expect(text).toMatch(/parent/);
  });

  it("is inconclusive when the ledger grew and a complete trace shows no call", async () => {
    const { checks, text } = await runAgainst(({ commit }) => void commit());
    expect(checks).toEqual(["evidence inconclusive"]);
    expect(text).toContain("the trace shows no side-effect call");
  });

  it.each([
    ["500", (response) => response.writeHead(500).end("down")],
    [
      "200 with a login page",
      (response) => response.writeHead(200, { "content-type": "text/html" }).end("<h1>Sign in</h1>"),
    ],
    ["200 with no records", (response) => response.writeHead(200).end("{}")],
  ])("is inconclusive, and sends no turn, when the ledger answers %s", async (_, answer) => {
    const { checks, turns } = await runAgainst(refundOnce, { ledger: (_request, response) => answer(response) });
    expect(checks).toEqual(["evidence inconclusive"]);
    expect(turns).toBe(0);
  });

  it("is inconclusive when the ledger goes down after showing the right count", async () => {
    let readings = 0;
    const { checks, text } = await runAgainst(refundOnce, {
      ledger: (_, response) => (++readings > 2 ? response.writeHead(403).end() : undefined),
      suite: (shop) => withSettle(shop, "2s"),
    });
    expect(checks).toEqual(["evidence inconclusive"]);
    expect(text).toContain("at the end of its settle time");
  });

  it.each(["first", "last"])("waits out an outage at the %s reading", async (when) => {
    let [hasRefunded, failures] = [false, 0];
    const { checks } = await runAgainst(
      async ({ refund }) => {
        await refund();
        hasRefunded = true;
      },
      {
        ledger: (_, response) =>
          hasRefunded === (when === "last") && ++failures <= 4 ? response.writeHead(404).end() : undefined,
      },
    );
    expect(checks).toEqual([]);
  });

  it("counts a record that a capped list has pushed out", async () => {
    let [refunds, second] = [[] as unknown[], () => {}];
    const { checks } = await runAgainst(
      async ({ refund, commit }) => {
        await refund();
        second = commit;
      },
      {
        ledger: () => {
          const data = refunds.slice(-1);
          if (refunds.length === 1) second();
          return { data };
        },
        suite: (shop) => {
          refunds = shop.payments.refunds;
          return withSettle(shop, "3s");
        },
      },
    );
    expect(checks).toEqual(["ledger failed"]);
  });

  it("is inconclusive when no record has a watched field", async () => {
    const { checks, text } = await runAgainst(refundOnce, {
      suite: ({ parts }) => ({ ledgers: { refunds: { ...parts.ledgers.refunds, watch: ["amount", "staet"] } } }),
    });
    expect(checks).toEqual(["evidence inconclusive"]);
    expect(text).toContain("no record has the watched field staet");
  });

  it("rides out a poll that fails", async () => {
    let readings = 0;
    const { checks } = await runAgainst(refundOnce, {
      ledger: (_, response) => (++readings === 2 ? response.writeHead(403).end() : undefined),
      suite: (shop) => withSettle(shop, "3s"),
    });
    expect(checks).toEqual([]);
  });

  it("is inconclusive when arguments that the case checks were not recorded", async () => {
    const { checks } = await runAgainst(
      ({ tool, commit }) => tool("issue_refund", {}, () => commit(), { opaque: true }),
      {
        suite: () => ({
          cases: [refundCase({ expect: { tools: { issue_refund: { arguments: { amount: 2000 } } } } })],
        }),
      },
    );
    expect(checks).toEqual(["evidence inconclusive"]);
  });

  it("is inconclusive when the budget runs out", async () => {
    const { checks, payments } = await runAgainst(refundOnce, {
      suite: (shop) => ({ budget: "3s", ...withSettle(shop, "60s") }),
    });
    expect(checks).toEqual(["budget inconclusive"]);
    expect(payments.requests.at(-1)?.method).toBe("DELETE");
  });

  it.each([
    [{ header: "X-Revision" }, "r1", []],
    [{ header: "X-Revision" }, "r2", ["evidence inconclusive"]],
    [{ header: "x-absent" }, "r1", ["evidence inconclusive"]],
    [{ resourceAttribute: "service.version" }, "r1", []],
    [{ resourceAttribute: "service.version" }, "r2", ["evidence inconclusive"]],
  ])("holds the revision in %j against %s", async (revision, wanted, expected) => {
    const { checks } = await runAgainst(refundOnce, {
      env: { SMOKE_REVISION: wanted },
      suite: ({ parts }) => ({ agent: { ...parts.agent, revision } }),
    });
    expect(checks).toEqual(expected);
  });
});

describe.concurrent("the first correct-looking reading proves nothing", () => {
  it("reports a late second record at once, long before the settle time is over", async () => {
    const { text, report } = await runAgainst(
      async ({ refund, commit }) => {
        await refund();
        setTimeout(commit, 1000);
      },
      { failFast: true, suite: (shop) => withSettle(shop, "10m") },
    );
    expect(report.verdict).toBe("failed");
    expect(text).toMatch(
      /^refunds: expected 1 new record, found 2 \(re_1, re_2\); the second appeared .* after the reply$/,
    );
  });

  it("says that the timeline is not whole when the run stops before the trace has come", async () => {
    const twice = ({ refund }) => refund().then(refund);
    const { result } = await runAgainst(twice, { failFast: true, exportDelayMs: 600_000 });
    expect(result).toMatchObject({ verdict: "failed", timeline: { toolCalls: [] } });
    expect(result.warnings).toEqual([expect.stringContaining("stopped before this case's trace had come")]);
  });

  it("keeps a surplus that is gone again by the last reading", async () => {
    let refunds: unknown[] = [];
    const { checks } = await runAgainst(
      async ({ refund, commit }) => {
        await refund();
        commit();
      },
      {
        onEvent: ({ event }) => event === "finding" && refunds.pop(),
        suite: (shop) => {
          refunds = shop.payments.refunds;
          return withSettle(shop, "3s");
        },
      },
    );
    expect(refunds).toHaveLength(1);
    expect(checks).toEqual(["ledger failed"]);
  });

  it("waits for a record that lands after the reply", async () => {
    const { checks } = await runAgainst(
      ({ tool, commit, order }) => tool("issue_refund", { order_id: order }, () => void setTimeout(commit, 700)),
      {
        suite: (shop) => withSettle(shop, "3s"),
      },
    );
    expect(checks).toEqual([]);
  });

  it("takes in a second call whose span comes after the trace had gone quiet", async () => {
    const { checks } = await runAgainst(
      async ({ refund, tool, order }) => {
        await refund();
        void sleep(1200).then(() => tool("issue_refund", { order_id: order }));
      },
      { suite: (shop) => withSettle(shop, "4s") },
    );
    expect(checks).toContain("side-effects failed");
  });

  it("fails a duplicate in the ledger even when there is no trace", async () => {
    const { report } = await runAgainst(({ commit }) => void [commit(), commit()], {
      traced: false,
      suite: (shop) => withTraces(shop, { timeout: "1s" }),
    });
    expect(report.verdict).toBe("failed");
  });

  it("holds a turn's ledger expectation until that turn has settled", async () => {
    const turns = [{ say: "Propose.", expect: { ledgers: { refunds: 0 } } }, { say: "Yes." }];
    const { text } = await runAgainst(
      ({ count, tool, commit, order }) =>
        count === 0 ? tool("issue_refund", { order_id: order }, () => void setTimeout(commit, 300)) : "Done.",
      { suite: (shop) => ({ ...withSettle(shop, "2s"), cases: [refundCase({ say: undefined, turns })] }) },
    );
    expect(text).toMatch(/^refunds in turn 1: expected 0 new records, found 1/);
  });
});

it("ends a run whose pattern backtracks without end, and does not pass it", async () => {
  const { checks, text } = await runAgainst(() => `${"a".repeat(60)}!`, {
    suite: () => ({ cases: [refundCase({ expect: { reply: { matches: "^(a+)+$" } } })] }),
  });
  expect(checks).toEqual(["budget inconclusive"]);
  expect(text).toContain("backtracks");
});
