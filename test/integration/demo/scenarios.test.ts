import { expect, it, onTestFinished } from "vitest";
import { nothingLeft, startDemo, stepsIn } from "../../support/demo.ts";

async function play(scenario: string) {
  const demo = startDemo(["--scenario", scenario]);
  onTestFinished(() => void demo.child.kill("SIGTERM"));
  const { code, text, left } = await demo.ended;
  expect({ code, left }, text).toEqual({ code: 0, left: nothingLeft });
  return text;
}

it("rolls back a release that goes wrong only once it has traffic, and counts the harm", async () => {
  const text = await play("after-traffic");
  expect(stepsIn(text)).toEqual(["0✓", "0✓", "5✗"]);
  const reached = Number(/Rolled back\. (\d+) customers? had reached it/.exec(text)?.[1]);
  expect(reached).toBeGreaterThan(0);
  expect(text).toContain(`Customers refunded twice, by the ledger: ${reached}\n`);
});

it("passes the retrying prompt on mocks, fails it on replay, and passes the cure on both", async () => {
  const text = await play("gate");
  expect(
    [...text.matchAll(/against (.+?) +\S (passed|failed)/g)].map(([, what, verdict]) => `${what} ${verdict}`),
  ).toEqual([
    "the real API passed",
    "instant mocks passed",
    "the replay failed",
    "instant mocks passed",
    "the replay passed",
  ]);
});

it("drafts the case that customers' traces call for, which stops the large-order release before any traffic", async () => {
  const text = await play("coverage");
  expect(stepsIn(text)).toEqual(["0✓", "0✗"]);
  expect(text).toMatch(/goes up to 8000.*issue-refund-largest-amount \[.*No customer reached it.*by the ledger: 0\n/s);
});
