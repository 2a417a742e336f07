import { revisionOf } from "../../../src/api/resource/revision.ts";
import type { Action } from "../../../src/rollout/actions.ts";
import { isLive, shareOf, type World } from "./world.ts";

export const invariants = {
  tested: "no revision has traffic without a pass",
  stepwise: "the weight never rises without a pass at the step before",
  staysDown: "a failed revision never regains traffic unasked",
  once: "no run starts twice",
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
}

/** Watches every change of the world, and throws at the first that breaks an invariant. */
export class Referee {
  #facts = new Map<string, Facts>();
  /** By Job uid: the attempt that it was started in, and the traffic that it tests. */
  #runs = new Map<string, { attempt: number; share: number }>();
  #started = new Set<string>();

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
      if (facts.failed && (edited || retry.startsWith(`${facts.attempt}/`))) facts.asked = true;
    }
    const job = before.jobs.find(isLive);
    const state = after.jobs.find(({ uid }) => uid === job?.uid)?.state;
    if (job && state?.is === "exited" && state.code === 0 && JSON.parse(state.message).run === job.name) {
      const [run, facts] = [this.#runs.get(job.uid)!, this.#facts.get(job.jobSpec.revision)!];
      if (run.attempt === facts.attempt) facts.passedAt = Math.max(facts.passedAt ?? 0, run.share);
    }
    this.#checkTested(after);
  }

  statusWritten(before: World, after: World) {
    const [old, { status, spec }] = [before.rollout.status, after.rollout];
    const attempt = status.history[0];
    if (attempt && attempt.number !== old.history[0]?.number) {
      const past = this.#facts.get(attempt.revision);
      const automatic = !past?.asked && past?.failed === "inconclusive" && past.retries < spec.smoke.retryInconclusive;
      this.#facts.set(attempt.revision, {
        attempt: attempt.number,
        plan: old.stableRevision === "" ? [] : [...spec.steps.map(({ weight }) => weight), 100],
        peak: 0,
        failed: past?.asked || automatic ? undefined : past?.failed,
        retries: automatic ? past.retries + 1 : 0,
      });
    }
    if (attempt?.outcome === "RolledBack") this.#fail(attempt.number, attempt.failure!.verdict);
    if (status.stableRevision !== old.stableRevision) {
      const facts = this.#facts.get(status.stableRevision)!;
      if (facts.failed) broken("staysDown", "it became stable");
      if (facts.passedAt === undefined) broken("tested", "it became stable");
      if (facts.passedAt < (facts.plan.at(-1) ?? 0)) broken("stepwise", `it became stable after ${facts.passedAt}%`);
      facts.promoted = true;
    }
    this.#checkTested(after);
  }

  /** `raced`: someone changed the weight after the controller read it, which it cannot help. */
  acted(before: World, after: World, action: Action, raced: boolean) {
    if ("mark" in action) {
      const { attempt, failure } = JSON.parse(action.mark);
      if (failure.reason !== "Superseded") this.#fail(attempt, failure.verdict);
    }
    if (action.type === "start-job") this.#checkStart(before, after, action.uid);
    if (before.route === after.route && before.services === after.services) return;
    this.#checkTested(after);
    for (const [revision, facts] of this.#facts) {
      const share = shareOf(after, revision);
      const allowed = facts.plan.find((weight) => weight > (facts.passedAt ?? 0)) ?? 100;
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
    if (!["Healthy", "RolledBack"].includes(status.phase) || status.run) wrong("it is stuck");
    if (desired !== stable && !this.#facts.get(desired)?.failed) wrong("the newest revision has had no verdict");
    if (stable !== "" && shareOf(world, stable) !== 100) wrong("stable does not have all the traffic");
    for (const { revision, replicas } of world.revisions) {
      if (replicas !== (revision === stable ? spec.replicas : 0)) wrong(`${revision} has ${replicas} pods`);
    }
  }

  #fail(attempt: number, verdict: Facts["failed"]) {
    for (const facts of this.#facts.values()) {
      if (facts.attempt === attempt && !facts.promoted && facts.failed !== "failed") facts.failed = verdict;
    }
  }

  #checkTested(world: World) {
    for (const { revision } of world.services) {
      const untested = revision !== "" && this.#facts.get(revision)?.passedAt === undefined;
      if (untested && shareOf(world, revision) > 0) broken("tested", `it has ${shareOf(world, revision)}%`);
    }
  }

  #checkStart(before: World, after: World, uid: string) {
    if (after.runners === before.runners) return;
    const { name, jobSpec } = after.jobs.find((job) => job.uid === uid)!;
    const runs =
      jobSpec.purpose === "request" ? [name] : [name, `${jobSpec.purpose} ${jobSpec.attempt}/${jobSpec.step}`];
    for (const run of runs) {
      if (this.#started.has(run)) broken("once", `${run} has run before`);
      this.#started.add(run);
    }
    if (after.runners > 1) broken("once", `${name} started beside another runner`);
    const { attempt, peak } = this.#facts.get(jobSpec.revision)!;
    this.#runs.set(uid, { attempt, share: peak });
  }
}
