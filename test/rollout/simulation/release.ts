import type { Span } from "../../../src/adapters/traces/span.ts";
import type { StableRecord } from "../../../src/api/live.ts";
import { watchSchema } from "../../../src/api/resource/watch.ts";
import type { LiveRules } from "../../../src/api/suite/suite.ts";
import { withLine } from "../../../src/controller/jobs.ts";
import { byAttribute } from "../../../src/live/identity.ts";
import { Watcher } from "../../../src/live/watch.ts";
import type { WatchSpec } from "../../../src/rollout/actions.ts";
import { decide } from "../../../src/rollout/decide.ts";
import type { WatchLog } from "../../../src/rollout/observed.ts";
import { happenings } from "./happenings.ts";
import { changeRollout, changeSpec, firstWorld, perform, shareOf } from "./world.ts";

export interface Customer {
  /** Each turn's spans. */
  turns: Span[][];
  isHarmed: boolean;
}

export interface Release {
  rules: LiveRules;
  weights: number[];
  /** One conversation that starts at this time, and is served by this revision from end to end. */
  customer(served: { revision: string; isCandidate: boolean; at: number }): Customer;
  random(): number;
  baseline?: StableRecord;
  watch?: object;
  /** Between one customer and the next. */
  gapMs?: number;
  /** When the watch's pod is killed, counted from the release's start. */
  killAtMs?: number;
}

const recoveries = ["pods become ready", "endpoints catch up", "gateway accepts", "job finishes"] as const;
const exportMs = 5000;

/**
 * Takes a second revision through `decide`, while customers call and the real engine judges their spans, which each
 * revision exports every 5 s. Every case passes, so only the watch can stop it.
 */
export function release({ rules, weights, customer, random, baseline, watch, gapMs = 1000, killAtMs }: Release) {
  const steps = weights.map((weight) => ({ weight }));
  let world = changeSpec(firstWorld("watched"), { watch: watchSchema.parse(watch ?? {}), steps });
  let running: { uid: string; watcher?: Watcher; log: WatchLog } | undefined;
  let asked: WatchSpec | undefined;
  let unexported: { dueAt: number; spans: Span[] }[] = [];

  function control() {
    for (const name of recoveries) world = happenings[name](world);
    const { rollback, status, actions } = decide(world, world.now);
    world = changeRollout(world, { status });
    for (const action of [...rollback, ...actions]) {
      if (action.type === "create-watch") asked = action.watchSpec;
      world = perform(world, action) ?? world;
    }
  }

  function runWatch() {
    const job = world.watches?.find(({ state }) => state.is === "starting" || state.is === "running");
    if (!job || !asked) return;
    if (job.uid !== running?.uid) {
      const own: typeof running = { uid: job.uid, log: {} };
      const revisions = {
        ...byAttribute("service.version"),
        roles: { stable: asked.stable, candidate: asked.candidate },
      };
      const onEvent = (event: object) => void Object.assign(own, { log: withLine(own.log, JSON.stringify(event)) });
      own.watcher = new Watcher({ rules, revisions, baseline: asked.record ?? baseline, onEvent }, world.now);
      running = own;
    }
    const { watcher } = running;
    for (const { spans } of unexported.filter(({ dueAt }) => dueAt <= world.now)) watcher?.engine.add(spans, world.now);
    if (watcher?.tick(world.now) === false) {
      watcher.finish(world.now);
      running.watcher = undefined;
    }
    const seen = { ...job, state: { is: "running" as const }, log: running.log };
    world = { ...world, watches: world.watches?.map((one) => (one === job ? seen : one)) };
  }

  while (world.rollout.status.phase !== "Healthy") {
    world = { ...world, now: world.now + 1000 };
    control();
  }
  const stable = world.rollout.status.stableRevision;
  world = happenings["prompt becomes B"](world);
  while (world.rollout.status.history[0]!.revision === stable) {
    world = { ...world, now: world.now + 1000 };
    control();
  }
  const candidate = world.rollout.status.history[0]!.revision;
  const phases = { [stable]: random() * exportMs, [candidate]: random() * exportMs };
  const began = world.now;
  const outcome = { harmed: 0, heldSteps: new Set<number>() };
  for (let nextAt = began; !/Healthy|RolledBack|Paused/.test(world.rollout.status.phase); ) {
    world = { ...world, now: world.now + 1000 };
    for (; nextAt < world.now; nextAt += gapMs) {
      const isCandidate = random() * 100 < shareOf(world, candidate);
      const revision = isCandidate ? candidate : stable;
      const { turns, isHarmed } = customer({ revision, isCandidate, at: nextAt });
      outcome.harmed += Number(isHarmed && isCandidate);
      for (const spans of turns) {
        const phase = phases[revision]!;
        unexported.push({ spans, dueAt: Math.ceil((spans.at(-1)!.endMs - phase) / exportMs) * exportMs + phase });
      }
    }
    if (world.now - began === killAtMs) world = { ...world, watches: [] };
    runWatch();
    unexported = unexported.filter(({ dueAt }) => dueAt > world.now);
    control();
    const [{ step, stage, watch: record }] = world.rollout.status.history as [(typeof world.rollout.status.history)[0]];
    const judged =
      (running?.log.progress?.counts.revisions[1]?.conversations ?? 0) - (record?.stretch.conversations ?? 0);
    if (stage === "waiting" && record?.doubt && judged > world.rollout.spec.watch!.minConversations)
      outcome.heldSteps.add(step);
  }
  return { ...outcome, status: world.rollout.status };
}
