import { describe, expect, it } from "vitest";
import { outcomeOfRevision } from "../../src/api/resource/orders.ts";
import { objectionTo } from "../../src/rollout/status/orders.ts";
import { finding, Stage, templateOf } from "../support/stage.ts";

const minute = 60_000;
const smoke = (more) => ({ smoke: { suite: { configMap: "cases" }, ...more } });
const setState = (stage, state, afterMs = 0) => {
  stage.job.state = state;
  stage.now += afterMs;
};

describe("anything but a pass", () => {
  it.each([
    ["a finding in the log", "CaseFailed", (stage) => stage.job.findings.push(finding())],
    ["an inconclusive case", "CaseInconclusive", (stage) => stage.job.findings.push(finding("inconclusive"))],
    [
      "a pass after a finding",
      "CaseFailed",
      (stage) => stage.exit(0, { verdict: "passed" }).job.findings.push(finding()),
    ],
    ["another run's pass", "JobFailed", (stage) => stage.exit(0, { verdict: "passed", run: "older" })],
    ["a pass with a bad exit code", "JobFailed", (stage) => stage.exit(1, { verdict: "passed" })],
    ["exit code 0 with no message", "JobFailed", (stage) => setState(stage, { is: "exited", code: 0, message: "" })],
    ["an invalid suite", "SuiteInvalid", (stage) => stage.exit(2, { verdict: "invalid", message: "line 3" })],
    ["a deleted Job", "JobFailed", (stage) => stage.seen.jobs.pop()],
    [
      "a Job made again under its name",
      "JobFailed",
      (stage) => Object.assign(stage.job, { uid: "other", state: { is: "suspended" } }),
    ],
    ["an eviction", "JobFailed", (stage) => setState(stage, { is: "lost", message: "evicted" })],
    [
      "a runner that was told to stop",
      "JobFailed",
      (stage) =>
        Object.assign(stage.exit(3, { verdict: "inconclusive", findings: [finding("inconclusive")] }).job.state, {
          loss: "evicted",
        }),
    ],
    ["an overrun", "JobFailed", (stage) => setState(stage, { is: "running" }, 10 * minute)],
    [
      "a pull that keeps failing",
      "JobFailed",
      (stage) => {
        setState(stage, { is: "starting", stuck: true });
        stage.settle().now += 20_000;
      },
    ],
    ["pods that die", "PodsNotReady", (stage) => Object.assign(stage.pods(), { ready: 0 })],
    [
      "an abort beside a pass and a promote",
      "Aborted",
      (stage) => stage.exit(0, { verdict: "passed" }).order("promote", "abort"),
    ],
    [
      "a Service that comes to select it",
      "InvalidSpec",
      (stage) => Object.assign(stage.seen, { foreignServices: [{ name: "x", selector: { app: "agent" } }] }),
    ],
  ])("rolls back at once, and for good: %s", (_, reason, happen) => {
    const stage = Stage.at(2, smoke({ diagnose: false }));
    const { stableRevision, candidateRevision } = stage.status;
    happen(stage);
    expect(stage.decide().rollback).toMatchObject([
      { type: "cut-route" },
      { name: "agent-canary", revision: stableRevision },
    ]);

    stage.settle().settle(60 * minute);
    expect(stage.attempt).toMatchObject({ number: 2, outcome: "RolledBack", failure: { reason } });
    expect([stage.seen.route.weight, stage.pods().replicas]).toEqual([0, 0]);
    expect(outcomeOfRevision(stage.seen.rollout, candidateRevision)).toBe("rolled-back");
  });

  it("is certain enough to act on from a cache only when it is a finding or an order", () => {
    const [found, aborted, missing] = [Stage.at(1), Stage.at(1).order("abort"), Stage.at(1)];
    found.job.findings.push(finding());
    missing.seen.jobs.pop();
    expect([found, aborted, missing].map((stage) => stage.decide().certain)).toEqual([true, true, false]);
  });

  it("survives a crash right after its first patch, even if its cause has cleared", () => {
    const stage = Stage.at(1);
    stage.pods().ready = 0;
    stage.apply(stage.decide().rollback[0]);
    stage.pods().ready = 1;
    expect(stage.pass().attempt.failure.reason).toBe("PodsNotReady");
    expect(stage.seen.route.weight).toBe(0);
  });

  it("names the step, the case and the finding", () => {
    expect(Stage.at(1).fail().status.message).toMatch(/step 1 \(5%\): refund-once failed \(ledger\): found 2$/);
  });

  it("drains the candidate behind a route, and ends it at once in blue/green", () => {
    const routed = Stage.at(1).fail();
    expect([routed.pods().replicas, routed.settle(30_000).pods().replicas]).toEqual([1, 0]);
    const switched = Stage.at(1, { traffic: { propagation: "0s" }, steps: [] }).fail();
    expect([switched.service("agent").revision, switched.pods().replicas]).toEqual([switched.status.stableRevision, 0]);
  });

  it("is Degraded when stable is down too, and a fix still ships", () => {
    const stage = Stage.at(1);
    stage.pods(stage.status.stableRevision).ready = 0;
    expect([stage.fail().status.phase, stage.seen.route.weight]).toEqual(["Degraded", 0]);
    expect(stage.release("3").pass().pass().status.phase).toBe("Healthy");
  });
});

