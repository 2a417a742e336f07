import { describe, expect, it } from "vitest";
import { objectionToIntervention } from "../../src/api/resource/interventions.ts";
import { outcomeOfRevision } from "../../src/api/resource/orders.ts";
import { answerTo } from "../../src/rollout/status/orders.ts";
import { Stage, templateOf } from "../support/stage.ts";

const minute = 60_000;
const smoke = { suite: { configMap: "cases" }, diagnose: false };

/** With these versions promoted in turn. `revisions` holds their hashes. */
function released(versions, spec = {}) {
  const stage = new Stage({ smoke, steps: [], ...spec }).settle().pass();
  const revisions = [stage.status.stableRevision];
  for (const version of versions.slice(1)) revisions.push(stage.release(version).pass().pass().status.stableRevision);
  return [stage, ...revisions];
}
const force = (stage, reason = "hotfix") =>
  stage.intervene({ order: "promote-full", revision: stage.status.desiredRevision, reason });

describe("undo", () => {
  it("moves the stable Service in its first decision while the old pods are draining", () => {
    const [stage, first] = released("12");
    expect(stage.give({ order: "undo" }).decide().actions).toContainEqual(
      expect.objectContaining({ name: "agent-stable", revision: first }),
    );
  });

  it.each([
    ["behind a route", {}, "agent-stable"],
    ["in blue/green", { traffic: { propagation: "0s" } }, "agent"],
  ])("waits for the pods, needs no suite, and keeps the spec's revision down %s", (_, spec, front) => {
    const [stage, first, second] = released("12", spec);
    const { runCount } = stage.settle(minute).status;
    stage.seen.configMaps.cases = undefined;
    stage.stuck.pods = true;
    expect(stage.intervene({ order: "undo" }).service(front).revision).toBe(second);
    stage.pods(first).ready = 4;
    expect(stage.settle().settle(60 * minute).status).toMatchObject({
      phase: "RolledBack",
      stableRevision: first,
      runCount,
    });
    expect([stage.service(front).revision, stage.pods(second).replicas]).toEqual([first, 0]);
    expect(outcomeOfRevision(stage.seen.rollout, second)).toBe("rolled-back");
    expect(stage.events.at(-1)).toBe("Undone");
  });

  it("is followed by a whole rollout of that revision on a retry, even within the rollback window", () => {
    const [stage, , second] = released("12", { rollbackWindow: 5 });
    expect(stage.intervene({ order: "undo" }).order("retry").settle().job.jobSpec).toMatchObject({
      revision: second,
      step: 0,
    });
  });

  it("in blue/green ends the undone pods after the propagation, since connections to them stay open", () => {
    const [stage, , second] = released("12", { traffic: { propagation: "0s" } });
    stage.spec.traffic.propagation = "3s";
    stage.intervene({ order: "undo" });
    expect([stage.settle(2999).pods(second).replicas, stage.settle(1).pods(second).replicas]).toEqual([4, 0]);
  });

  it("goes further back the second time, to the port that the revision had", () => {
    const [stage, first] = released("1");
    stage.spec.service.targetPort = 9090;
    const third = stage.release("2").pass().pass().release("3").pass().pass().status.stableRevision;
    stage.intervene({ order: "undo" }).intervene({ order: "undo" }).settle(minute);
    expect(stage.status).toMatchObject({ stableRevision: first, failedRevision: third, stableImages: ["agent:1"] });
    expect(stage.service("agent-stable").targetPort).toBe(80);
  });

  it("still has its revision after more failed releases than the history holds", () => {
    const [stage, first] = released("12", { historyLimit: 2 });
    for (const version of "345") stage.release(version).fail().settle(minute);
    const { failedRevision } = stage.status;
    expect(stage.intervene({ order: "undo" }).settle(minute).status).toMatchObject({
      stableRevision: first,
      failedRevision,
    });
  });

  it("rolls a candidate back first when it names its revision", () => {
    const [stage, first] = released("12");
    const candidate = stage.release("3").pass().attempt.revision;
    expect(stage.intervene({ order: "undo", revision: first }).settle(minute).status).toMatchObject({
      stableRevision: first,
      failedRevision: candidate,
      history: [{ outcome: "Promoted" }, { outcome: "RolledBack" }, {}, {}],
    });
  });

  it("with no revision named is refused during a rollout, where it could mean an abort", () => {
    const { status } = released("12")[0].release("3");
    expect(objectionToIntervention({ order: "undo" }, status, status.desiredRevision)).toContain("still a candidate");
  });

  it("leaves stable as it is when the old pods cannot start", () => {
    const [stage, first, second] = released("12");
    stage.settle(minute).stuck.pods = true;
    stage.intervene({ order: "undo" }).pods(first).trouble = { message: "it keeps crashing", hopeless: true };
    expect(stage.settle().status).toMatchObject({ phase: "Healthy", stableRevision: second });
    expect(stage.attempt.failure.reason).toBe("PodsNotReady");
  });
});

describe("a spec that returns to an earlier stable revision", () => {
  it.each([
    [0, "2", "Progressing"],
    [1, "2", "Healthy"],
    [1, "1", "Progressing"],
    [2, "1", "Healthy"],
  ])("with a window of %d, to version %s of 3, is %s at once", (rollbackWindow, version, phase) => {
    const [stage] = released("123", { rollbackWindow });
    expect(stage.release(version).status.phase).toBe(phase);
  });

  it("is tested if that revision was only ever a candidate", () => {
    const [stage] = released("1", { rollbackWindow: 5 });
    stage.release("2").pass().release("3").pass().pass();
    expect(stage.release("2").job.jobSpec.step).toBe(0);
  });
});

