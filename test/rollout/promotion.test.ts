import { describe, expect, it } from "vitest";
import { outcomeOfRevision } from "../../src/api/resource/orders.ts";
import { Stage, templateOf } from "../support/stage.ts";

const minute = 60_000;
const blueGreen = { traffic: { propagation: "0s" }, steps: [] };

describe("a first revision", () => {
  it("is served only once it has passed, and needs no route", () => {
    const stage = new Stage();
    stage.seen.route = undefined;
    expect(stage.settle().service("agent-stable").revision).toBe("");
    expect(stage.pass().service("agent-stable").revision).toBe(stage.attempt.revision);
    expect(stage.status).toMatchObject({ phase: "Healthy", replicas: 4, runCount: 1 });
  });

  it("leaves the route's weights alone until then", () => {
    const stage = new Stage();
    stage.seen.route.weight = undefined;
    expect(stage.settle().seen.route.weight).toBeUndefined();
    expect(stage.pass().seen.route.weight).toBe(0);
  });
});

describe("a good revision", () => {
  it.each([
    { step: 0, weight: 0, pods: 1 },
    { step: 1, weight: 5, pods: 1 },
    { step: 2, weight: 50, pods: 2 },
    { step: 3, weight: 100, pods: 4 },
  ])("is tested at step $step with $weight% and $pods pods, beside a stable of full size", ({ step, weight, pods }) => {
    const stage = Stage.at(step);
    const { stableRevision, candidateRevision } = stage.status;
    expect(stage.job.jobSpec).toMatchObject({ revision: candidateRevision, step });
    expect([stage.seen.route.weight, stage.pods().replicas, stage.pods(stableRevision).replicas]).toEqual([
      weight,
      pods,
      4,
    ]);
    expect(stage.service("agent-canary").revision).toBe(step === 0 ? stableRevision : candidateRevision);
  });

  it("gets more traffic only under a precondition", () => {
    const raises = Stage.at(3).done.filter((action) => action.type === "set-weight");
    expect(raises).toMatchObject([5, 50, 100].map((weight) => ({ weight, version: "1" })));
  });

  it("is tested only after the gateway has accepted the weight and it has propagated", () => {
    const stage = Stage.at(0, { traffic: { httpRoute: "agent" } });
    stage.stuck.route = true;
    expect(stage.pass().settle(minute).status.run).toBeUndefined();
    stage.seen.route.state = "accepted";
    expect(stage.settle().decide().recheckAfterMs).toBe(3000);
    expect(stage.settle(2999).status.run).toBeUndefined();
    expect(stage.settle(1).job.state.is).toBe("running");
  });

  it("keeps its weight until the stable Service lists only its pods, and the old pods until they have drained", () => {
    const stage = Stage.at(3);
    const old = stage.status.stableRevision;
    stage.stuck.endpoints = true;
    stage.pass();
    expect([stage.service("agent-stable").revision, stage.seen.route.weight]).toEqual([stage.attempt.revision, 100]);
    expect(outcomeOfRevision(stage.seen.rollout, stage.attempt.revision)).toBeUndefined();
    stage.stuck.endpoints = false;
    expect([stage.settle().seen.route.weight, stage.status.phase]).toEqual([0, "Healthy"]);
    expect(outcomeOfRevision(stage.seen.rollout, stage.attempt.revision)).toBe("promoted");
    expect(stage.settle(29_999).pods(old).replicas).toBe(4);
    expect(stage.settle(1).pods(old).replicas).toBe(0);
    expect(stage.decide().recheckAfterMs).toBeUndefined();
  });

  it("is switched to as a whole in blue/green, at full size, and tested again", () => {
    const stage = Stage.at(1, blueGreen);
    expect([stage.service("agent").revision, stage.pods().replicas]).toEqual([stage.attempt.revision, 4]);
    expect(stage.pass().attempt.outcome).toBe("Promoted");
  });

  it("keeps stable on its old port when the port moves with the image", () => {
    const stage = new Stage().settle().pass();
    stage.spec.service.targetPort = 9090;
    stage.release("2").pass();
    expect([stage.service("agent-stable").targetPort, stage.service("agent-canary").targetPort]).toEqual([80, 9090]);
  });

  it("announces each of its events once", () => {
    const step = ["StepPassed", "WeightRaised", "RunStarted"];
    const { events } = Stage.at(3).pass();
    expect(events.slice(events.lastIndexOf("Started"))).toEqual([
      "Started",
      "RunStarted",
      ...step,
      ...step,
      ...step,
      "StepPassed",
      "Promoted",
    ]);
  });
});