describe("after a rollback", () => {
  it("a retry starts from the top, once", () => {
    const stage = Stage.at(2, smoke({ diagnose: false }))
      .fail()
      .order("retry")
      .settle();
    expect(stage.attempt).toMatchObject({ number: 3, step: 0 });
    expect(stage.fail().settle(minute).attempt.number).toBe(3);
  });

  it("going back to stable is Healthy and never Stalled on the way, and the failed revision may then come again", () => {
    const stage = Stage.at(1).fail();
    stage.spec.debounce = "5s";
    expect(stage.release("1").status.conditions.find(({ type }) => type === "Stalled").status).toBe("False");
    expect(stage.settle(5000).status.phase).toBe("Healthy");
    expect(stage.release("2").settle(5000).attempt).toMatchObject({ number: 3, step: 0 });
  });

  it("retryInconclusive starts again that many times", () => {
    const stage = Stage.at(1, smoke({ retryInconclusive: 2 }))
      .fail("inconclusive")
      .fail("inconclusive")
      .fail("inconclusive");
    expect(stage.status).toMatchObject({ phase: "RolledBack", history: [{ number: 4, retries: 2 }, {}, {}, {}] });
  });

  it("retryInconclusive does not outrun a pause, which leaves the next attempt to a retry", () => {
    const stage = Stage.at(1, smoke({ retryInconclusive: 1, diagnose: false })).order("pause");
    expect(stage.fail("inconclusive").settle(minute).status).toMatchObject({ phase: "RolledBack", weight: 0 });
    expect(stage.order("retry").settle().attempt).toMatchObject({ number: 3, step: 0 });
  });

  it.each([
    ["after a rollback", () => Stage.at(1, smoke({ diagnose: false })).fail(), "RolledBack"],
    ["during an attempt", () => Stage.at(0), "Progressing"],
  ])("puts stable's deleted Deployment back from its backup %s", (_, play, phase) => {
    const stage = play();
    const stable = Object.assign(stage.pods(stage.status.stableRevision), { backup: "missing" });
    stage.settle();
    Object.assign(stable, { replicas: 0, ready: 0, incomplete: true });
    expect([stage.settle().status.phase, stable.ready]).toEqual([phase, 4]);
  });

  it("says how to get back a stable Deployment that was deleted with its backup, and gets it back that way", () => {
    const stage = Stage.at(1, smoke({ diagnose: false })).fail();
    const stable = stage.pods(stage.status.stableRevision);
    Object.assign(stable, { replicas: 0, ready: 0, incomplete: true });
    expect(stage.settle().status).toMatchObject({
      phase: "Degraded",
      message: expect.stringMatching(/was their backup; apply/),
    });
    expect([stage.release("1").status.phase, stable.ready]).toEqual(["Healthy", 4]);
  });

  it("a retry that comes while an abort is still being carried out is taken", () => {
    const stage = Stage.at(1, { traffic: { httpRoute: "agent", propagation: "3s" } }).intervene({ order: "abort" });
    expect(stage.status.phase).toBe("RollingBack");
    expect(objectionTo({ order: "retry" }, { rollout: stage.seen.rollout, revision: "" }, stage.now)).toBeUndefined();
    expect(stage.intervene({ order: "retry" }).settle(3000).attempt).toMatchObject({ number: 3, stage: "testing" });
  });

  it("a Job that the cluster evicts is run again at the same weight, three times at most", () => {
    const stage = Stage.at(1);
    const evict = () =>
      Object.assign(stage.job, { state: { is: "lost", message: "evicted", evicted: true } }) && stage.settle();
    for (let times = 0; times < 3; times++) expect(evict().status).toMatchObject({ phase: "Progressing", weight: 5 });
    expect(evict().attempt).toMatchObject({ outcome: "RolledBack", failure: { reason: "JobEvicted" } });
  });

  it("retryInconclusive waits for the run's end, and gives up if a case then fails", () => {
    const stage = Stage.at(1, smoke({ retryInconclusive: 1 }));
    stage.job.findings.push(finding("inconclusive", "first"));
    expect(outcomeOfRevision(stage.settle().seen.rollout, stage.attempt.revision)).toBeUndefined();
    expect(stage.fail().attempt).toMatchObject({
      number: 2,
      failure: { verdict: "failed", findings: [{ case: "refund-once" }, { case: "first" }] },
    });
  });

  it.each([
    ["passes", "version", (stage) => stage.pass()],
    ["fails too", "environment", (stage) => stage.fail()],
    ["is inconclusive", "unknown", (stage) => stage.fail("inconclusive")],
    ["gives no verdict", "unknown", (stage) => stage.exit(137, {}).settle()],
  ])("the failed cases run on stable; when that %s the fault is: %s", (_, fault, end) => {
    const stage = Stage.at(1).fail();
    expect(stage.status.phase).toBe("RolledBack");
    expect(stage.job.jobSpec).toMatchObject({ revision: stage.status.stableRevision, cases: ["refund-once"] });
    expect(end(stage).attempt).toMatchObject({ diagnosis: { fault }, failure: { reason: "CaseFailed" } });
    expect(stage.status.message).toContain(stage.attempt.diagnosis.message);
  });

  it("that run can be turned off, and gives way to a fix", () => {
    expect(Stage.at(1, smoke({ diagnose: false })).fail().status.run).toBeUndefined();
    expect(Stage.at(1).fail().release("3").job.jobSpec).toMatchObject({ purpose: "step", attempt: 3 });
  });
});

