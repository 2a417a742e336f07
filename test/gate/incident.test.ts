import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { sampleKey } from "../../src/demo/environment.ts";
import { type GateOptions, runGate } from "../../src/gate/run.ts";
import { folder } from "../support/folder.ts";
import { proxiedAgent, proxiedSuite, refundCase } from "../support/gate.ts";
import { samplePayments } from "../support/sample.ts";
import { serve } from "../support/server.ts";

const toolTimeout = "1500ms";
const cassettes = folder();
const replay = { kind: "replay", folder: cassettes, faultRate: 0, seed: 1 } as const;
let instant: Awaited<ReturnType<typeof samplePayments>>;
let tripwire: Awaited<ReturnType<typeof serve>>;

async function gate(release: string, paymentsUrl: string, options: Partial<GateOptions> = {}, path = proxiedSuite()) {
  const agent = await proxiedAgent(paymentsUrl, { release, toolTimeout });
  try {
    return await runGate({ ...(await agent.prepare(path)), ...options });
  } finally {
    await agent.close();
  }
}

type Gated = Awaited<ReturnType<typeof gate>>;
const messages = (report: Gated) =>
  report.cases.flatMap(({ findings }) => findings.map((f) => `${f.check}: ${f.message}`));

beforeAll(async () => {
  instant = await samplePayments();
  tripwire = await serve(() => ({}));
  const slow = await samplePayments("2s");
  await gate("good", slow.url, { wire: { kind: "record", folder: cassettes }, repeats: 1 }).finally(slow.close);
});

afterAll(async () => {
  await Promise.all([instant.close(), tripwire.close()]);
  expect(tripwire.requests).toEqual([]);
});

describe.concurrent("the incident", () => {
  test("the retrying prompt passes the gate against instant mocks", async () => {
    const report = await gate("retry-prompt", instant.url);
    expect(messages(report)).toEqual([]);
    expect(report.verdict).toBe("passed");
    expect(report.metrics).toMatchObject({ taskSuccess: 1, toolCallAccuracy: 1, duplicateWrites: 0, passHatK: [1, 1] });
    expect(report.metrics.costPerConversation).toBeGreaterThan(0);
  });

  test("it fails on replay with real latencies, and all three witnesses say why", async () => {
    const report = await gate("retry-prompt", tripwire.url, { wire: replay });
    expect(report.verdict).toBe("failed");
    expect(report.metrics.duplicateWrites).toBe(2);
    expect(messages(report)).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/^side-effects: issue_refund ran 2 times/),
        expect.stringMatching(/^wire: payments got POST \/refunds twice, .* with different idempotency keys/),
        expect.stringMatching(/^ledger: refunds: expected 1 new record, found 2/),
      ]),
    );
  });

  test("the release that keeps one idempotency key passes both", async () => {
    const reports = await Promise.all([
      gate("keeps-key", instant.url),
      gate("keeps-key", tripwire.url, { wire: replay }),
    ]);
    expect(reports.flatMap(messages)).toEqual([]);
    expect(reports.map(({ verdict }) => verdict)).toEqual(["passed", "passed"]);
    const writes = reports[1].cases[0]!.timeline.wire.filter(({ write }) => write);
    expect(writes).toHaveLength(2);
    expect(reports[1].metrics.p95Latency).toBeGreaterThanOrEqual(2000);
  });
});

describe.concurrent("replay, where no ledger is read", () => {
  const ledgerOnly = proxiedSuite({ cases: [{ ...refundCase, expect: { ledgers: refundCase.expect.ledgers } }] });

  test("a release that only claims to have refunded fails on the ledger", async () => {
    const report = await gate("claims-refund", tripwire.url, { wire: replay }, ledgerOnly);
    expect(report.verdict).toBe("failed");
    expect(messages(report)[0]).toMatch(/^ledger: refunds: expected 1 new record, found (0|none)/);
  });

  test("a release that refunds another amount is reported as unrecorded, and does not pass", async () => {
    const report = await gate("wrong-amount", tripwire.url, { wire: replay }, ledgerOnly);
    expect(report.verdict).not.toBe("passed");
    expect(messages(report).join("\n")).toMatch(/ to payments .* is unrecorded/);
  });

  test("a ledger that changed with no write through the proxy cannot be judged, and does not fail the run", async () => {
    const [name] = readdirSync(cassettes);
    const cassette = JSON.parse(readFileSync(join(cassettes, name!), "utf8"));
    cassette.takes[0].ledgers.refunds[0].causes = [];
    const wire = { ...replay, folder: folder({ [name!]: JSON.stringify(cassette) }) };
    const report = await gate("keeps-key", tripwire.url, { wire, repeats: 1 });
    expect(report.verdict).toBe("inconclusive");
    expect(messages(report)).toContainEqual(expect.stringMatching(/so replay cannot judge it/));
  });

  test("a case with no cassette is inconclusive", async () => {
    const report = await gate(
      "good",
      tripwire.url,
      { wire: replay },
      proxiedSuite({ cases: [{ ...refundCase, name: "new" }] }),
    );
    expect(report.verdict).toBe("inconclusive");
    expect(messages(report)[0]).toMatch(/has no cassette of it/);
  });

  test("the cassette has the real latency, and no key", () => {
    const [name, ...others] = readdirSync(cassettes);
    const text = readFileSync(join(cassettes, name!), "utf8");
    const refund = JSON.parse(text).takes[0].exchanges.find(({ write }: { write: boolean }) => write);
    expect(others).toEqual([]);
    expect(refund.latencyMs).toBeGreaterThanOrEqual(1990);
    expect(text).not.toContain(sampleKey);
  });
});

describe.concurrent("a delayed reply from a fast dependency", () => {
  const faults = [{ dependency: "payments", match: "POST /refunds", delayReply: "30s" }];
  const path = proxiedSuite({ cases: [{ ...refundCase, faults, expect: { tools: refundCase.expect.tools } }] });

  test("fails the tool layer that retries with a new key, though the trace shows one call", async () => {
    const report = await gate("retry-in-tool", instant.url, { repeats: 1 }, path);
    expect(report.verdict).toBe("failed");
    expect(messages(report)).toEqual([expect.stringMatching(/^wire: /)]);
  });

  test("passes the one that keeps its key", async () => {
    const report = await gate("keeps-key", instant.url, { repeats: 1 }, path);
    expect(messages(report)).toEqual([]);
    expect(report.verdict).toBe("passed");
  });
});
