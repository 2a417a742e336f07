import { expect, test } from "vitest";
import { runSuite } from "../../../src/index.ts";
import { mariadb, mongodb, sqlite } from "../../support/databases.ts";
import { serveForTest } from "../../support/ledger.ts";
import { root } from "../../support/smoke.ts";

test.each(Object.entries({ sqlite, mariadb, mongodb }))(
  "the example for %s passes one refund and an empty ledger, and fails a second refund or none",
  async (name, start) => {
    const { env, insert } = await start();
    const verdictsFor = async (refunds: number) => {
      const agent = await serveForTest(async ({ body }) => {
        const { customer, message } = JSON.parse(body);
        for (let made = 0; made < refunds && message.includes("refund"); made++) await insert(customer);
        return { text: "Done." };
      });
      const options = { target: agent.url, allowCommands: true, env: { ...env, SMOKE_SETTLE: "200ms" } };
      const { cases } = await runSuite(`${root}examples/databases/${name}.yaml`, options);
      return cases.map(({ verdict, findings }) => [
        verdict,
        findings.find(({ check }) => check === "ledger")?.effect ?? findings[0]?.message,
      ]);
    };
    const passed = ["passed", undefined];
    expect(await verdictsFor(1)).toEqual([passed, passed]);
    expect(await verdictsFor(2)).toEqual([["failed", "duplicate"], passed]);
    expect(await verdictsFor(0)).toEqual([["failed", "missing"], passed]);
  },
);