describe("Jobs", () => {
  it("never overlap: a newer revision waits for the old runner to stop", () => {
    const stage = Stage.at(2);
    stage.seen.runners = 1;
    expect(stage.release("3").status).toMatchObject({
      weight: 0,
      step: 0,
      message: expect.stringContaining("an earlier Job"),
    });
    expect(stage.status.run).toBeUndefined();
    stage.seen.runners = 0;
    expect(stage.settle().job.state.is).toBe("running");
  });

  it("left suspended by a crash are never started for another revision", () => {
    const stage = new Stage().settle().pass();
    stage.spec.template = templateOf("2");
    const [job] = stage.seen.jobs;
    stage.seen.jobs.push({ ...job, name: job.name.replace(/1$/, "2"), uid: "left", state: { is: "suspended" } });
    expect(stage.settle().job).toMatchObject({ jobSpec: { revision: stage.attempt.revision } });
    expect(stage.job.uid).not.toBe("left");
  });

  it("that are asked for wait their turn, and roll the candidate back if they do not pass", () => {
    const stage = Stage.at(1).order("run").settle();
    expect(stage.status.request).toBeUndefined();
    expect(stage.pass().job.jobSpec).toMatchObject({ purpose: "request", revision: stage.attempt.revision });
    expect(stage.fail().status).toMatchObject({
      phase: "RolledBack",
      request: { verdict: "failed", findings: [finding()] },
    });
  });

  it("that are asked for test stable at rest, but never in place of a failed candidate", () => {
    const resting = new Stage().settle().pass().order("run").settle().fail();
    expect(resting.status).toMatchObject({ phase: "Degraded", request: { verdict: "failed" } });
    const failed = Stage.at(1, smoke({ diagnose: false }))
      .order("run")
      .fail();
    expect(failed.status.request).toMatchObject({ verdict: "inconclusive", reason: "NoCandidate" });
  });
});
