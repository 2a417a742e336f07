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
