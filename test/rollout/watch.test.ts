import { describe, expect, it } from "vitest";
import { watchSchema } from "../../src/api/resource/watch.ts";
import { decide } from "../../src/rollout/decide.ts";
import type { WatchProgress } from "../../src/rollout/observed.ts";
import { annotationsFor, objectionTo } from "../../src/rollout/status/orders.ts";
import { renderFollowResult } from "../../src/rollout/status/view.ts";
import { happenings, order } from "./simulation/happenings.ts";
import { countsOf, doubt } from "./simulation/watch.ts";
import { changeRollout, changeSpec, firstWorld, perform } from "./simulation/world.ts";

const time = (ms: number) => new Date(ms).toISOString();
const metric = { name: "reversals", prometheus: { url: "http://prometheus", query: "up" }, max: 1 };
const recoveries = ["pods become ready", "endpoints catch up", "gateway accepts", "job finishes"] as const;

/** A rollout whose second revision is under way, and whose watch says each second what `line` gives. */
function watched(settings: object, spec: object = {}) {
  const watch = watchSchema.parse({ minConversations: 2, maxWait: "1m", ...settings });
  const it = {
    world: changeSpec(firstWorld("watched"), { watch, steps: [{ weight: 25 }], ...spec }),
    line: (_now: number): Partial<WatchProgress> => ({}),
    events: [] as string[],
    writes: 0,
    get status() {
      return it.world.rollout.status;
    },
    get attempt() {
      return it.status.history[0]!;
    },
    seconds(count: number) {
      for (let second = 0; second < count; second++) {
        const now = it.world.now + 1000;
        const relay = { key: "", candidateSpans: 1, unplacedSpans: 0 };
        const usual = { at: time(now), judgedUntil: time(now - 4000), counts: countsOf(5, 0), relay, metrics: [] };
        const log = { progress: { ...usual, ...it.line(now) } };
        it.world = {
          ...it.world,
          now,
          watches: it.world.watches?.map((one) => ({ ...one, state: { is: "running" }, log })),
        };
        for (const name of recoveries) it.world = happenings[name](it.world);
        const { rollback, status, actions, events } = decide(it.world, now);
        it.writes += Number(JSON.stringify(status) !== JSON.stringify(it.status));
        it.events.push(...events.map(({ reason }) => reason));
        it.world = changeRollout(it.world, { status });
        for (const action of [...rollback, ...actions]) it.world = perform(it.world, action) ?? it.world;
      }
      return it;
    },
    promote() {
      it.world = order(it.world, "promote", it.status);
      return it;
    },
  };
  expect(it.seconds(20).status).toMatchObject({ phase: "Healthy", live: undefined });
  it.world = happenings["prompt becomes B"](it.world);
  return it;
}

/** One more of the candidate's conversations each second. */
const busy = (now: number) => ({ counts: countsOf(now / 100, now / 1000) });
const reading = (now: number, state: string) => ({ at: time(now), state, result: `something ${state}` });

