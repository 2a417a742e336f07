import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parseReport } from "../../src/api/report-schema.ts";
import { baselineOf } from "../../src/gate/judge.ts";
import { render } from "../../src/reports/json.ts";
import { rejudge } from "../../src/runner/rejudge.ts";
import { runSuite } from "../../src/runner/run.ts";
import { loadSuite } from "../../src/suite/load.ts";
import { folder } from "../support/folder.ts";
import { serve } from "../support/server.ts";
import { refundCase, shop } from "../support/shop.ts";
import { root, smoke } from "../support/smoke.ts";

const turns = [{ say: "Hello, ${who}.", answers: [{ when: "Why", say: "It broke." }] }, { say: "Refund ${order}." }];
const plain = refundCase({ say: undefined, turns, vars: { who: "you", word: "refunded" } });
const personal = refundCase({ name: "personal", say: "Mail me." });
const judged = refundCase({ name: "judged", expect: { reply: { rubric: "It is kind." }, ledgers: { refunds: 1 } } });
const inputs = { env: { PATH: process.env.PATH }, vars: {} };
let system: Awaited<ReturnType<typeof shop>>;
let sections: object;
let saved: string;

// The agent, its ledger and the judge are all gone before anything is judged again.
beforeAll(async () => {
  system = await shop(async ({ message, refund }) => {
    if (/Hello|broke/.test(message)) return message.includes("Hello") ? "Why?" : "Go on.";
    await refund();
    return message === "Mail me." ? { text: "Sent to ann@example.com", email: "ann@example.com" } : undefined;
  });
  const judge = await serve(() => ({ choices: [{ message: { content: '{"reason": "Curt.", "verdict": "fail"}' } }] }));
  sections = { privacy: { mask: ["email"] }, judge: { url: judge.url, model: "m" }, cases: [plain, personal, judged] };
  const given = { ...inputs, target: system.agent.url };
  const { suite } = await loadSuite(system.suiteFile(sections), given);
  saved = render(await runSuite({ suite, inputs: given, cases: suite.cases, savesEvidence: true }));
  await Promise.all([system.close(), judge.close()]);
});

async function judgedAgain(changes: object, { text = saved, allowCommands = true } = {}) {
  const { suite } = await loadSuite(system.suiteFile({ ...sections, ...changes }), inputs, {
    sending: false,
    allowCommands,
  });
  return rejudge(parseReport(JSON.parse(text), "saved"), { suite, inputs, cases: suite.cases });
}

async function outcomeOf(testCase: object, changes = {}, options = {}) {
  const [{ verdict, findings }] = (await judgedAgain({ cases: [testCase], ...changes }, options)).cases;
  return [verdict, ...findings.map(({ message }) => message)].join(": ");
}

const expecting = (testCase, more: object) => ({ ...testCase, expect: { ...testCase.expect, ...more } });
const inTurn = (index: number, more: object) => ({ ...plain, turns: turns.with(index, { ...turns[index], ...more }) });

test("an unchanged suite gets the same verdicts, in a report that can be judged once more but is no baseline", async () => {
  const report = await judgedAgain({});
  const verdicts = ({ cases }) => cases.map(({ verdict, findings }) => [verdict, findings]);
  expect(verdicts(report)).toEqual(verdicts(JSON.parse(saved)));
  expect(report.cases.map(({ verdict }) => verdict)).toEqual(["passed", "passed", "failed"]);
  expect(verdicts(await judgedAgain({}, { text: render(report) }))).toEqual(verdicts(report));
  expect(() => baselineOf(report, "again.json")).toThrow("--rejudge");
  expect(saved).not.toContain("ann@example.com");
});

test.each([
  [expecting(plain, { reply: { contains: "${word}" } }), /^passed$/],
  [
    { ...expecting(plain, { reply: { contains: "${word}" } }), vars: { who: "you", word: "voucher" } },
    /^failed: .*voucher/,
  ],
  [expecting(plain, { tools: { issue_refund: { arguments: { order_id: "${order}" } } } }), /^passed$/],
  [expecting(plain, { ledgers: { refunds: { count: 1, each: { amount: 1 } } } }), /^failed: refunds: .*amount/],
  [inTurn(0, { expect: { reply: { contains: "Go on" }, tools: { issue_refund: 0 } } }), /^passed$/],
  [inTurn(1, { expect: { tools: { issue_refund: 0 } } }), /^failed: issue_refund in turn 3/],
  [expecting(plain, { command: ["sh", "-c", "echo no; exit 1"] }), /^failed: expect.command failed: no$/],
  [{ ...judged, expect: { ledgers: { refunds: 1 } } }, /^passed$/],
])("an edited expectation is judged on the saved evidence (%#)", async (testCase, outcome) => {
  expect(await outcomeOf(testCase)).toMatch(outcome);
});

