import { expect, test } from "vitest";
import { failed } from "../../src/api/finding.ts";
import { suiteSchema } from "../../src/api/suite/suite.ts";
import {
  keylessWrites,
  pileUps,
  retryInstructions,
  slowDependencies,
  toolsWithoutLedgerCase,
} from "../../src/audit/hazards.ts";
import { run } from "../support/gate-runs.ts";

test.each([
  ["If a tool call fails, retry it once.", true],
  ["If the tool does not answer, try it again.", true],
  ["On a timeout, call issue_refund again.", true],
  ["Keep trying until it succeeds.", true],
  ["Never give up: resend the request.", true],
  ["Do not apologise, retry.", true],
  ["Never retry a refund.", false],
  ["Do **not** automatically retry.", false],
  ["Don’t call the tool again.", false],
  ["Do not call the tool again.", false],
  ["When the call fails do not try again.", false],
  ["Check the status instead of retrying.", false],
  ["Ask the customer to try again later.", false],
  ["Retrieve the order first.", false],
])("%j is a retry instruction: %s", (line, found) => {
  expect(retryInstructions("p.md", `Be kind.\r\n${line}`).map(({ where }) => where)).toEqual(found ? ["p.md:2"] : []);
});

const write = { dependency: "payments", method: "POST", write: true, keyed: true };
const tools = {
  refund: { sideEffect: true, timeout: 3000 },
  email: { sideEffect: true, timeout: 100 },
  get: { timeout: 1 },
};

test("a route is slow when its p95 is above the timeout of the tool that calls it", () => {
  const seen = (slow: number, tool?: string) =>
    Array.from({ length: 20 }, (_, at) => ({
      ...write,
      path: `/v1/orders/o_${at}/refunds`,
      latencyMs: at < slow ? 4800 : 200,
      tool,
    }));
  expect(slowDependencies(seen(1, "refund"), tools)).toEqual([]);
  expect(slowDependencies(seen(2, "refund"), tools)).toMatchObject([
    {
      where: "payments POST /v1/orders/*/refunds",
      message: expect.stringMatching(/4\.8 s .* 3 s timeout of refund, which makes it/),
    },
  ]);
  expect(slowDependencies(seen(0), tools)).toMatchObject([
    { message: expect.stringMatching(/email, which may make it/) },
  ]);
});

test("only writes need a key", () => {
  const seen = [
    { ...write, path: "/a" },
    { ...write, path: "/b", keyed: false },
    { ...write, path: "/c", keyed: false, write: false },
  ];
  expect(keylessWrites(seen).map(({ where }) => where)).toEqual(["payments POST /b"]);
});

test("a side-effect tool needs a case in which a ledger shows its effect", () => {
  const suite = suiteSchema.parse({
    version: 1,
    name: "s",
    tools: {
      refund: { sideEffect: true },
      email: { sideEffect: true, ledger: "emails" },
      cancel: { sideEffect: true },
      get: {},
    },
    cases: [
      { name: "a", say: "a", expect: { tools: { refund: 1, cancel: 0 }, ledgers: { refunds: 1, emails: 0 } } },
      { name: "b", say: "b", expect: { tools: { cancel: 1 } } },
    ],
  });
  expect(toolsWithoutLedgerCase(suite).map(({ where }) => where)).toEqual(["email", "cancel"]);
});

test("one pile is one hazard, though two checks found it", () => {
  const findings = (["side-effects", "ledger"] as const).map((check) => failed(check, check, { effect: "duplicate" }));
  const wire = [
    { dependency: "d", method: "POST", path: "/", write: true, fingerprint: "f", startMs: 0, fault: "twice" },
  ];
  expect(pileUps([run({ findings, timeline: { turns: [], toolCalls: [], wire, records: [] } })])).toEqual([
    { kind: "piled-up", where: "a", message: "ledger" },
  ]);
});
