import { beforeAll, expect, test } from "vitest";
import type { Report } from "../../src/api/report.ts";
import { rejudge } from "../../src/runner/rejudge.ts";
import { runSuite } from "../../src/runner/run.ts";
import { loadSuite } from "../../src/suite/load.ts";
import { refundCase, shop } from "../support/shop.ts";

const env = { AMOUNT: "20.00", LOCALE: "en", AGENT_TOKEN: "1234", DOOR_SECRET: "4711", MAIL: "ann@example.com" };
const cases = [
  refundCase({
    name: "plain",
    say: "Refund ${amount} ${env.NOTE:-now} for ${seat}.",
    vars: { amount: "${env.AMOUNT}" },
  }),
  refundCase({ name: "secret", say: "My code is ${env.DOOR_SECRET}." }),
  refundCase({ name: "masked", say: "Mail ${email}.", vars: { email: "${env.MAIL}" } }),
];
let system: Awaited<ReturnType<typeof shop>>;
let sections: object;
const saved: Report[] = [];

async function load(changes: { env?: object; vars?: object; target?: string; suite?: object }) {
  const inputs = { env: { ...env, ...changes.env }, vars: { ...changes.vars }, target: changes.target };
  const { suite } = await loadSuite(system.suiteFile({ ...sections, ...changes.suite }), inputs, { sending: false });
  return { suite, inputs, cases: suite.cases };
}

beforeAll(async () => {
  system = await shop((turn) => turn.refund());
  const headers = { authorization: "Bearer ${env.AGENT_TOKEN}", "accept-language": "${env.LOCALE}" };
  const agent = { ...system.parts.agent, headers };
  sections = { agent, pools: { seat: ["seat_1"] }, privacy: { mask: ["email"] }, cases };
  for (const hidden of [{}, { AGENT_TOKEN: "4321", DOOR_SECRET: "1147", MAIL: "bob@example.com" }]) {
    saved.push(await runSuite({ ...(await load({ env: hidden, target: system.agent.url })), savesEvidence: true }));
  }
  await system.close();
});

async function outcomes(changes: Parameters<typeof load>[0]) {
  const { cases } = await rejudge(saved[0], await load(changes));
  return cases.map(({ verdict, findings }) => findings[0]?.message ?? verdict);
}

test.each([
  [{ env: { AMOUNT: "900.00" } }, "${env.AMOUNT}"],
  [{ env: { AMOUNT: undefined } }, "${env.AMOUNT}"],
  [{ env: { NOTE: "later" } }, "${env.NOTE}"],
  [{ env: { LOCALE: "de" } }, "${env.LOCALE}"],
  [{ target: "http://127.0.0.1:1" }, "${target}"],
  [{ suite: { pools: { seat: ["seat_2"] } } }, "${seat}"],
])("after the change %j, a case needs a real run", async (changes, name) => {
  expect((await outcomes(changes))[0]).toBe(`needs a real run: ${name} has changed`);
});

test.each([
  {},
  { env: { AGENT_TOKEN: "another-token", UNUSED: "1" } },
  { env: { AGENT_TOKEN: undefined } },
  { suite: { pools: { seat: ["seat_2", "seat_1"] } } },
])("after the change %j, it is judged again", async (changes) => {
  expect((await outcomes(changes))[0]).toBe("passed");
});

test("a case that says a secret or a masked value always needs a real run", async () => {
  expect((await outcomes({})).slice(1)).toEqual([
    expect.stringContaining("${env.DOOR_SECRET} is secret or masked"),
    expect.stringContaining("${env.MAIL} is secret or masked"),
  ]);
});

test("no digest depends on a secret or a masked value, however short it is", () => {
  const [first, second] = saved.map(({ cases }) => cases.map(({ evidence }) => Object(evidence).content.script));
  expect(first).toEqual(second);
});
