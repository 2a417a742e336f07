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
  expect(await seriesOf("gone")).toHaveLength(10);
  metrics.show("shop/gone", undefined);
  expect([await seriesOf("gone"), await seriesOf("kept")]).toEqual([[], kept]);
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