describe("waiting", () => {
  it("holds for the step's time, counted from its pass", () => {
    const stage = Stage.at(1, { steps: [{ weight: 5, hold: "2m" }] })
      .settle(minute)
      .pass();
    expect(stage.settle(2 * minute - 1).status).toMatchObject({ phase: "Paused", weight: 5 });
    expect(stage.settle(1).status).toMatchObject({ phase: "Progressing", weight: 100 });
  });

  it("takes one step for one promote, and none without a pass", () => {
    const stage = Stage.at(1, { steps: [5, 50].map((weight) => ({ weight, approval: true })) });
    expect(stage.order("promote").settle().status.weight).toBe(5);
    expect(
      stage
        .pass()
        .pass()
        .settle(600 * minute).status,
    ).toMatchObject({ phase: "Paused", weight: 50 });
  });

  it("does not count a pause against the progress deadline", () => {
    const stage = Stage.at(1);
    stage.stuck.pods = true;
    expect(
      stage
        .pass()
        .order("pause")
        .settle(60 * minute).status,
    ).toMatchObject({ phase: "Paused", weight: 5 });
    expect(stage.order("resume").settle().status).toMatchObject({ phase: "Progressing", weight: 5 });
    expect(stage.settle(10 * minute).attempt.failure.reason).toBe("PodsNotReady");
  });
});

describe("edits", () => {
  it("start one attempt, once they have been still for the debounce", () => {
    const stage = new Stage({ debounce: "5s" }).settle().settle(5000).pass().release("2").settle(4000).release("3");
    expect(stage.settle(4999).status.history).toHaveLength(1);
    expect(stage.settle(1).status.history).toHaveLength(2);
  });

  it("hold the traffic where it is while they settle, and do no harm if undone in time", () => {
    const stage = Stage.at(1);
    stage.spec.debounce = "5s";
    expect(stage.release("3").pass().status.weight).toBe(5);
    expect(stage.release("2").status).toMatchObject({ weight: 50, history: [{ number: 2 }, {}] });
  });

  it("of the replicas or the suite start nothing, and the attempt keeps its frozen suite", () => {
    const stage = Stage.at(1);
    const { suite } = stage.attempt;
    stage.spec.replicas = 10;
    stage.seen.configMaps.cases.data["smoke.yaml"] = "edited";
    expect(stage.pass().job.jobSpec).toMatchObject({ suite, attempt: 2, step: 2 });
    expect(stage.pods().replicas).toBe(5);
  });

  it("leave only as much behind as the history limit allows", () => {
    const stage = new Stage({ ...blueGreen, historyLimit: 2 }).settle().pass();
    for (const version of "2345") {
      stage.seen.configMaps.cases.data["smoke.yaml"] = version;
      stage.release(version).pass().pass().settle(minute);
    }
    const { revisions, jobs, suites } = stage.seen;
    expect([stage.status.history, revisions, jobs, suites].map(({ length }) => length)).toEqual([2, 2, 4, 2]);
  });

  const mounting = { spec: { ...templateOf("1").spec, volumes: [{ configMap: { name: "prompt" } }] } };
  it.each([
    ["spec.steps[1].weight", ({ spec }) => Object.assign(spec, { steps: [{ weight: 50 }, { weight: 5 }] })],
    ["spec.steps[0].weight", ({ spec }) => Object.assign(spec.traffic, { httpRoute: undefined })],
    ["spec.steps[0].hold", ({ spec }) => Object.assign(spec.steps[0], { hold: "9999h" })],
    ["spec.progressDeadline", ({ spec }) => Object.assign(spec, { progressDeadline: "0s" })],
    ["spec.template.spec.containers", ({ spec }) => Object.assign(spec, { template: {} })],
    ["spec.template", ({ spec }) => Object.assign(spec, { template: mounting })],
    [
      "spec.template.metadata.labels",
      ({ seen }) => Object.assign(seen, { foreignServices: [{ name: "old", selector: { app: "agent" } }] }),
    ],
    ["metadata.name", ({ seen }) => Object.assign(seen, { foreignServices: [{ name: "agent-canary" }] })],
  ])("that spoil %s are refused by name, and stable is left alone", (field, spoil) => {
    const stage = new Stage().settle().pass();
    stage.spec.template = templateOf("2");
    spoil(stage);
    const { phase, conditions, history } = stage.settle().status;
    expect([phase, history.length, stage.pods().replicas]).toEqual(["Degraded", 1, 4]);
    expect(conditions.find(({ type }) => type === "Valid").message.split(":")[0]).toBe(field);
  });
});
