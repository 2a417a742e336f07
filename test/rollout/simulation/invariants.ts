import { isRelayFault } from "../../../src/api/job.ts";
import { revisionOf } from "../../../src/api/resource/revision.ts";
import type { Action } from "../../../src/rollout/actions.ts";
import { isLive, isPinned, readyOf, shareOf, type World } from "./world.ts";

export const invariants = {
  tested: "no revision has traffic without a pass or a person's order",
  stepwise: "the weight never rises without a pass at the step before",
  staysDown: "a failed revision never regains traffic unasked",
  serving: "nothing inconclusive sends traffic from ready pods to none",
  once: "no run starts twice",
  judged: "no watched step ends on what was not seen, unless a person who was told so orders it",
  harm: "harm to a customer rolls back at once",
  missed: "nothing is rolled back on what the watch missed",
  undone: "harm that crosses a promotion, or comes in its bake, undoes it",
  undoes: "the controller undoes only harm, never twice in a row, and never to nothing",
  told: "a stable that is failing raises the alarm",
  restarted: "no pod is replaced until a new one has passed",
  rests: "the rollout comes to rest",
};

export function broken(invariant: keyof typeof invariants, how: string): never {
  throw new Error(`${invariants[invariant]}: ${how}`);
}

/** What has truly happened to a revision since its latest attempt began, whatever the status claims. */
interface Facts {
  attempt: number;
  /** The weights that the spec asked for when the attempt began. */
  plan: number[];
  /** The most traffic that the controller has given it. */
  peak: number;
  /** The most traffic under which a run of it has passed. */
  passedAt?: number;
  promoted?: boolean;
  failed?: "failed" | "inconclusive";
  /** Since it failed, someone has ordered a retry or changed the revision. */
  asked?: boolean;
  retries: number;
  /** It needs no pass: a person has ordered it, or the spec has returned to it within the rollback window. */
  exempt?: boolean;
  /** Stable has been without a ready pod. */
  outage?: boolean;
  /** The undo that holds it down, which is the attempt that a retry names. */
  heldBy?: number;
  passedBefore?: boolean;
  undoing?: boolean;
  undone?: boolean;
  /** It had failed by the time that its promotion was written. `owed`: no undo has begun since. */
  crossed?: "owed" | "begun";
}

/** Watches every change of the world, and throws at the first that breaks an invariant. */
export class Referee {
  #facts = new Map<string, Facts>();
  /** By Job uid: the attempt that it was started in, and the traffic that it tests. */
  #runs = new Map<string, { attempt: number; share: number }>();
  #started = new Set<string>();
  #reruns = 0;
  #hasTrialPassed = false;

  copy() {
    const copy = new Referee();
    copy.#facts = new Map([...this.#facts].map(([revision, facts]) => [revision, { ...facts }]));
    copy.#runs = new Map(this.#runs);
    copy.#started = new Set(this.#started);
    return copy;
  }

