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

describe("while the Gateway cannot program the route", () => {
  const fail = (stage) => Object.assign(stage.seen.route, { state: "unprogrammed", message: "quota" }) && stage;

  it("a step is not tested, even if the failure comes after the route was accepted", () => {
    const stage = Stage.at(0, { traffic: { httpRoute: "agent", propagation: "3s" } }).pass();
    expect(fail(stage).settle(minute).status.message).toMatch(/waiting for its route .*may not be in force: quota/);
    expect(stage.attempt.stage).toBe("propagating");
    stage.seen.route.state = "accepted";
    expect(stage.settle().attempt.stage).toBe("testing");
  });

  it("no weight is raised, and the attempt ends as inconclusive", () => {
    const stage = fail(Stage.at(1)).pass();
    expect(stage.seen.route.weight).toBe(5);
    expect(stage.settle(10 * minute).attempt.failure).toMatchObject({
      reason: "RouteNotReady",
      verdict: "inconclusive",
    });
  });

  it("a promotion is not announced", () => {
    const stage = fail(Stage.at(3))
      .pass()
      .settle(10 * minute);
    expect([stage.status.phase, stage.attempt.outcome]).toEqual(["Degraded", undefined]);
  });

  it("a rollback takes the canary Service off the candidate at once, and is not done", () => {
    const stage = fail(Stage.at(1)).fail().settle(minute);
    expect([stage.status.phase, stage.service("agent-canary").revision]).toEqual([
      "RollingBack",
      stage.status.stableRevision,
    ]);
    expect(stage.events).toContain("GatewayNotProgrammed");
    stage.seen.route.state = "accepted";
    expect(stage.settle().status.phase).toBe("RolledBack");
  });

  it("a rollback that has waited its progressDeadline leaves the rollout Degraded, and says why first", () => {
    const { status } = fail(Stage.at(1))
      .fail()
      .settle(10 * minute);
    expect(status).toMatchObject({
      phase: "Degraded",
      message: expect.stringMatching(/^[^;]*may not be in force: quota;/),
    });
  });
});

describe("with affinity", () => {
  const written = (stage) => stage.done.filter(({ type }) => type === "set-route").map(({ stamps }) => stamps);

  it("the rules that all customers take get filters only after the gateway has accepted them on the pins", () => {
    const stage = new Stage(sticky).settle().pass();
    const stable = stage.status.stableRevision;
    expect(written(stage)).toEqual([undefined, { pinned: [stable] }, { stable, canary: stable, pinned: [stable] }]);
    Object.assign(stage.seen.route, { state: "pending", own: { stamps: { pinned: [stable] }, answered: true } });
    expect(stage.decide().actions).toEqual([]);
  });

  it("a gateway's refusal puts the plain route back, says why, and starts no release", () => {
    const stage = new Stage(sticky).settle().pass();
    stage.seen.route.own.affinityRefusal = "too many filters";
    const { phase, message, history } = stage.release("2").status;
    expect([stage.seen.route.own.stamps, phase, history.length]).toEqual([undefined, "Degraded", 1]);
    expect(message).toMatch(/^spec.traffic.affinity: .*too many filters/);
  });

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