describe("a watched step", () => {
  it.each([
    ["pause", { phase: "Paused", step: 1, live: { silence: { reason: "NoTraffic" } } }],
    ["proceed", { phase: "Healthy", history: [{ outcome: "Promoted" }, {}] }],
    [
      "rollBack",
      { phase: "RolledBack", history: [{ failure: { reason: "WatchQuiet", verdict: "inconclusive" } }, {}] },
    ],
  ])("with no customers does as whenQuiet: %s says, and not before maxWait", (whenQuiet, expected) => {
    const rollout = watched({ whenQuiet });
    expect(rollout.seconds(60).status).toMatchObject({ phase: "Progressing", step: 1 });
    expect(rollout.seconds(140).status).toMatchObject(expected);
  });

  const relay = { key: "", candidateSpans: 0, unplacedSpans: 0 };
  it.each([
    ["NoSpans", 1, () => ({ relay })],
    ["NoRevision", 0, () => ({ relay: { ...relay, unplacedSpans: 9 } })],
    ["NoRevision", 1, (now) => ({ counts: countsOf(0, now / 1000) })],
    ["NotJudged", 1, (now) => ({ counts: countsOf(5, 0, { notJudged: { incomplete: now / 1000 } as never }) })],
    ["RelayDown", 0, (now) => ({ ...busy(now), relay: { ...relay, problem: "is down" } })],
    ["WatchDown", 0, (now) => ({ ...busy(now), at: time(0) })],
    ["PossibleDuplicate", 0, (now) => ({ counts: { ...busy(now).counts, doubts: [doubt] } })],
  ])("pauses for %s at step %i, though whenQuiet is proceed", (reason, step, line) => {
    const rollout = Object.assign(watched({ whenQuiet: "proceed" }), { line }).seconds(300);
    expect(rollout.status).toMatchObject({ phase: "Paused", step, live: { silence: { reason } } });
    expect(rollout.events.filter((event) => event === reason)).toHaveLength(1);
  });

  const doubting = (isOpen: () => boolean) => (now: number) => ({
    counts: { ...busy(now).counts, doubts: isOpen() ? [doubt] : [] },
  });

  it("waits while the candidate looks worse, and goes on by itself when it no longer does", () => {
    let isOpen = true;
    const rollout = Object.assign(watched({}), { line: doubting(() => isOpen) }).seconds(40);
    expect(rollout.status).toMatchObject({ phase: "Progressing", live: { silence: { reason: "PossibleDuplicate" } } });
    isOpen = false;
    expect(rollout.seconds(60).status.phase).toBe("Healthy");
  });

  it("keeps a doubt that a new watch knows nothing of, until a person ends it", () => {
    let isOpen = true;
    const rollout = Object.assign(watched({}), { line: doubting(() => isOpen) }).seconds(40);
    [rollout.world, isOpen] = [{ ...rollout.world, watches: [] }, false];
    expect(rollout.seconds(300).status.phase).toBe("Paused");
    expect(rollout.promote().seconds(60).status.phase).toBe("Healthy");
  });

  it("does not ask again at the next step about a doubt that a person has seen", () => {
    const rollout = watched({ whenQuiet: "rollBack" });
    Object.assign(rollout, { line: doubting(() => rollout.attempt.step > 0) }).seconds(300);
    expect(rollout.status).toMatchObject({ phase: "Paused", step: 1 });
    expect(rollout.promote().seconds(60).status.phase).toBe("Healthy");
  });

  /** Each second the candidate has ten turns, and one of them has a side effect. */
  const missing = (turns: number, sideEffects: number) => (now: number) => {
    const seconds = (count: number) => Math.floor((count * now) / 1000);
    const coverage = {
      ...{ turns: seconds(10), notJudged: seconds(turns) },
      ...{ sideEffectTurns: seconds(1), sideEffectsNotJudged: seconds(sideEffects) },
    };
    return { counts: countsOf(now / 100, now / 1000, { coverage }) };
  };
  const partlyJudged = { phase: "Paused", step: 1, live: { silence: { reason: "PartlyJudged" } } };
  it.each([
    ["a trickle of its turns", missing(0.5, 0.05), { phase: "Healthy" }],
    ["a third of its turns", missing(3, 0), partlyJudged],
    ["the few turns with a side effect", missing(0.9, 0.9), partlyJudged],
  ])("is never rolled back because %s could not be judged, and ends only on a trickle", (_, line, status) => {
    expect(Object.assign(watched({ whenQuiet: "rollBack" }), { line }).seconds(300).status).toMatchObject(status);
  });

  it("does not proceed for want of customers while the turns that it did have could not be judged", () => {
    const rollout = Object.assign(watched({ whenQuiet: "proceed", minConversations: 1000 }), { line: missing(3, 0) });
    expect(rollout.seconds(300).status).toMatchObject(partlyJudged);
  });

  it("does not end unwatched because an edit has made the spec unreadable", () => {
    const rollout = watched({}).seconds(40);
    rollout.world = { ...changeSpec(rollout.world, { watch: undefined }), unreadable: "spec.watch: invalid" };
    expect(rollout.seconds(100).status).toMatchObject({ phase: "Degraded", step: 1, weight: 25 });
  });

  it("takes an early promote for its approval only, and needs another to go on unseen", () => {
    const rollout = watched({}, { steps: [{ weight: 25, approval: true }] }).seconds(40);
    expect(rollout.promote().seconds(200).status).toMatchObject({ phase: "Paused", step: 1 });
    expect(objectionTo({ order: "promote" }, { rollout: rollout.world.rollout, revision: "" }, 0)).toBeUndefined();
    expect(Object.values(annotationsFor({ order: "promote" }, rollout.status, "fresh"))).toContain("2/1/fresh");
    expect(rollout.promote().seconds(20).status.step).toBe(2);
  });

  it("goes on by itself once the customers come", () => {
    const rollout = watched({}).seconds(200);
    rollout.line = busy;
    expect(rollout.seconds(60).attempt).toMatchObject({ outcome: "Promoted" });
  });

  it("writes its counts once in ten seconds, keeps them afterwards, and shows them side by side", () => {
    const rollout = Object.assign(watched({}, { steps: [{ weight: 25, hold: "3m" }] }), { line: busy }).seconds(40);
    rollout.writes = 0;
    expect(rollout.seconds(100).writes).toBe(10);
    const { live } = rollout.seconds(200).status;
    expect(rollout.attempt).toMatchObject({
      outcome: "Promoted",
      watch: { conversations: live!.candidate.conversations },
    });
    const outcome = {
      ...{ name: "agent", ending: { result: "promoted" as const, code: 0, line: "" } },
      reading: { rollout: rollout.world.rollout, revision: "" },
      progress: { is: "promoted" as const, attempt: rollout.attempt },
    };
    const text = renderFollowResult(outcome, "pretty", false);
    expect(text).toMatch(new RegExp(`judged +${live!.stable.conversations} +${live!.candidate.conversations}\n`));
    expect(text).toContain(`Conversations judged: ${live!.conversations}. Turns that could not be judged: 0.`);
  });

  it("is gone around by a forced promotion, whose revision the same watch goes on to judge", () => {
    const rollout = watched({}).seconds(200);
    rollout.world = order(rollout.world, "promote-full", rollout.status);
    expect(rollout.seconds(20).status).toMatchObject({ phase: "Healthy", live: { silence: undefined } });
    expect(rollout.world.watches.map(({ name }) => name)).toEqual([rollout.status.live.job]);
  });
});

