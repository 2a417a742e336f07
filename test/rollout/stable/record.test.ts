import { expect, it } from "vitest";
import { sumOf, withConversations, withoutRevision, withPeriod } from "../../../src/rollout/stable/record.ts";

const block = (conversations: number, errors = 0) => ({ conversations, turns: conversations, counts: { errors } });

it.each([
  ["one revision", () => "a"],
  ["a release every 300 conversations", (index) => `r${Math.floor(index / 3)}`],
])("covers about the last 10,000 conversations in a few parts, with %s", (_, revisionAt) => {
  let record = withConversations({ rules: {}, parts: [] }, "first", block(100, 100));
  for (let index = 0; index < 600; index++) {
    record = withConversations(record, revisionAt(index), block(100));
    expect(record.parts.length).toBeLessThanOrEqual(5);
    if (index > 100) expect(sumOf(record.parts).conversations).toSatisfy((count) => count >= 8000 && count <= 13_000);
  }
  expect(sumOf(record.parts).counts).toEqual({});
});

it("gives up all of a revision that is undone, however many releases came before it", () => {
  let record = { rules: {}, parts: [] };
  for (const revision of "abcdefg") record = withConversations(record, revision, block(10));
  for (let index = 0; index < 50; index++) record = withConversations(record, "bad", block(100, 1));
  expect(sumOf(withoutRevision(record, "bad").parts)).toEqual({ conversations: 70, turns: 70, counts: {} });
});

it("keeps the last day's conversations in a bounded number of periods, none of them long", () => {
  let periods = [];
  for (let minute = 0; minute < 3000; minute++)
    periods = withPeriod(periods, block(10, 1), new Date(minute * 60_000).toISOString());
  const sizes = periods.map(({ conversations }) => conversations);
  expect(periods.length).toBeLessThanOrEqual(48);
  expect(Math.max(...sizes)).toBeLessThan(1000);
  expect(sizes.reduce((sum, size) => sum + size)).toSatisfy((sum) => sum >= 14_400 && sum < 15_400);
  expect(periods.every(({ conversations, errors }) => errors * 10 === conversations)).toBe(true);
});
