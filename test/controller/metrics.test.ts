import { expect, it } from "vitest";
import { createMetrics } from "../../src/controller/metrics.ts";
import { promoted, reading, rolledBack } from "../support/rollout-status.ts";

it("drops every series of a deleted rollout, and no other's", async () => {
  const metrics = createMetrics();
  const after = reading("bbbb", { history: [rolledBack(2, "bbbb"), promoted(1, "aaaa")] }).rollout.status;
  for (const name of ["kept", "gone"]) {
    const { rollout } = reading("bbbb", { history: [] }, { name });
    metrics.show(`shop/${name}`, rollout);
    metrics.count(rollout, after);
  }
  const seriesOf = async (name) =>
    (await metrics.registry.metrics()).split("\n").filter((line) => line.includes(`name="${name}"`));
  const kept = await seriesOf("kept");
  expect(await seriesOf("gone")).toHaveLength(11);
  metrics.show("shop/gone", undefined);
  expect([await seriesOf("gone"), await seriesOf("kept")]).toEqual([[], kept]);
});

it("shows the bake, the record, the last run of stable and the alarm", async () => {
  const metrics = createMetrics();
  const [at, parts] = [
    "1970-01-01T00:01:40Z",
    [7, 5].map((conversations) => ({ conversations, turns: 9, counts: {} })),
  ];
  const stable = {
    bake: { attempt: 2, replaces: "aaaa", since: at, until: at, excused: [] },
    record: { rules: {}, parts },
    stableRun: { purpose: "schedule", at, verdict: "failed" },
    alarm: { since: at, causes: [] },
  };
  metrics.show("shop/agent", reading("bbbb", stable).rollout);
  const text = (await metrics.registry.metrics()).replaceAll('{namespace="shop",name="agent"}', "");
  for (const line of [
    "bake_end_timestamp_seconds 100",
    "record_conversations 12",
    "stable_run_passed 0",
    "stable_failing 1",
  ])
    expect(text).toContain(`smokegate_${line}\n`);
});

it("counts a forced promotion, and shows it until another revision is promoted", async () => {
  const metrics = createMetrics();
  const forced = { ...promoted(2, "bbbb"), bypass: { by: "force", reason: "hotfix" } };
  const after = reading("bbbb", { history: [forced, promoted(1, "aaaa")] }).rollout;
  metrics.count(reading("bbbb").rollout, after.status);
  metrics.show("shop/agent", after);
  const text = await metrics.registry.metrics();
  expect(text).toContain('smokegate_untested_promotions_total{namespace="shop",name="agent",by="force"} 1');
  expect(text).toContain('outcome="Promoted",reason="Forced"} 1');
  expect(text).toContain('smokegate_rollout_forced{namespace="shop",name="agent"} 1');
  metrics.show("shop/agent", reading("cccc", { history: [promoted(3, "cccc"), forced] }).rollout);
  expect(await metrics.registry.metrics()).not.toContain("smokegate_rollout_forced{");
});