describe("a metric", () => {
  it.each([
    ["passed", "wait", { outcome: "Promoted" }],
    ["failed", "wait", { step: 1, failure: { reason: "MetricFailed", message: expect.stringContaining("reversals") } }],
    ["empty", "wait", { step: 1, watch: { asking: true } }],
    ["empty", "pass", { outcome: "Promoted" }],
    ["empty", "fail", { step: 1, failure: { reason: "MetricFailed" } }],
    ["error", "pass", { step: 1, watch: { asking: true } }],
  ])("that is %s with whenEmpty: %s is judged once the candidate has traffic", (state, whenEmpty, expected) => {
    const rollout = watched({ metrics: [{ ...metric, whenEmpty }] });
    rollout.line = (now) => {
      const latest = reading(now, state);
      return {
        ...busy(now),
        metrics: [{ name: "reversals", latest, lastFailed: state === "failed" && latest }],
      } as never;
    };
    expect(rollout.seconds(200).attempt).toMatchObject(expected);
  });

  it("that fails takes no traffic from the only ready pods", () => {
    const rollout = watched({ metrics: [metric] }).seconds(20);
    const { stableRevision } = rollout.status;
    const revisions = rollout.world.revisions.filter(({ revision }) => revision !== stableRevision);
    rollout.world = { ...rollout.world, revisions };
    rollout.line = (now) => ({ metrics: [{ name: "reversals", lastFailed: reading(now, "failed") }] }) as never;
    expect(rollout.seconds(60).status).toMatchObject({ phase: "Paused", weight: 100 });
    expect(rollout.status.message).toContain("the metric reversals");
  });

  it("must be read once more at the step's end", () => {
    const rollout = watched({ metrics: [metric] });
    rollout.line = (now) => ({ ...busy(now), metrics: [{ name: "reversals", latest: reading(0, "passed") }] }) as never;
    expect(rollout.seconds(100).status.message).toMatch(/step 1.*a last reading of the metric reversals/);
  });

  it("that is edited gets a new watch", () => {
    const rollout = watched({ metrics: [metric] }).seconds(40);
    rollout.world = changeSpec(rollout.world, { watch: watchSchema.parse({ metrics: [{ ...metric, max: 2 }] }) });
    expect(rollout.seconds(5).attempt.watch).toMatchObject({ restarts: 1 });
  });

  it.each([
    [[{ ...metric, max: undefined }], "metrics[0]: give max, min or both"],
    [[{ ...metric, min: 2 }], "metrics[0]: min is above max"],
    [
      [{ ...metric, prometheus: { ...metric.prometheus, headers: [{ name: "X-Key" }] } }],
      "metrics[0].prometheus.headers[0]: give either value or valueSecret",
    ],
    [
      [{ ...metric, prometheus: { ...metric.prometheus, tokenSecret: { name: "a" }, basicAuthSecret: { name: "b" } } }],
      "metrics[0].prometheus: give tokenSecret or basicAuthSecret, not both",
    ],
    [[metric, metric], "metrics[1].name: reversals is used twice"],
    [[{ ...metric, interval: "1ms" }], "metrics[0].interval: must be at least 1s"],
  ])("that makes no sense is refused by name", (metrics, message) => {
    const world = changeSpec(firstWorld("watched"), { watch: watchSchema.parse({ metrics }) });
    expect(decide(world, 0).status.message).toContain(`spec.watch.${message}`);
  });
});
