import { expect, it } from "vitest";
import { figuresApart } from "../../src/api/gate-figures.ts";

it.each([
  ["p95Latency", 3004, 3000, ["3.004 s", "3 s"]],
  ["p95Latency", 3000, 3000, ["3 s", "3 s"]],
  ["p95Latency", 7800, 6000, ["7.8 s", "6 s"]],
  ["taskSuccess", 0.94999, 0.95, ["94.999%", "95%"]],
  ["taskSuccess", 0.999999, 1, ["99.99%", "100%"]],
  ["costPerConversation", 0.040004, 0.04, ["0.040004", "0.04"]],
] as const)(
  "shows a %s of %d beside its limit of %d so that they differ only if they do",
  (name, value, limit, shown) => {
    expect(figuresApart(name, value, limit)).toEqual(shown);
  },
);
