import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parseReport } from "../../src/api/report-schema.ts";
import { baselineOf } from "../../src/gate/baseline.ts";
import { runGate } from "../../src/gate/run.ts";
import { proxiedAgent, proxiedSuite } from "../support/gate.ts";

const folder = `${import.meta.dirname}/released`;

test("a cassette and a baseline that version 0.1.0 wrote still gate a release", async () => {
  const agent = await proxiedAgent("http://127.0.0.1:1", { toolTimeout: "30s" });
  onTestFinished(agent.close);
  const earlier = parseReport(JSON.parse(readFileSync(`${folder}/baseline.json`, "utf8")), "baseline.json");
  const warnings: string[] = [];
  const { verdict, metrics } = await runGate({
    ...(await agent.prepare(proxiedSuite())),
    wire: { kind: "replay", folder, faultRate: 0, seed: 1, onWarning: (warning) => warnings.push(warning) },
    baseline: baselineOf(earlier, "baseline.json"),
  });
  expect([verdict, metrics.maxDrop, warnings]).toEqual(["passed", 0, []]);
});