describe("a forced promotion", () => {
  it("ends the run, overrides a pause, and keeps its share until all the pods are ready", () => {
    const stage = Stage.at(1).order("pause");
    stage.stuck.pods = true;
    expect(force(stage).status).toMatchObject({ weight: 5, run: undefined });
    stage.pods().ready = 4;
    expect(stage.settle().attempt).toMatchObject({
      number: 2,
      outcome: "Promoted",
      bypass: { by: "force", reason: "hotfix" },
    });
    expect(stage.events).toContain("Forced");
  });

  it("ships a revision that was rolled back, and does nothing for the next", () => {
    const stage = force(Stage.at(1).fail());
    expect(stage.status).toMatchObject({ phase: "Healthy", stableRevision: stage.status.desiredRevision });
    expect(stage.release("3").attempt).toMatchObject({ stage: "testing", step: 0 });
  });
});

describe("a restart", () => {
  const restarting = () => new Stage().settle().pass().intervene({ order: "restart" });
  const answerOf = ({ status }) => answerTo({ order: "restart" }, status.order.id, status, status);

  it("tests one new pod that no customer reaches, and only then replaces the rest", () => {
    const stage = restarting();
    const { stableRevision: stable, restart } = stage.status;
    expect(stage.job.jobSpec).toMatchObject({ purpose: "restart", revision: stable, trial: restart.trial });
    const leadingThere = stage.seen.services.filter(({ revision }) => revision === restart.trial);
    expect(leadingThere.map(({ name }) => name)).toEqual([`agent-${restart.trial}`]);
    expect([stage.pods(restart.trial).replicas, stage.pods(stable).restart]).toEqual([1, undefined]);
    stage.pass().pods(stable).restart.replaced = true;
    expect(answerOf(stage.settle())).toEqual({ line: `The pods of revision ${stable} have been replaced.` });
    expect(stage.seen.revisions).toHaveLength(1);
  });

  it.each([
    ["fails a case", () => restarting().fail(), "found 2"],
    ["gives no verdict", () => restarting().fail("inconclusive"), "was inconclusive"],
    [
      "never becomes ready",
      () => {
        const stage = new Stage().settle().pass();
        stage.stuck.pods = true;
        return stage.intervene({ order: "restart" }).settle(600_000);
      },
      "did not become ready",
    ],
  ])("keeps the old pods, and raises no alarm, if the new one %s", (_, play, why) => {
    const stage = play();
    expect(answerOf(stage)).toMatchObject({ failed: true, line: expect.stringContaining(why) });
    expect(stage.seen.revisions).toEqual([expect.not.objectContaining({ restart: expect.anything() })]);
    expect([stage.status.phase, stage.events.at(-1)]).toEqual(["Healthy", "RestartFailed"]);
  });

  it("that passes ends the alarm of a failed run, once the pods are new", () => {
    const stage = new Stage().settle().pass().order("run").settle().fail().intervene({ order: "restart" }).pass();
    expect(stage.status.phase).toBe("Degraded");
    stage.pods(stage.status.stableRevision).restart.replaced = true;
    expect([stage.settle().status.phase, stage.events.at(-1)]).toEqual(["Healthy", "Recovered"]);
  });

  it("with a reason is not tested, waits for a run against stable, and is over once every pod is new", () => {
    const stage = Stage.at(1).fail().intervene({ order: "restart", reason: "the sandbox is down" });
    const pods = stage.pods(stage.status.stableRevision);
    expect(pods.restart).toBeUndefined();
    expect(stage.pass().status.restart.finishedAt).toBeUndefined();
    pods.restart.replaced = true;
    expect(stage.settle().status.restart.finishedAt).toBeDefined();
  });
});

describe("an order that makes no sense", () => {
  const spoil = (stage, first) => Object.assign(stage.pods(first), { incomplete: true });
  it.each([
    ["nothing to undo", "1", () => ({ order: "undo" })],
    ["was never stable", "12", () => ({ order: "undo", revision: "0badf00d" })],
    ["already stable", "12", ({ status }) => ({ order: "undo", revision: status.stableRevision })],
    ["was deleted", "12", (stage, first) => spoil(stage, first) && { order: "undo" }],
    [
      "needs a reason",
      "1",
      (stage) => ({ order: "promote-full", revision: stage.release("2").attempt.revision, reason: " " }),
    ],
    [
      "the spec now asks for",
      "1",
      (stage) => stage.release("2") && { order: "promote-full", revision: "0badf00d", reason: "x" },
    ],
  ])("is refused with %j, and changes nothing", (cause, versions, prepare) => {
    const [stage, first] = released(versions);
    const order = prepare(stage, first);
    const [before, done] = [stage.status, stage.done.length];
    expect(stage.intervene(order).status).toEqual({
      ...before,
      order: { id: expect.any(String), refused: expect.stringContaining(cause) },
    });
    expect(stage.done).toHaveLength(done);
  });
});

describe("an attempt's record", () => {
  it("names the images and what changed, and no variable's value", () => {
    const [stage] = released("1");
    stage.spec.template = templateOf("2");
    stage.spec.template.spec.containers[0].env = [{ name: "API_KEY", value: "hunter2" }];
    expect(stage.settle().attempt).toMatchObject({
      images: ["agent:2"],
      changes: ["image of agent: agent:1 -> agent:2", "variable API_KEY of agent"],
    });
    expect(JSON.stringify(stage.status)).not.toContain("hunter2");
  });
});
