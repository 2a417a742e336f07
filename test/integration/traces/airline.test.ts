import { expect, it } from "vitest";
import { parse } from "yaml";
import {
  airlinePolicy,
  airlineTools,
  hasWrongWrite,
  type Recording,
  recordings,
  spansOf,
} from "../../support/airline.ts";
import { scanned } from "../../support/live.ts";

const turns = recordings().flatMap((one, index) => spansOf(one, { revision: "v2", at: index * 2000 }).turns);

it("calls none of a real model's 200 conversations harmed, and lists those that tried again after an error", () => {
  const report = scanned(turns, { suite: { tools: airlineTools } });
  expect(report).toMatchObject({ verdict: "inconclusive", conversations: 200, signals: [{ harmed: 0 }] });
  expect(report.signals[0]!.possiblyHarmed).toBeGreaterThanOrEqual(30);
});

it("settles nearly all of those with the lines that it suggests", () => {
  const { errorGroups = [] } = scanned(turns, { suite: { tools: airlineTools } });
  const tools = Object.entries(airlineTools).map(([name, rule]) => {
    const noEffectWhen = errorGroups
      .filter(({ tool }) => tool === name)
      .map((one) => parse(one.noEffectWhen).noEffectWhen);
    return [name, noEffectWhen.length > 0 ? { ...rule, noEffectWhen } : rule];
  });
  expect(
    scanned(turns, { suite: { tools: Object.fromEntries(tools) } }).signals[0]!.possiblyHarmed,
  ).toBeLessThanOrEqual(3);
});

it("finds at least 30 of the 70 wrong writes by the written policy, and flags only the right ones that break it", () => {
  const suite = airlinePolicy();
  const broken = (one: Recording) =>
    scanned(spansOf(one, { revision: "v2", at: 0 }).turns, { suite }).findings.flatMap(({ rule, name }) =>
      rule === "requires" ? name : [],
    );
  const wrong = recordings().filter(hasWrongWrite);
  expect(wrong).toHaveLength(70);
  expect(wrong.filter((one) => broken(one).length > 0).length).toBeGreaterThanOrEqual(30);
  // These tasks ask to cancel a trip that has been flown, and an old economy booking with no insurance.
  const right = recordings().filter(({ reward }) => reward === 1);
  expect(new Set(right.flatMap((one) => broken(one).map((name) => `${one.task_id} ${name}`)))).toEqual(
    new Set(["26 not-flown", "27 not-flown", "34 refundable"]),
  );
});