test("an edited rule of a tool is judged too", async () => {
  const tools = { issue_refund: { ...system.parts.tools.issue_refund, needsConfirmation: true } };
  expect(await outcomeOf(plain, { tools })).toMatch(/^failed: .*confirm/);
});

test.each([
  [inTurn(1, { say: "Refund it all." }), "what it says has changed"],
  [{ ...plain, vars: { who: "there" } }, "what it says has changed"],
  [{ ...plain, name: "new" }, "the saved run does not have it"],
  [inTurn(0, { expect: { ledgers: { refunds: 0 } } }), "refunds was not read around turn 1"],
  [expecting(personal, { reply: { notContains: "ann@example.com" } }), "its checks look at replies"],
  [expecting(judged, { reply: { rubric: "It is short." } }), "the judge has not seen its rubric"],
  [expecting(plain, { reply: { rubric: "It is kind." } }), "the judge has not seen its rubric"],
])("a case that the saved run cannot answer for needs a real run (%#)", async (testCase, why) => {
  expect(await outcomeOf(testCase)).toContain(`inconclusive: needs a real run: ${why}`);
});

test("so does one whose ledger, side effects or evidence changed, or whose command may not run", async () => {
  const { ledgers, tools } = system.parts;
  const refunds = (more: object) => ({ ledgers: { refunds: { ...ledgers.refunds, ...more } } });
  expect(await outcomeOf(plain, refunds({ records: "$.items" }))).toContain("its reading of refunds has changed");
  expect(await outcomeOf(plain, refunds({ settle: "5s" }))).toContain("the settle time of refunds is longer now");
  expect(await outcomeOf(plain, refunds({ settle: "1ms" }))).toBe("passed");
  expect(await outcomeOf(plain, { tools: { ...tools, mail: { sideEffect: true } } })).toContain(
    "side-effect tools has changed",
  );
  expect(await outcomeOf(plain, {}, { text: saved.replaceAll('"amount": 2000', '"amount": 1') })).toContain(
    "was edited",
  );
  expect(await outcomeOf(expecting(plain, { command: ["true"] }), {}, { allowCommands: false })).toContain(
    "--allow-commands",
  );
});

test("the command says that it rejudged, and refuses a rollout's Job and a report of version 0.1.0", async () => {
  const path = join(folder(), "saved.json");
  writeFileSync(path, saved);
  const args = ["run", system.suiteFile(sections), "--case", "refund-once", "--rejudge", path];
  const [here, inJob, old] = await Promise.all([
    smoke(args),
    smoke(args, { env: { SMOKE_TERMINATION_LOG: join(folder(), "log") } }),
    smoke(["run", "cases", "--rejudge", `${root}test/released/baseline.json`]),
  ]);
  expect(here).toMatchObject({ code: 0, stdout: expect.stringContaining("1 passed, rejudged from a saved run") });
  expect(inJob).toMatchObject({ code: 2, stderr: expect.stringContaining("never a verdict for a rollout") });
  expect(old).toMatchObject({ code: 2, stderr: expect.stringContaining("holds no evidence to judge again") });
});

test("an order that only its fixture names is the case's own, in the run and when it is judged again", async () => {
  const unnamed = await shop(({ refund }) => refund(), {
    ledger: () => ({ data: unnamed.payments.refunds.map(({ id, amount }) => ({ id, amount })) }),
  });
  const file = unnamed.suiteFile({
    tools: { issue_refund: { sideEffect: true, subject: "$.order_id", ledger: "refunds" } },
    ledgers: { refunds: { ...unnamed.parts.ledgers.refunds, url: `${unnamed.payments.url}/refunds` } },
    cases: [refundCase({ say: "Refund my last order." })],
  });
  const given = { ...inputs, target: unnamed.agent.url };
  const { suite } = await loadSuite(file, given);
  const options = { suite, inputs: given, cases: suite.cases };
  const report = await runSuite({ ...options, savesEvidence: true }).finally(() => unnamed.close());
  const again = await rejudge(parseReport(JSON.parse(render(report)), "saved"), options);
  expect([report.verdict, again.verdict]).toEqual(["passed", "passed"]);
});
