import { expect, it } from "vitest";
import { parse } from "yaml";
import { airlineTools, recordings, spansOf } from "../../support/airline.ts";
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
