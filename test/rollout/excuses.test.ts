import { describe, expect, it } from "vitest";
import { relayFault } from "../../src/api/job.ts";
import { finding, Stage } from "../support/stage.ts";

const minute = 60_000;

function withDeadStable(step, spec?) {
  const stage = Stage.at(step, spec);
  const stable = stage.pods(stage.status.stableRevision);
  stable.ready = 0;
  return [stage.settle(), stable];
}

describe("with no ready pod in stable", () => {
  it.each([
    ["behind a route", {}, "agent-canary"],
    ["in blue/green", { traffic: { propagation: "0s" }, steps: [] }, "agent"],
  ])("a candidate takes all the traffic as soon as it has passed step 0, %s", (_, spec, front) => {
    const [stage] = withDeadStable(0, spec);
    expect(stage.status.weight).toBe(0);
    stage.stuck.pods = true;
    expect([stage.pass().status.weight, stage.service(front).revision]).toEqual([100, stage.attempt.revision]);
    expect([stage.pods().ready, stage.attempt.outcome]).toEqual([1, undefined]);
  });

  it("an approval that was skipped is still needed for the promotion", () => {
    const [stage] = withDeadStable(0, { steps: [{ weight: 5, approval: true }] });
    expect(stage.pass().pass().settle(minute).status).toMatchObject({ phase: "Paused", weight: 100 });
    expect(stage.order("promote").settle().attempt.outcome).toBe("Promoted");
  });

  it.each([
    ["an inconclusive case", (stage) => stage.fail("inconclusive")],
    ["a lost Job", (stage) => stage.seen.jobs.pop()],
  ])("%s pauses, and only a pass after a retry promotes", (_, happen) => {
    const [stage] = withDeadStable(3);
    happen(stage);
    expect(
      stage
        .settle()
        .order("promote")
        .settle(60 * minute).status,
    ).toMatchObject({ phase: "Paused", weight: 100, run: undefined });
    expect(stage.intervene({ order: "retry" }).fail("inconclusive").status).toMatchObject({
      phase: "Paused",
      run: undefined,
    });
    expect(stage.intervene({ order: "retry" }).pass().attempt).toMatchObject({ number: 2, outcome: "Promoted" });
  });

  it.each([
    ["a failed case", (stage) => stage.job.findings.push(finding())],
    ["an abort", (stage) => stage.order("abort")],
    ["a stable that is back in full", (_, stable) => Object.assign(stable, { ready: 4 })],
  ])("%s ends that pause in a rollback", (_, happen) => {
    const [stage, stable] = withDeadStable(1);
    stage.job.findings.push(finding("inconclusive", "other"));
    stage.settle();
    stable.ready = 1;
    expect(stage.settle().status.phase).toBe("Paused");
    happen(stage, stable);
    expect([stage.settle().attempt.outcome, stage.seen.route.weight]).toEqual(["RolledBack", 0]);
  });

  it("a candidate that is superseded serves until its successor does, and is not called promoted", () => {
    const [stage] = withDeadStable(1);
    const { revision } = stage.attempt;
    expect(stage.release("3").status.history).toMatchObject([{ step: 0 }, { outcome: "Superseded" }, {}]);
    expect(stage.service("agent-stable").revision).toBe(revision);
    expect(stage.done.filter(({ type }) => type.startsWith("cut"))).toEqual([]);
    expect(stage.release("2").status.phase).toBe("Degraded");
  });

  it("a revision that only stood in is not called healthy once its attempt has left the history", () => {
    const [stage] = withDeadStable(1, { historyLimit: 1 });
    expect(stage.release("3").fail().release("2").status.phase).toBe("Degraded");
  });

  it("a revision that only stood in never comes back through the rollback window, nor after it has failed", () => {
    const [stage] = withDeadStable(1, { rollbackWindow: 1 });
    const { revision } = stage.attempt;
    stage.release("3").pass().pass().pass().pass();
    expect(stage.release("2").fail().attempt).toMatchObject({ revision, outcome: "RolledBack" });
    expect(stage.order("retry").settle().attempt).toMatchObject({ revision, stage: "testing", step: 0 });
  });
});

describe("a run that the relay spoilt", () => {
  const spoilt = { ...finding("inconclusive"), check: "evidence", message: `${relayFault}: it was restarted` };
  const spoil = (stage) => stage.exit(3, { verdict: "inconclusive", findings: [spoilt] }).settle();

  it("is followed by a new Job at the same step, once it has ended", () => {
    const stage = Stage.at(1);
    const { name } = stage.job;
    stage.job.findings.push(spoilt);
    expect([stage.settle().job.name, stage.seen.route.weight]).toEqual([name, 5]);
    expect(spoil(stage).job).toMatchObject({ name: expect.not.stringMatching(name), jobSpec: { attempt: 2, step: 1 } });
    expect(stage.pass().pass().pass().attempt).toMatchObject({ number: 2, outcome: "Promoted" });
  });

  it("still rolls back for a case that fails", () => {
    const stage = Stage.at(1);
    stage.job.findings.push(spoilt);
    stage.settle().job.findings.push(finding("failed", "other"));
    expect(stage.decide()).toMatchObject({ certain: true, rollback: [{ type: "cut-route" }, {}] });
  });

  it("is not blamed on the version when another doubt has rolled it back first", () => {
    const stage = Stage.at(1);
    stage.job.findings.push(finding("inconclusive", "other"));
    expect(spoil(stage.settle()).attempt).toMatchObject({ outcome: "RolledBack", diagnosis: { fault: "environment" } });
  });

  it("is not repeated when its verdict is failed, though only the relay's finding was heard", () => {
    const stage = Stage.at(1);
    stage.job.findings.push(spoilt);
    expect(
      stage
        .settle()
        .exit(1, { verdict: "failed", findings: [spoilt] })
        .settle().attempt.failure.reason,
    ).toBe("CaseFailed");
  });

  it("rolls back the fourth time, and the version is not blamed", () => {
    const stage = spoil(spoil(spoil(spoil(Stage.at(1)))));
    expect(stage.attempt).toMatchObject({ outcome: "RolledBack", diagnosis: { fault: "environment" } });
    expect(stage.status.run).toBeUndefined();
  });
});
