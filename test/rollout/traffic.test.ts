import { describe, expect, it } from "vitest";
import { statusSchema } from "../../src/api/resource/status.ts";
import { Stage } from "../support/stage.ts";

const minute = 60_000;
const route = { parentRefs: [{ name: "gateway" }] };
const sticky = { traffic: { route, affinity: { cookie: "revision" }, propagation: "0s" } };
const pinned = (stage) => stage.seen.route.own.stamps.pinned;

describe("Promoted and Healthy", () => {
  it("wait for the stable Service's selector, however long that takes, and the weights stay", () => {
    const stage = Stage.at(3);
    const apply = stage.apply.bind(stage);
    stage.exit(0, { verdict: "passed" });
    for (let pass = 0; pass < 4; pass++, stage.now += 60 * minute) {
      const { status, actions } = stage.decide();
      stage.seen.rollout.status = status;
      actions.filter(({ name }) => name !== "agent-stable").forEach(apply);
    }
    expect([stage.status.phase, stage.attempt.outcome, stage.seen.route.weight]).toEqual(["Degraded", undefined, 100]);
    expect(stage.settle().status.phase).toBe("Healthy");
  });

  it("depend on the canary Service only while that has weight", () => {
    const stage = new Stage().settle().pass();
    stage.service("agent-canary").endpoints = [];
    expect(stage.decide().status.phase).toBe("Healthy");
    stage.seen.route.weight = 50;
    expect(stage.decide().status.phase).toBe("Degraded");
  });

  it("wait for the propagation between the selector and the weights", () => {
    const stage = Stage.at(3);
    stage.spec.traffic.propagation = "10s";
    expect(stage.pass().settle(9999).seen.route.weight).toBe(100);
    expect([stage.settle(1).seen.route.weight, stage.attempt.outcome]).toEqual([0, "Promoted"]);
  });

  it.each([
    ["RouteMissing", ({ seen }) => Object.assign(seen, { route: undefined })],
    ["RouteNotAccepted", ({ seen }) => Object.assign(seen.route, { state: "refused" })],
    ["ServiceNotOnStable", (stage) => Object.assign(stage.service("agent-stable"), { revision: "altered" })],
  ])("give way to %s", (reason, spoil) => {
    const stage = new Stage().settle().pass();
    spoil(stage);
    expect(stage.decide().status).toMatchObject({
      phase: "Degraded",
      conditions: expect.arrayContaining([expect.objectContaining({ type: "Ready", reason })]),
    });
  });
});

it("makes its own route only once the stable Service lists the first revision's pods", () => {
  const stage = new Stage({ traffic: { route } }).settle();
  stage.stuck.endpoints = true;
  expect([stage.pass().attempt.stage, stage.seen.route]).toEqual(["switching", undefined]);
  stage.stuck.endpoints = false;
  expect([stage.settle().seen.route.weight, stage.status.phase]).toEqual([0, "Healthy"]);
});

describe("with affinity", () => {
  it("a stamp leads to a candidate only between its pass at step 0 and its rollback", () => {
    const stage = Stage.at(0, sticky);
    const { stableRevision: stable, candidateRevision: candidate } = stage.status;
    expect([pinned(stage), pinned(stage.pass()), pinned(stage.fail())]).toEqual([
      [stable],
      [stable, candidate],
      [stable],
    ]);
  });

  it.each([
    ["a promotion", (stage) => stage.pass()],
    [
      "a forced one",
      (stage) => stage.intervene({ order: "promote-full", revision: stage.attempt.revision, reason: "now" }),
    ],
  ])("after %s the old revision keeps its pins for 5m, and its pods until the gateway has followed", (_, promote) => {
    const stage = Stage.at(3, sticky);
    const old = stage.status.stableRevision;
    promote(stage).spec.traffic.propagation = "3s";
    expect(pinned(stage.settle(299_999))).toContain(old);
    expect([pinned(stage.settle(1)).includes(old), stage.pods(old).replicas]).toEqual([false, 4]);
    expect(stage.settle(3000).pods(old).replicas).toBe(0);
  });

  it("an undo ends the pins of what it takes down at once", () => {
    const stage = Stage.at(3, sticky).pass().intervene({ order: "undo" });
    expect(pinned(stage)).toEqual([stage.status.stableRevision]);
  });

  it("no stamp leads to a revision without a ready pod", () => {
    const stage = Stage.at(1, sticky);
    stage.pods(stage.status.stableRevision).ready = 0;
    expect(pinned(stage.settle())).toEqual([stage.attempt.revision]);
  });
});

it.each([
  ["spec.traffic", { route, httpRoute: "agent" }],
  ["spec.traffic.affinity", { httpRoute: "agent", affinity: { cookie: "a" } }],
  ["spec.traffic.affinity", { route, affinity: { cookie: "a", header: "b" } }],
  ["spec.traffic.route.rules[0].backendRefs", { route: { ...route, rules: [{ backendRefs: [] }] } }],
  ["spec.traffic.route.rules", { route: { ...route, rules: Array(5).fill({}) }, affinity: { cookie: "a" } }],
])("refuses a spec by naming %s", (field, traffic) => {
  const { conditions } = new Stage({ traffic }).settle().status;
  expect(conditions.find(({ type }) => type === "Valid").message.split(":")[0]).toBe(field);
});

it.each([
  ["behind a route", {}, "agent-stable"],
  ["in blue/green", { traffic: { propagation: "0s" }, steps: [] }, "agent"],
])(
  "a resource that has lost its status in mid-rollout finds stable again %s, and tests the candidate anew",
  (_, spec, front) => {
    const stage = Stage.at(1, spec);
    const { stableRevision, candidateRevision } = stage.status;
    stage.seen.rollout.status = statusSchema.parse({});
    expect(stage.settle().status).toMatchObject({ stableRevision, candidateRevision, step: 0, weight: 0 });
    expect(stage.service(front).revision).toBe(stableRevision);
  },
);