  /** Anyone but the controller has changed the world. */
  happened(before: World, after: World) {
    const edited = before.configMaps.prompt?.data?.text !== after.configMaps.prompt?.data?.text;
    const retry = after.rollout.metadata.annotations?.["smokegate.dev/retry"] ?? "";
    for (const facts of this.#facts.values()) {
      const retried = new RegExp(`^(${facts.attempt}|${facts.heldBy})/\\d+$`).test(retry);
      if (facts.failed && (edited || retried)) facts.asked = true;
    }
    this.#noteOutage(after);
    // A step may be run again after the relay has spoilt its run, or when a person says so.
    const rerun = retry !== before.rollout.metadata.annotations?.["smokegate.dev/retry"] && /^(\d+)\/\d+\//.exec(retry);
    if (rerun) this.#reruns++;
    const job = before.jobs.find(isLive);
    const { state, findings } = after.jobs.find(({ uid }) => uid === job?.uid) ?? {};
    const spoilt = findings?.some(isRelayFault) || state?.is === "lost";
    if (job?.jobSpec.purpose === "step" && spoilt)
      this.#started.delete(`step ${job.jobSpec.attempt}/${job.jobSpec.step}`);
    if (job && state?.is === "exited" && state.code === 0 && JSON.parse(state.message).run === job.name) {
      const [run, facts] = [this.#runs.get(job.uid)!, this.#facts.get(job.jobSpec.revision)!];
      if (job.jobSpec.trial) this.#hasTrialPassed = true;
      if (run.attempt === facts.attempt) facts.passedAt = Math.max(facts.passedAt ?? 0, run.share);
    }
    this.#checkTested(after);
  }

  /** `raced`: traffic was cut after this status was decided. A cut has no precondition, so neither write can stop the other. */
  statusWritten(before: World, after: World, raced: boolean) {
    const [old, { status, spec }] = [before.rollout.status, after.rollout];
    const attempt = status.history[0];
    if (attempt && attempt.number !== old.history[0]?.number) {
      const past = this.#facts.get(attempt.revision);
      const isOurs = attempt.bypass?.by === "undo" && status.order?.attempt !== attempt.number;
      if (isOurs) this.#checkUndo(before, attempt.revision);
      const automatic = !past?.asked && past?.failed === "inconclusive" && past.retries < spec.smoke.retryInconclusive;
      this.#facts.set(attempt.revision, {
        attempt: attempt.number,
        plan: old.stableRevision === "" ? [] : [...spec.steps.map(({ weight }) => weight), 100],
        peak: 0,
        passedBefore: past?.promoted || past?.passedBefore,
        failed: past?.asked || automatic ? undefined : past?.failed,
        retries: automatic ? past.retries + 1 : 0,
        exempt: spec.rollbackWindow > 0 && (past?.promoted || past?.exempt) && !past.undone,
      });
      if (isOurs) this.#bypassed(attempt.number, attempt.revision, true);
    }
    if (status.restart?.at !== old.restart?.at) this.#hasTrialPassed = false;
    if (status.order?.attempt && status.order.id !== old.order?.id) this.#obeyed(before, status.order.attempt);
    this.#noteOutage(after);
    if (attempt?.outcome === "RolledBack") this.#fail(attempt.number, attempt.failure!.verdict);
    if (status.stableRevision !== old.stableRevision) {
      const facts = this.#facts.get(status.stableRevision)!;
      if (facts.failed && !raced) broken("staysDown", "it became stable");
      const isHarmful = before.watches?.some(({ name, log }) => name.endsWith(`-w${attempt!.number}`) && log.harm);
      if ((facts.failed || isHarmful) && !attempt!.bypass && !attempt!.tookOver) facts.crossed = "owed";
      facts.failed = undefined;
      if (facts.passedAt === undefined && !facts.exempt) broken("tested", "it became stable");
      const standsIn = facts.outage && attempt?.bypass?.by === "outage";
      if (facts.passedAt! < (facts.plan.at(-1) ?? 0) && !facts.exempt && !standsIn)
        broken("stepwise", `it became stable after ${facts.passedAt}%`);
      if (facts.undoing) {
        const asked = revisionOf(spec, after.configMaps) !== old.stableRevision;
        Object.assign(this.#facts.get(old.stableRevision)!, {
          promoted: false,
          exempt: false,
          undone: true,
          failed: "failed",
          asked,
          heldBy: facts.attempt,
        });
      }
      facts.promoted = true;
    }
    this.#checkTested(after);
  }

  /** The controller has decided on these cuts, having read this world. */
  decided(world: World, cuts: Action[]) {
    const { stableRevision, history } = world.rollout.status;
    const marks = [world.route, ...world.services].map((each) => each?.mark && JSON.parse(each.mark).attempt);
    if (!cuts[0] || !("mark" in cuts[0]) || marks.includes(history[0]?.number)) return;
    const { attempt, failure } = JSON.parse(cuts[0].mark);
    const revision = history.find(({ number }) => number === attempt)?.revision ?? "";
    const isAlone =
      shareOf(world, revision) > 0 && readyOf(world, revision) > 0 && readyOf(world, stableRevision) === 0;
    if (isAlone && (failure.verdict === "inconclusive" || failure.reason === "LiveRegression"))
      broken("serving", failure.message);
  }

  /** `raced`: someone changed the weight after the controller read it, which it cannot help. */
  acted(before: World, after: World, action: Action, raced: boolean) {
    if ("mark" in action) {
      const { attempt, failure } = JSON.parse(action.mark);
      if (failure.reason !== "Superseded") this.#fail(attempt, failure.verdict);
    }
    if (action.type === "restart-revision" && !this.#hasTrialPassed && action.at === before.rollout.status.restart?.at)
      broken("restarted", "they were");
    if (action.type === "start-job") this.#checkStart(before, after, action.uid);
    if (before.route === after.route && before.services === after.services) return;
    this.#checkTested(after);
    for (const [revision, facts] of this.#facts) {
      const share = shareOf(after, revision);
      const next = facts.plan.find((weight) => weight > (facts.passedAt ?? 0)) ?? 100;
      const allowed = facts.exempt || facts.outage ? 100 : next;
      const isCut = "mark" in action && action.type === "cut-route" && action.revision === revision;
      if (facts.failed && isPinned(after, revision) && (isCut || !isPinned(before, revision))) {
        broken("staysDown", `after ${action.type} its stamp leads to it`);
      }
      if (share <= allowed) facts.peak = Math.max(facts.peak, share);
      if (facts.promoted || raced || share <= shareOf(before, revision)) continue;
      if (facts.failed) broken("staysDown", `${action.type} gave it ${share}%`);
      if (share > allowed) broken("stepwise", `${action.type} gave it ${share}% after a pass at ${facts.passedAt}%`);
    }
  }

  /** The controller has nothing left to do, and has asked for no wake-up. */
  rested(world: World) {
    const { status, spec } = world.rollout;
    const stable = status.stableRevision;
    const desired = revisionOf(spec, world.configMaps)!;
    const wrong = (what: string) => broken("rests", `${what}; the status says ${status.phase}: ${status.message}`);
    const stoodIn = status.conditions.some(({ reason }) => reason === "StoodIn");
    if (!(["Healthy", "RolledBack"].includes(status.phase) || stoodIn || status.alarm) || status.run)
      wrong("it is stuck");
    if (this.#facts.get(stable)?.crossed === "owed" || status.bake?.failure) broken("undone", "it is still stable");
    if (desired !== stable && !this.#facts.get(desired)?.failed) wrong("the newest revision has had no verdict");
    if (stable !== "" && shareOf(world, stable) !== 100) wrong("stable does not have all the traffic");
    const watched = world.watches
      ?.filter(({ state }) => state.is === "running")
      .map(({ uid }) => world.watchSpecs![uid]!);
    const isWatched = watched?.some((asked) => [asked.stable, asked.candidate].includes(stable));
    if (spec.watch && stable !== "" && !isWatched) wrong("nothing watches stable");
    if (world.watches && world.watches.length > 1) wrong("a watch is left");
    for (const { revision, replicas } of world.revisions) {
      if (replicas !== (revision === stable ? spec.replicas : 0)) wrong(`${revision} has ${replicas} pods`);
    }
  }

  #obeyed({ rollout }: World, attempt: number) {
    const { order, revision } = JSON.parse(rollout.metadata.annotations!["smokegate.dev/order"]!);
    this.#bypassed(attempt, revision, order === "undo");
  }

  #bypassed(attempt: number, revision: string | undefined, undoing: boolean) {
    const facts = [...this.#facts].find(([name, each]) => each.attempt === attempt && name === (revision ?? name))?.[1];
    if (facts) Object.assign(facts, { exempt: true, failed: undefined, undoing });
    if (undoing) for (const each of this.#facts.values()) each.heldBy = attempt;
  }

  /** The controller has begun an undo that nobody ordered. */
  #checkUndo({ rollout: { status }, revisions, live }: World, target: string) {
    const [from, to] = [this.#facts.get(status.stableRevision)!, this.#facts.get(target)];
    if (from.undoing || from.crossed === "begun") broken("undoes", "it follows another");
    // An undo that was stopped says nothing against the revision that it was to bring back.
    const hasFailed = to?.failed && !to.undoing;
    if (!(to?.promoted || to?.passedBefore) || hasFailed || !revisions.some(({ revision }) => revision === target))
      broken("undoes", `${target} cannot serve`);
    if (!from.crossed && !live.harmful?.includes(status.stableRevision)) broken("undoes", "stable harmed nobody");
    from.crossed = "begun";
  }

  #noteOutage(world: World) {
    const { stableRevision, history } = world.rollout.status;
    const facts = this.#facts.get(history[0]?.revision ?? "");
    if (facts && stableRevision !== "" && readyOf(world, stableRevision) === 0) facts.outage = true;
  }

  #fail(attempt: number, verdict: Facts["failed"]) {
    for (const facts of this.#facts.values()) {
      if (facts.attempt === attempt && !facts.promoted && facts.failed !== "failed") facts.failed = verdict;
    }
  }

  #checkTested(world: World) {
    for (const { revision } of world.services) {
      const { passedAt, exempt, undone } = this.#facts.get(revision) ?? {};
      if (revision === "" || passedAt !== undefined || exempt || undone) continue;
      if (shareOf(world, revision) > 0) broken("tested", `it has ${shareOf(world, revision)}%`);
      if (isPinned(world, revision) && !this.#facts.get(revision)?.passedBefore)
        broken("tested", "its stamp leads to it");
    }
  }

  #checkStart(before: World, after: World, uid: string) {
    if (after.runners === before.runners) return;
    const { name, jobSpec } = after.jobs.find((job) => job.uid === uid)!;
    const runs =
      jobSpec.attempt === 0 || jobSpec.purpose === "request"
        ? [name]
        : [name, `${jobSpec.purpose} ${jobSpec.attempt}/${jobSpec.step}`];
    for (const run of runs) {
      if (this.#started.has(run) && !(run.startsWith("step") && this.#reruns-- > 0))
        broken("once", `${run} has run before`);
      this.#started.add(run);
    }
    if (after.runners > 1) broken("once", `${name} started beside another runner`);
    const { attempt, peak } = this.#facts.get(jobSpec.revision)!;
    this.#runs.set(uid, { attempt, share: peak });
  }
}
