import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parseRollout } from "../../src/kubernetes/observe/rollout.ts";
import { observe } from "../../src/kubernetes/observe/snapshot.ts";
import { decide } from "../../src/rollout/decide.ts";
import { attemptView } from "../../src/servers/dashboard/attempt-view.ts";

// What the released controller (94255ee) had on a cluster during a run at 50%, cut down to the fields that are read.
const stored = JSON.parse(readFileSync(new URL("released-rollout.json", import.meta.url), "utf8"));

it("takes up a rollout of the released controller with the same revisions, pods, traffic and run", () => {
  const { status } = stored.rollout;
  const now = Date.parse(status.run.startedAt) + 5000;
  const snapshot = {
    ...stored,
    ...parseRollout(stored.rollout),
    configMaps: Object.fromEntries(stored.configMaps.map((each) => [each.metadata.name, each])),
    frozen: stored.configMaps,
    neighbours: stored.services,
    gateways: [],
  };
  const decision = decide(
    observe(snapshot, () => [], now),
    now,
  );
  expect(decision.status).toMatchObject(status);
  expect(decision.rollback).toEqual([]);
  expect(new Set(decision.actions.map(({ type }) => type))).toEqual(new Set(["configure-service", "back-up-revision"]));
});

it("tells the story of each attempt that the released controller stored", () => {
  const { rollout } = parseRollout(stored.rollout);
  expect(rollout.status.history.map((attempt) => attemptView(rollout, attempt, 0, {}).story)).toMatchObject([
    { title: expect.stringContaining("is rolling out, at 50%"), harms: [{ answer: "Not known" }] },
    { title: expect.stringContaining("was promoted"), harms: [{ answer: "Not known" }] },
  ]);
});
