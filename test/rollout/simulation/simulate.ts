import { activeAttempt } from "../../../src/api/resource/status.ts";
import { attemptKey } from "../../../src/controller/reconcile.ts";
import type { Action, Decision } from "../../../src/rollout/actions.ts";
import type { Observed } from "../../../src/rollout/observed.ts";
import { happenings, order, type orders } from "./happenings.ts";
import { broken, Referee } from "./invariants.ts";
import { checkStable, stableHappenings } from "./stable.ts";
import { checkLive, noteOrder, noteStatus, watchHappenings } from "./watch.ts";
import { changeRollout, firstWorld, perform, type World } from "./world.ts";

const allHappenings = { ...happenings, ...watchHappenings, ...stableHappenings };

export type Decide = (observed: Observed, now: number) => Decision;

/** `age` counts changes of the world back from now. */
export type Event =
  | keyof typeof allHappenings
  /** Pods, Jobs and the gateway do what they should. */
  | "everything recovers"
  /** The same, and then the controller makes a whole pass or is woken. */
  | "all goes well"
  | "all comes to rest"
  | "controller makes a pass"
  /** It reads, decides, and makes only so many of its writes. */
  | { crashAfter: number }
  /** The same, but the rest are made at the next "stalled writes land", whoever has written in between. */
  | { stallAfter: number }
  /** All goes well until the controller is about to make such a write, and there it stalls. */
  | { stallBefore: Action["type"] }
  | "stalled writes land"
  /** The fast lane for rollbacks, on a cache whose parts lag by different amounts. */
  | { glanceAt: { rollout: number; rest: number } }
  | { order: (typeof orders)[number]; age: number };

export interface History {
  spec: Parameters<typeof firstWorld>[0];
  /** It begins after this many rounds in which all goes well: A is released, and then B. */
  start: number;
  /** Only the rounds in which a candidate has traffic count. */
  withTraffic?: boolean;
  /** It begins in the round that promotes B. */
  atPromotion?: boolean;
  events: Event[];
}

interface Pass {
  read: World;
  drifts: number;
  writes: (Action | Decision["status"])[];
}

const recoveries = [
  "pods become ready",
  "endpoints catch up",
  "gateway accepts",
  "job finishes",
  "watch starts",
  "relay returns",
  "a customer is judged",
] as const;

const marksOf = ({ route, services }: World) => [route, ...services].map((each) => each?.mark).join("");

/** A watch's and a schedule's wake-ups never end. */
function isOnlyLookingAfterStable({ rollout: { status, spec }, watches = [] }: World) {
  const isBusy = activeAttempt(status) || status.pending || status.draining.length > 0;
  const isWatched = watches.length === 1 && watches[0]!.state.is === "running";
  return !isBusy && (spec.watch ? isWatched : spec.smoke.every !== undefined);
}

const texts = new WeakMap<object, string>();
function textOf(status: object) {
  if (!texts.has(status)) texts.set(status, JSON.stringify(status));
  return texts.get(status);
}

class Simulation {
  world: World;
  referee = new Referee();
  readonly #decide: Decide;
  readonly past: World[] = [];
  #stalled?: Pass;
  #lastRead?: string;
  #drifts = 0;

  constructor(decide: Decide, world: World) {
    this.#decide = decide;
    this.world = world;
  }

  play(event: Event) {
    if (event === "all goes well") this.round();
    else if (event === "all comes to rest") this.rest();
    else if (event === "everything recovers") this.#recover();
    else if (event === "controller makes a pass") this.#write(this.#read());
    else if (event === "stalled writes land") this.#write(this.#stalled);
    else if (typeof event === "string") this.#happen(allHappenings[event](this.world), event.startsWith("weight"));
    else if ("order" in event) this.#happen(order(this.world, event.order, this.#ago(event.age).rollout.status));
    else if ("glanceAt" in event) this.#glance(event.glanceAt);
    else if ("stallAfter" in event) this.#stalled = this.#write(this.#read(), event.stallAfter);
    else if ("stallBefore" in event) this.#runUpTo(event.stallBefore);
    else {
      this.#write(this.#read(), event.crashAfter);
      this.#lastRead = undefined;
    }
  }

  /** False when there is nothing more to do. Time moves only if the controller has asked to be woken. */
  round(stallBefore?: Action["type"]) {
    this.#recover();
    const pass = this.#read();
    const { status } = this.world.rollout;
    const stallAt = pass.writes.findIndex((write) => "type" in write && write.type === stallBefore);
    if (stallAt >= 0) {
      this.#stalled = this.#write(pass, stallAt);
      return false;
    }
    if (pass.writes.length > 0) this.#write(pass);
    // A deleted Job's runner takes as long to stop as it can, to tempt the controller to go on without it.
    else if (this.world.orphans > 0) this.play("deleted runners stop");
    else if (isOnlyLookingAfterStable(this.world)) return false;
    else if (pass.wake !== undefined && pass.wake <= 60_000 && !(status.live && status.phase === "Paused"))
      this.world = { ...this.world, now: this.world.now + pass.wake };
    else if (status.phase === "Paused") this.#answer(status);
    else if (pass.wake !== undefined) broken("rests", `it waits for a deadline though all is well: ${status.message}`);
    else return false;
    return true;
  }

