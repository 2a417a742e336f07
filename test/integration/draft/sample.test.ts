import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { fillGaps, sampleTraces } from "../../support/drafting.ts";
import { sampleSystem } from "../../support/sample.ts";
import { root, smoke } from "../../support/smoke.ts";

async function run(cwd: string, release: string, ...flags: string[]) {
  const system = await sampleSystem({ release, toolTimeout: "20s" });
  onTestFinished(system.close);
  const env = { ...system.env, SMOKE_QUIET: "1s", SMOKE_SETTLE: "1s" };
  const { stdout, stderr } = await smoke(["run", "--format", "json", ...flags], { cwd, env });
  expect(stdout, stderr).not.toBe("");
  const { cases } = JSON.parse(stdout);
  return { runs: cases.length, missed: cases.filter(({ verdict }) => verdict !== "passed") };
}

it("a suite that is drafted from the sample's customers passes the good agent ten times, and fails a bad one", async () => {
  const { cwd } = await sampleTraces(3);
  await smoke(["init", "--from", "traces.jsonl"], { cwd });
  expect(fillGaps(cwd, { quiet: "1s" })).toBeLessThanOrEqual(25);
  expect(await run(cwd, "good", "--repeat", "10")).toEqual({ runs: 90, missed: [] });
  expect((await run(cwd, "doubles-large-refunds")).missed).toMatchObject([
    { name: "issue-refund-largest-amount", verdict: "failed" },
  ]);
});

it("the case that coverage drafts closes its gap, passes the good agent and fails the large-order release", async () => {
  const { cwd } = await sampleTraces(2);
  cpSync(join(root, "cases"), join(cwd, "cases"), { recursive: true });
  const gapsAfter = async (...flags: string[]) => {
    expect((await run(cwd, "good", "--json", "run.json")).missed).toEqual([]);
    const { stdout } = await smoke(["coverage", "traces.jsonl", "--run", "run.json", "--format", "json", ...flags], {
      cwd,
    });
    return JSON.parse(stdout).gaps;
  };
  expect(await gapsAfter("--draft", "cases/flows/drafted.yaml")).toMatchObject([
    { kind: "range", tool: "issue_refund" },
  ]);
  expect(await gapsAfter()).toEqual([]);
  expect((await run(cwd, "doubles-large-refunds", "--tag", "drafted")).missed).toMatchObject([{ verdict: "failed" }]);
});

it("to-case makes a case that passes as written of each thing that the sample does for a customer", async () => {
  const { cwd, conversations } = await sampleTraces(1);
  cpSync(join(root, "cases"), join(cwd, "cases"), { recursive: true });
  for (const id of conversations) {
    const flags = ["--suite", "cases", "--conversation", id, "--name", id];
    writeFileSync(
      join(cwd, `cases/flows/${id}.yaml`),
      (await smoke(["trace", "to-case", "traces.jsonl", ...flags], { cwd })).stdout,
    );
  }
  expect(await run(cwd, "good", "--tag", "regression")).toEqual({ runs: conversations.length, missed: [] });
});
