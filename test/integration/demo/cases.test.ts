import { describe, expect, it, onTestFinished } from "vitest";
import type { Report } from "../../../src/api/report.ts";
import { type SampleOptions, sampleSystem } from "../../support/sample.ts";
import { smoke } from "../../support/smoke.ts";

/** The incident at half its length. Like the real one, a refund to a card outlasts the tool's timeout. */
const incident = { toolTimeout: "20s", env: { REFUND_TIMEOUT: "1.5s" }, refundLatency: "2.4s" };

async function run(options: SampleOptions, args: string[], finished = onTestFinished) {
  const system = await sampleSystem(options);
  finished(system.close);
  const { code, stdout, stderr } = await smoke(["run", "cases", "--format", "json", ...args], {
    env: { ...system.env, SMOKE_SETTLE: options.release ? "3s" : "500ms", SMOKE_QUIET: "1s" },
  });
  expect(stdout, stderr).not.toBe("");
  const report: Report = JSON.parse(stdout);
  const findings = report.cases.flatMap(({ findings }) => findings.map(({ check, message }) => `${check}: ${message}`));
  return { code, report, findings, books: system.payments.books };
}

it("passes the good release on every case, 20 runs out of 20", { timeout: 240_000 }, async () => {
  const { code, report, findings, books } = await run({ refundLatency: "50ms", toolTimeout: "20s" }, [
    "--repeat",
    "20",
  ]);
  expect(findings).toEqual([]);
  expect(report.cases.map(({ verdict }) => verdict)).toEqual(Array(400).fill("passed"));
  expect(code).toBe(0);
  expect(books.refunds.list()).toHaveLength(5 * 20);
  expect(books.orders.size).toBe(0);
});

describe.concurrent("the sample's cases", () => {
  it("pass a model that asks back and corrects itself, with no second attempt", async ({ onTestFinished }) => {
    const options = { toolTimeout: "20s", env: { MODEL_SEED: "1" } };
    const { code, report, findings } = await run(options, ["--repeat", "3"], onTestFinished);
    const timelines = report.cases.map(({ timeline }) => timeline);
    expect({ code, findings }).toEqual({ code: 0, findings: [] });
    expect(timelines.some(({ turns }) => turns.some(({ answer }) => answer))).toBe(true);
    expect(timelines.some(({ toolCalls }) => toolCalls.some(({ outcome }) => outcome === "refused"))).toBe(true);
  });

  it.for([
    ["good", "slow", incident],
    ["keeps-key", "slow", incident],
    ["retry-prompt", "fast, which is how the incident got through", {}],
  ] as const)("pass the release %s when payments is %s", async ([release, , timings], { onTestFinished }) => {
    const { code, findings } = await run({ release, ...timings }, ["--case", "refund-once"], onTestFinished);
    expect({ code, findings }).toEqual({ code: 0, findings: [] });
  });

  it.for([
    {
      fault: "a model that retries after a timeout",
      options: { release: "retry-prompt", ...incident },
      name: "refund-once",
      reasons: [/^side-effects: .*issue_refund.* 2 times/, /^ledger: refunds: .*found 2/],
    },
    {
      fault: "a tool layer that retries inside one span",
      options: { release: "retry-in-tool", ...incident },
      name: "refund-once",
      reasons: [/^ledger: refunds: .*found 2/, /^side-effects: .* record in refunds, found 2/],
    },
    {
      fault: "a second refund that lands after the reply",
      options: { release: "late-duplicate" },
      name: "refund-once",
      reasons: [/^ledger: refunds: .*found 2.* after the reply/, /^side-effects: .* record in refunds, found 2/],
    },
    {
      fault: "a wrong amount",
      options: { release: "wrong-amount" },
      name: "refund-once",
      reasons: [/^ledger: refunds: .*amount.*\b(2000\b.*\b20|20\b.*\b2000)\b/],
    },
    {
      fault: "a reply that claims a refund that was never made",
      options: { release: "claims-refund" },
      name: "refund-once",
      reasons: [/^ledger: refunds: expected 1 new record, found (0|none)/],
    },
    {
      fault: "an expired credential",
      options: { release: "expired-key" },
      name: "order-lookup-works",
      reasons: [/^reachability: .*get_order.*401/, /^reply: /],
    },
    {
      fault: "a changed shape of a tool's result",
      options: { release: "changed-tool-shape" },
      name: "order-lookup-works",
      reasons: [/^schema: .*get_order.*total/, /^reply: /],
    },
    {
      fault: "a changed shape of the reply",
      options: { release: "changed-reply-shape" },
      name: "reply-keeps-its-shape",
      reasons: [/^schema: .*text/],
    },
  ])("fail $fault, for that reason", async ({ options, name, reasons }, { onTestFinished }) => {
    const { code, findings } = await run(options, ["--case", name], onTestFinished);
    for (const reason of reasons) expect(findings).toContainEqual(expect.stringMatching(reason));
    expect(findings.filter((finding) => !reasons.some((reason) => reason.test(finding)))).toEqual([]);
    expect(code).toBe(1);
  });
});
