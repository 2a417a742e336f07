import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { mergeShards } from "../../src/gate/merge.ts";
import { runGate } from "../../src/gate/run.ts";
import { loadSuite } from "../../src/suite/load.ts";
import { shop } from "../support/shop.ts";

test("a gate over 400 rows runs in shards, each row once, and the merged figures count the rows that missed", async () => {
  const { agent, parts, suiteFile, close } = await shop(({ message, tool }) =>
    tool(message.endsWith("00") ? "search" : "lookup", {}),
  );
  onTestFinished(close);
  const path = suiteFile({
    concurrency: 50,
    agent: { ...parts.agent, body: { message: "${message}" } },
    testAccounts: {},
    fixtures: {},
    ledgers: {},
    tools: { lookup: {}, search: {} },
    gate: { repeats: 1, thresholds: { p95Latency: "60s" } },
    cases: [{ name: "route", rows: "rows.csv", say: "${question}", expect: { sequence: ["${tool}"] } }],
  });
  const rows = Array.from({ length: 400 }, (_, index) => `Order ${index + 1};lookup`);
  writeFileSync(join(dirname(path), "rows.csv"), ["Question;Tool", ...rows].join("\n"));
  const inputs = { env: {}, vars: {}, target: agent.url };

  const shards = [];
  for (const index of [1, 2]) {
    const { suite } = await loadSuite(path, inputs);
    shards.push({
      source: `${index}`,
      report: await runGate({ suite, inputs, cases: suite.cases, shard: { index, count: 2 } }),
    });
  }
  const { verdict, metrics, cases } = mergeShards(shards);
  const missed = cases.filter((one) => one.verdict !== "passed").map(({ name }) => name);
  expect(missed).toEqual(["route-100", "route-200", "route-300", "route-400"]);
  expect([verdict, metrics.runs, metrics.taskSuccess, agent.requests.length]).toEqual(["passed", 400, 0.99, 400]);
});
