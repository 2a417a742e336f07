import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { folder } from "../../support/folder.ts";
import { proxiedAgent, proxiedSuite, refundCase } from "../../support/gate.ts";
import { sampleAgent, samplePayments } from "../../support/sample.ts";
import { serve } from "../../support/server.ts";
import { smoke } from "../../support/smoke.ts";

const lookUp = {
  name: "look-up",
  fixture: "order",
  say: "Where is order ${order}?",
  expect: { reply: { contains: "${order}" } },
};
const suite = proxiedSuite({ cases: [refundCase, lookUp] });
const open: { close(): Promise<unknown> }[] = [];
let payments: Awaited<ReturnType<typeof samplePayments>>;

async function agentAt(url: string, release = "good") {
  const agent = await proxiedAgent(url, { release, toolTimeout: "30s" });
  open.push(agent);
  return agent;
}

beforeAll(async () => {
  payments = await samplePayments("20ms");
  open.push(payments);
});
afterAll(() => Promise.all(open.map((part) => part.close())));

describe.concurrent("smoke gate, compare and audit", () => {
  test("a recording replays in shards, which merge into one gate, and feeds an audit", async () => {
    const { env } = await agentAt(payments.url);
    const at = (name: string) => join(dirname(suite), name);
    const recorded = await smoke(
      ["gate", suite, "--record", at("tapes"), "--format", "ndjson", "--json", at("base.json")],
      { env },
    );
    const events = recorded.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(events.filter(({ event }) => event === "run-finished")).toMatchObject([{ verdict: "passed" }]);

    for (const index of [1, 2]) {
      const flags = ["--replay", at("tapes"), "--seed", "42", "--shard", `${index}/2`, "--json", at(`${index}.json`)];
      const shard = await smoke(["gate", suite, ...flags], { env: { ...env, PAYMENTS_URL: "http://127.0.0.1:1" } });
      expect(shard).toMatchObject({ code: 0, stdout: expect.stringContaining("seed 42") });
    }
    const merged = await smoke([
      "gate",
      "--merge",
      at("2.json"),
      at("1.json"),
      "--baseline",
      at("base.json"),
      "--format",
      "json",
    ]);
    const { metrics } = JSON.parse(readFileSync(at("base.json"), "utf8"));
    const timings = {
      p95Latency: expect.any(Number),
      costPerConversation: expect.closeTo(metrics.costPerConversation, 3),
    };
    expect([merged.code, JSON.parse(merged.stdout).metrics]).toEqual([0, { ...metrics, ...timings, maxDrop: 0 }]);
    expect(await smoke(["gate", "--merge", at("1.json")])).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("shard 2 of 2 is missing"),
    });

    const impatient = proxiedSuite({
      tools: { issue_refund: { sideEffect: true, timeout: "5ms" }, send_email: { sideEffect: true } },
    });
    writeFileSync(join(dirname(impatient), "system-prompt.md"), "Be kind.\nIf a tool fails, retry it.\n");
    const audit = await smoke(["audit", impatient, "--cassettes", at("tapes"), "--format", "json"]);
    expect([audit.code, JSON.parse(audit.stdout).hazards]).toMatchObject([
      1,
      [
        { kind: "retry-instruction", where: expect.stringMatching(/system-prompt\.md:2$/) },
        { kind: "slow-dependency", where: "payments POST /refunds" },
        { kind: "no-ledger-case", where: "send_email" },
      ],
    ]);
  }, 240_000);

  test("compare shows where two versions part, and not their fixtures' ids", async () => {
    const a = await agentAt(payments.url);
    const b = await sampleAgent(`http://${a.env.PROXY}`, {
      release: "wrong-tool",
      listen: a.listen,
      toolTimeout: "30s",
    });
    open.push(b);
    const json = join(folder(), "out.json");
    const { code, stdout } = await smoke(["compare", suite, "--target", a.url, "--target", b.url, "--json", json], {
      env: a.env,
    });
    const [refund, same] = JSON.parse(readFileSync(json, "utf8")).cases;
    expect(code).toBe(1);
    expect(refund.differences).toEqual(expect.arrayContaining(["verdict", "toolCalls", "effects"]));
    expect(same.differences).toEqual([]);
    expect(stdout).toMatch(/A {2}issue_refund \{"amount":2000,"order_id":"<id1>"\}/);
    expect(stdout).toMatch(/B {2}cancel_order/);
  });

  test.each([
    ["big-endian, with a mark", (bytes) => bytes.swap16(), "\ufeff"],
    ["big-endian, without one", (bytes) => bytes.swap16(), ""],
    ["little-endian, with a mark", (bytes) => bytes, "\ufeff"],
    ["little-endian, without one", (bytes) => bytes, ""],
  ])("audit reads a prompt in UTF-16 that is %s", async (_, order, mark) => {
    const prompt = join(folder(), "prompt.txt");
    writeFileSync(prompt, order(Buffer.from(`${mark}If a tool fails, retry it.\n`, "utf16le")));
    const { stdout } = await smoke(["audit", suite, "--prompt", prompt, "--format", "json"]);
    expect(JSON.parse(stdout).hazards).toContainEqual(expect.objectContaining({ kind: "retry-instruction" }));
  });

  test("audit --twice is inconclusive when a case fails before it has written", async () => {
    const { env } = await agentAt(payments.url);
    const unanswered = { ...refundCase, name: "misunderstood", say: "Hello." };
    const mixed = proxiedSuite({ cases: [refundCase, unanswered] });
    const { code, stdout } = await smoke(["audit", mixed, "--twice", "--format", "json"], { env });
    expect(JSON.parse(stdout).notChecked).toContainEqual(expect.stringMatching(/^misunderstood: /));
    expect(code).toBe(3);
  });

  test("audit --twice finds nothing where keys are honoured, and the pile where they are not", async () => {
    const forgetful = await serve(
      async ({ method, url, body }) => (await payments.request(method, url, body ? JSON.parse(body) : undefined)).body,
    );
    open.push(forgetful);
    const audit = async (url: string) =>
      smoke(["audit", suite, "--twice", "--case", "refund-once"], { env: (await agentAt(url)).env });
    expect(await audit(payments.url)).toMatchObject({ code: 0, stdout: expect.stringContaining("0 hazards") });
    expect(await audit(forgetful.url)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/\[piled-up\] refund-once: refunds: .*found 2/),
    });
  });

  test.each([
    [["gate", "--shard", "0/2"], /I from 1 to N/],
    [["gate", "--record", "a", "--replay", "b"], /cannot be used with/],
    [["compare", "--target", "http://127.0.0.1:1"], /give --target twice/],
  ])("%j is wrong usage", async (args, error) => {
    expect(await smoke(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(error) });
  });
});
