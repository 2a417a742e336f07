import type { Span } from "../../../src/adapters/traces/span.ts";
import type { StableRecord } from "../../../src/api/live.ts";
import { watchSchema } from "../../../src/api/resource/watch.ts";
import type { LiveRules } from "../../../src/api/suite/suite.ts";
import { noCandidate } from "../../../src/api/watch-job.ts";
import { withLine } from "../../../src/controller/jobs.ts";
import { byAttribute } from "../../../src/live/identity.ts";
import { Watcher } from "../../../src/live/watch.ts";
import type { RolloutEvent } from "../../../src/rollout/actions.ts";
import { decide, sameStatus } from "../../../src/rollout/decide.ts";
import type { WatchLog } from "../../../src/rollout/observed.ts";
import { happenings } from "./happenings.ts";
import { change, changeRollout, changeSpec, firstWorld, perform, shareOf, type World } from "./world.ts";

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
 * A rollout under `decide`, whose watches are the real engine. Each revision exports its spans every 5 s. Every case
 * passes, so only the watch can stop a release. It begins with its first revision serving.
 */
export class WatchedRollout {
  world: World;
  rules: LiveRules;
  readonly events: RolloutEvent[] = [];
  statusWrites = 0;
  readonly #random: () => number;
  readonly #running = new Map<string, { watcher: Watcher; log: WatchLog }>();
  readonly #phases = new Map<string, number>();
  #unexported: { dueAt: number; spans: Span[] }[] = [];

  constructor({ rules, weights, random, watch }: Pick<Release, "rules" | "weights" | "random" | "watch">) {
    const steps = weights.map((weight) => ({ weight }));
    this.world = changeSpec(firstWorld("watched"), { watch: watchSchema.parse(watch ?? {}), steps, historyLimit: 5 });
    [this.rules, this.#random] = [rules, random];
    while (this.status.phase !== "Healthy" || !this.status.record) this.pass(1000);
  }

  get status() {
    return this.world.rollout.status;
  }

  /** Edits a ConfigMap, which for the prompt is a release. */
  edit(name: "prompt" | "cases", text: string) {
    const configMaps = {
      ...this.world.configMaps,
      [name]: { data: { [name === "cases" ? "smoke.yaml" : "text"]: text } },
    };
    this.world = change(this.world, { configMaps });
  }

  killWatches() {
    this.world = { ...this.world, watches: [] };
  }

  /** One customer arrives, at a revision that the route picks. */
  serve(customer: Release["customer"], at = this.world.now) {
    const { stableRevision, history } = this.status;
    const newest = history[0]!.revision;
    const other = newest === stableRevision ? (history[0]!.replaces ?? newest) : stableRevision;
    const isCandidate = this.#random() * 100 < shareOf(this.world, newest);
    const revision = isCandidate ? newest : other;
    const { turns, isHarmed } = customer({ revision, isCandidate, at });
    const phase = this.#phases.get(revision) ?? this.#random() * exportMs;
    this.#phases.set(revision, phase);
    for (const spans of turns)
      this.#unexported.push({ spans, dueAt: Math.ceil((spans.at(-1)!.endMs - phase) / exportMs) * exportMs + phase });
    return { isCandidate, isHarmed };
  }

  /** Time passes, the watches take what has been exported, and the controller decides once. */
  pass(ms: number) {
    this.world = { ...this.world, now: this.world.now + ms };
    this.#runWatches();
    for (const name of recoveries) this.world = happenings[name](this.world);
    const { rollback, status, actions, events } = decide(this.world, this.world.now);
    this.statusWrites += Number(
      JSON.stringify(status) !== JSON.stringify(this.status) && !sameStatus(status, this.status),
    );
    this.events.push(...events);
    this.world = changeRollout(this.world, { status });
    for (const action of [...rollback, ...actions]) this.world = perform(this.world, action) ?? this.world;
  }

  /** Those of the watches that are running. Nothing reads them, unless a test does. */
  get ledgers() {
    return [...this.#running.values()].flatMap(({ watcher }) => [...watcher.engine.judge.ledgers.values()]);
  }

  #runWatches() {
    const { now, watches = [] } = this.world;
    const due = this.#unexported.filter(({ dueAt }) => dueAt <= now).flatMap(({ spans }) => spans);
    this.#unexported = this.#unexported.filter(({ dueAt }) => dueAt > now);
    for (const uid of this.#running.keys()) if (!watches.some((job) => job.uid === uid)) this.#running.delete(uid);
    const seen = watches.map((job) => {
      const running = this.#running.get(job.uid) ?? this.#start(job.uid);
      running.watcher.engine.add(due, now);
      running.watcher.tick(now);
      return { ...job, state: { is: "running" as const }, log: running.log };
    });
    this.world = { ...this.world, watches: seen };
  }

  #start(uid: string) {
    const { stable, candidate = noCandidate, ...job } = this.world.watchSpecs![uid]!;
    const revisions = { ...byAttribute("service.version"), roles: { stable, candidate } };
    const onEvent = (event: object) =>
      void Object.assign(running, { log: withLine(running.log, JSON.stringify(event)) });
    const options = { rules: this.rules, revisions, job, onEvent, readsLedgers: true };
    const running = { log: {}, watcher: new Watcher(options, this.world.now) };
    this.#running.set(uid, running);
    return running;
  }
}

/** Takes a second revision to its end or its first pause, while customers call. */
export function release(given: Release) {
  const { customer, baseline, gapMs = 1000, killAtMs } = given;
  const rollout = new WatchedRollout(given);
  const record = { ...rollout.status.record!, parts: baseline ? [baseline] : [] };
  rollout.world = changeRollout(rollout.world, { status: { ...rollout.status, record } });
  rollout.edit("prompt", "B");
  while (rollout.status.history.length < 2) rollout.pass(1000);
  const began = rollout.world.now;
  const outcome = { harmed: 0, heldSteps: new Set<number>() };
  for (let nextAt = began; rollout.status.history[0]!.stage !== "done" && rollout.status.phase !== "Paused"; ) {
    for (; nextAt < rollout.world.now + 1000; nextAt += gapMs) {
      const { isCandidate, isHarmed } = rollout.serve(customer, nextAt);
      outcome.harmed += Number(isHarmed && isCandidate);
    }
    if (rollout.world.now - began === killAtMs) rollout.killWatches();
    rollout.pass(1000);
    const { step, stage, watch } = rollout.status.history[0]!;
    const { progress } = rollout.world.watches?.find(({ uid }) => uid === watch?.jobUid)?.log ?? {};
    const judged = (progress?.counts.revisions[1]?.conversations ?? 0) - (watch?.stretch.conversations ?? 0);
    if (stage === "waiting" && watch?.doubt && judged > rollout.world.rollout.spec.watch!.minConversations)
      outcome.heldSteps.add(step);
  }
  const { status } = rollout;
  // The phase is Degraded after a rollback to a stable that is failing too.
  return { ...outcome, status, ending: status.history[0]!.outcome ?? "Paused" };
}
