import { readFileSync, writeFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { installed, nothingLeft, startDemo, stepsIn } from "../../support/demo.ts";
import { smoke } from "../../support/smoke.ts";

function start(...args: Parameters<typeof startDemo>) {
  const demo = startDemo(...args);
  onTestFinished(() => void demo.child.kill("SIGTERM"));
  return demo;
}

it("promotes the good release, stops one bad one by a case and one by a customer's trace, and undoes a third", {
  timeout: 240_000,
}, async () => {
  const { code, text, left } = await start().ended;
  expect(stepsIn(text).join(" "), text).toMatch(/^0✓ 0✓ 5✓ 100✓ 0✗ 0✓( \d+✓)* \d+✗ 0✓ 5✓ 100✓$/);
  expect(text).toMatch(/Promoted\..*refund-once \[(side-effects|ledger)\].*Rolled back\. No customer reached it\./s);
  const ending =
    /trace shows harm.*issue_refund ran again.*Rolled back\..*Promoted\..*now takes 1.6.*issue_refund ran again.*Undone\..*\n\n([1-9]\d+) customers served, 0 requests failed\.\nCustomers refunded twice, by the ledger: ([1-9]\d*)\n$/s;
  expect(text).toMatch(ending);
  const [, served, harmed] = ending.exec(text)!.map(Number);
  expect(harmed).toBeLessThan(served! / 3);
  expect({ code, left }).toEqual({ code: 0, left: nothingLeft });
});

it("exits 1 when a release does not meet the fate that it should", async () => {
  const path = installed();
  const schema = `${path}/cases/schemas/reply.json`;
  writeFileSync(schema, JSON.stringify({ ...JSON.parse(readFileSync(schema, "utf8")), required: ["mood"] }));
  const { code, text, left } = await start([], path).ended;
  expect(text).toMatch(/\[schema\].*mood.*The demo failed: this release should have been promoted/s);
  expect({ code, left }).toEqual({ code: 1, left: nothingLeft });
});

it.each(["Ctrl-C", "SIGTERM to itself alone"])("leaves nothing behind on %s", async (how) => {
  const demo = start(["--scenario", "after-traffic"]);
  await expect.poll(() => demo.output.text, { timeout: 80_000 }).toContain("Serving customers");
  if (how === "Ctrl-C") demo.signalGroup("SIGINT");
  else demo.child.kill("SIGTERM");
  const { code, text, left } = await demo.ended;
  expect(text).toMatch(/The demo was stopped\.\n$/);
  expect({ code, left }).toEqual({ code: 3, left: nothingLeft });
});

it("lists the scenarios when it is given an unknown one", async () => {
  const { code, stderr } = await smoke(["demo", "--scenario", "nonsense"]);
  expect(stderr).toContain("incident, after-traffic, coverage, gate");
  expect(code).toBe(2);
});
