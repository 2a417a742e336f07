import { describe, expect, it } from "vitest";
import { Stage } from "../../support/stage.ts";

const halfHour = 1_800_000;
const smoke = { suite: { configMap: "cases" }, every: "30m", diagnose: false };
const scheduled = () => new Stage({ smoke }).settle().pass().settle(halfHour);

describe("a scheduled run", () => {
  it("tests stable once `every` has passed since its promotion or its last run", () => {
    const stage = new Stage({ smoke }).settle().pass();
    for (const _ of [1, 2]) {
      expect(stage.decide().recheckAfterMs).toBe(halfHour);
      expect(stage.settle(halfHour - 1).status.run).toBeUndefined();
      expect(stage.settle(1).status.run).toMatchObject({ purpose: "schedule", revision: stage.status.stableRevision });
      expect(stage.pass().status).toMatchObject({ phase: "Healthy", stableRun: { verdict: "passed" } });
    }
    expect(stage.seen.jobs).toHaveLength(2);
  });

  it.each(["failed", "inconclusive"])(
    "that is %s raises the alarm once, and the next that passes ends it",
    (verdict) => {
      const stage = scheduled().fail(verdict).settle(halfHour).fail(verdict);
      expect(stage.status).toMatchObject({
        phase: "Degraded",
        message: expect.stringMatching(/scheduled run.*found 2/),
      });
      expect(stage.settle(halfHour).pass().status.phase).toBe("Healthy");
      expect(stage.events.filter((event) => /Failing|Recovered|Degraded/.test(event))).toEqual([
        "StableFailing",
        "Recovered",
      ]);
    },
  );

  it("that cannot be made raises the alarm", () => {
    const stage = scheduled().pass();
    [stage.seen.configMaps, stage.seen.suites] = [{}, []];
    expect(stage.settle(halfHour).status.message).toMatch(/is failing.*there is no ConfigMap cases/);
  });

  it("that is evicted is run again, with no alarm", () => {
    const stage = scheduled();
    const { name } = Object.assign(stage.job, { state: { is: "lost", message: "evicted", evicted: true } });
    expect(stage.settle().status).toMatchObject({ phase: "Healthy", run: { purpose: "schedule" } });
    expect(stage.job.name).not.toBe(name);
  });

  it("gives way to a release with no alarm, and is skipped during it", () => {
    const stage = scheduled().release("2");
    expect([stage.status.run.purpose, stage.status.alarm]).toEqual(["step", undefined]);
    expect(
      stage
        .pass()
        .order("pause")
        .pass()
        .settle(2 * halfHour).status.run,
    ).toBeUndefined();
  });

  it("waits behind a run that was asked for, which then counts for it", () => {
    const stage = new Stage({ smoke })
      .settle()
      .pass()
      .settle(halfHour - 1000)
      .order("run")
      .settle()
      .settle(2000);
    expect(stage.status.run.purpose).toBe("request");
    expect(stage.pass().status.run).toBeUndefined();
  });

  it("keeps no fix from shipping", () => {
    const stage = scheduled().fail().release("2").pass().pass().pass().pass();
    expect([stage.status.phase, stage.events]).toEqual(["Healthy", expect.arrayContaining(["Recovered"])]);
  });

  it("uses stable's own suite while the spec has one that came with a rolled-back revision", () => {
    const stage = new Stage({ smoke }).settle().pass();
    const { suite } = stage.attempt;
    stage.seen.configMaps.cases.data["smoke.yaml"] = "with a new case";
    expect(stage.release("2").fail().settle(halfHour).job.jobSpec).toMatchObject({ purpose: "schedule", suite });
  });

  it("that would be due before a run can end is refused", () => {
    const { message } = new Stage({ smoke: { ...smoke, every: "5s" } }).settle().status;
    expect(message).toMatch(/^spec\.smoke\.every: 5s is shorter than a run may take.*deadline \(10m\)/);
  });
});