  rest() {
    this.#write(this.#stalled);
    for (let rounds = 0; this.round(); rounds++) {
      if (rounds > 200) broken("rests", `it is still busy: ${this.world.rollout.status.message}`);
    }
    this.referee.rested(this.world);
  }

  /** A watch's own wake-ups never end, so there a person answers without waiting for them, and takes a moment over it. */
  #answer(status: Decision["status"]) {
    for (const name of ["resume", "promote"] as const) this.#happen(order(this.world, name, status));
    if (status.live) this.play("6 s pass");
  }

  #runUpTo(type: Action["type"]) {
    for (let rounds = 0; rounds < 8; rounds++) if (!this.round(type)) return;
  }

  #recover() {
    for (const name of recoveries) this.#happen(allHappenings[name](this.world));
  }

  #read() {
    const read = this.world;
    const decision = this.#decide(read, read.now);
    const { rollback, status, actions, recheckAfterMs } = decision;
    checkLive(read, decision);
    checkStable(read, decision);
    this.#lastRead = attemptKey(read);
    this.referee.decided(read, rollback);
    const changed = textOf(status) !== textOf(read.rollout.status);
    const writes = [...rollback, ...(changed ? [status] : []), ...actions];
    return { read, drifts: this.#drifts, writes, wake: recheckAfterMs };
  }

  #glance(ages: { rollout: number; rest: number }) {
    const cached = { ...this.#ago(ages.rest), rollout: this.#ago(ages.rollout).rollout };
    if (attemptKey(cached) !== this.#lastRead) return;
    const { certain, rollback } = this.#decide(cached, this.world.now);
    if (certain) this.#write({ read: cached, drifts: this.#drifts, writes: rollback });
  }

  /** In the order of `reconcile`. A conflict drops what is left. */
  #write(pass: Pass | undefined, count = Number.POSITIVE_INFINITY) {
    for (const write of pass?.writes.splice(0, count) ?? []) {
      const before = this.world;
      const current = before.rollout.metadata.resourceVersion === pass!.read.rollout.metadata.resourceVersion;
      const after = "type" in write ? perform(before, write) : current && changeRollout(before, { status: write });
      if (!after) return void pass!.writes.splice(0);
      this.#enter("type" in write ? after : noteStatus(before, after, pass!.read));
      if ("type" in write) this.referee.acted(before, after, write, pass!.drifts !== this.#drifts);
      else this.referee.statusWritten(before, after, marksOf(pass!.read) !== marksOf(before));
    }
    return pass;
  }

  #happen(after: World, drift = false) {
    const before = this.world;
    if (after === before) return;
    if (drift) this.#drifts++;
    this.#enter(noteOrder(before, after));
    this.referee.happened(before, after);
  }

  #enter(world: World) {
    this.past.push(this.world);
    this.world = world;
  }

  #ago(age: number) {
    return (age > 0 && (this.past.at(-age) ?? this.past[0])) || this.world;
  }
}

/** Gives a function that plays a history to its rest, and throws if an invariant breaks on the way. */
export function simulator(pure: Decide, review?: (opening: World[], played: World[]) => void) {
  // Many events leave the world as it was, and deciding is most of the cost.
  const decided = new WeakMap<Observed, Decision>();
  const decide: Decide = (world, now) => decided.get(world) ?? decided.set(world, pure(world, now)).get(world)!;

  // Every history begins somewhere in the same calm story, which is played only once.
  const openings = new Map<string, { world: World; referee: Referee; past: World[] }[]>();
  function opening(spec: History["spec"]) {
    const calm = new Simulation(decide, firstWorld(spec));
    const moments = [];
    for (const edit of ["prompt becomes A", "prompt becomes B"] as const) {
      calm.play(edit);
      do moments.push({ world: calm.world, referee: calm.referee.copy(), past: [...calm.past] });
      while (calm.round() && moments.length < 200);
    }
    openings.set(spec, moments);
    return moments;
  }

  return ({ spec, start, withTraffic, atPromotion, events }: History) => {
    const all = openings.get(spec) ?? opening(spec);
    const moments = withTraffic ? all.filter(({ world }) => world.rollout.status.weight > 0) : all;
    const promotion = all.findLast(
      ({ world }) => world.rollout.status.stableRevision !== all.at(-1)!.world.rollout.status.stableRevision,
    );
    const { world, referee, past } = atPromotion ? promotion! : moments[start % moments.length]!;
    const simulation = new Simulation(decide, world);
    simulation.referee = referee.copy();
    for (const event of events) simulation.play(event);
    simulation.rest();
    review?.(past, [...simulation.past, simulation.world]);
    return simulation.world.rollout.status;
  };
}
