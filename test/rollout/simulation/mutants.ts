import { interventionAnnotation } from "../../../src/api/resource/interventions.ts";
import { revisionOf } from "../../../src/api/resource/revision.ts";
import type { Attempt, RolloutStatus, Run } from "../../../src/api/resource/status.ts";
import type { Action } from "../../../src/rollout/actions.ts";
import { decide } from "../../../src/rollout/decide.ts";
import type { Observed, ObservedWatch, WatchProgress } from "../../../src/rollout/observed.ts";
import type { invariants } from "./invariants.ts";
import type { Decide } from "./simulate.ts";

const seeing =
  (distort: (observed: Observed) => Partial<Observed>): Decide =>
  (observed, now) =>
    decide({ ...observed, ...distort(observed) }, now);

const doing =
  (distort: (action: Action, observed: Observed) => Action): Decide =>
  (observed, now) => {
    const decision = decide(observed, now);
    return { ...decision, actions: decision.actions.map((action) => distort(action, observed)) };
  };

const withStatus = (rollout: Observed["rollout"], changes: Partial<RolloutStatus>) => ({
  rollout: { ...rollout, status: { ...rollout.status, ...changes } },
});

/** `decide` with one mistake each, and the invariant that the mistake must be seen to break. */
export const mutants: [mistake: string, invariant: keyof typeof invariants, decide: Decide][] = [
  [
    "takes an evicted Job before traffic for a pass",
    "tested",
    seeing(({ jobs }) => ({
      jobs: jobs.map((job) => {
        const message = JSON.stringify({ run: job.name, verdict: "passed" });
        const forgiven = job.state.is === "lost" && job.jobSpec.step === 0;
        return forgiven ? { ...job, state: { is: "exited", code: 0, message } } : job;
      }),
    })),
  ],
  [
    "skips the step of 25%",
    "stepwise",
    doing((action) => (action.type === "set-weight" && action.weight === 25 ? { ...action, weight: 100 } : action)),
  ],
  [
    "ignores the mark that a rollback leaves, so that a crash undoes it",
    "staysDown",
    seeing(({ route, services }) => ({
      route: route && { ...route, mark: undefined },
      services: services.map((service) => ({ ...service, mark: undefined })),
    })),
  ],
  [
    "raises the weight with no precondition",
    "staysDown",
    doing((action) => (action.type === "set-weight" ? { ...action, version: undefined } : action)),
  ],
  [
    "forgets which revision failed",
    "staysDown",
    seeing(({ rollout }) => ({ rollout: { ...rollout, status: { ...rollout.status, failedRevision: "" } } })),
  ],
  [
    "makes a deleted Job again",
    "once",
    seeing(({ rollout, jobs }) => {
      const run = jobs.some(({ uid }) => uid === rollout.status.run?.jobUid) ? rollout.status.run : undefined;
      return { rollout: { ...rollout, status: { ...rollout.status, run } } };
    }),
  ],
  ["does not wait for a deleted Job's runner to stop", "once", seeing(() => ({ runners: 0 }))],
  [
    "takes a dead stable for leave to skip the run before traffic",
    "tested",
    seeing(({ rollout, revisions }) => {
      const { status } = rollout;
      const isDead = revisions.some(({ revision, ready }) => revision === status.stableRevision && ready === 0);
      const passed = (each: Attempt) => ({ ...each, runs: [...each.runs, { step: 0, verdict: "passed" } as Run] });
      return isDead ? withStatus(rollout, { history: status.history.map(passed) }) : {};
    }),
  ],
  [
    "rolls back to a stable that has no pod",
    "serving",
    seeing(({ revisions, rollout }) => ({
      revisions: revisions.map((pods) =>
        pods.revision === rollout.status.stableRevision ? { ...pods, ready: pods.replicas } : pods,
      ),
    })),
  ],
  [
    "forces whatever the spec asks for, and not the revision that the order names",
    "tested",
    seeing(({ rollout, configMaps }) => {
      const text = rollout.metadata.annotations?.[interventionAnnotation];
      if (!text?.includes("promote-full")) return {};
      const order = JSON.stringify({ ...JSON.parse(text), revision: revisionOf(rollout.spec, configMaps) });
      const annotations = { ...rollout.metadata.annotations, [interventionAnnotation]: order };
      return { rollout: { ...rollout, metadata: { ...rollout.metadata, annotations } } };
    }),
  ],
  [
    "lets the spec bring back what an undo took down",
    "staysDown",
    seeing(({ rollout }) =>
      rollout.status.history[0]?.bypass?.by === "undo" ? withStatus(rollout, { failedRevision: "" }) : {},
    ),
  ],
  [
    "honours the stamp of a candidate that has not passed",
    "tested",
    doing((action, { rollout }) => {
      if (action.type !== "set-route" || !action.stamps) return action;
      const pinned = [...new Set([...action.stamps.pinned, rollout.status.desiredRevision])];
      return { ...action, stamps: { ...action.stamps, pinned } };
    }),
  ],
  [
    "replaces stable's pods with no test",
    "restarted",
    seeing(({ rollout }) => {
      const { restart } = rollout.status;
      return withStatus(rollout, { restart: restart && { ...restart, trial: undefined } });
    }),
  ],
  ["never asks to be woken", "rests", (observed, now) => ({ ...decide(observed, now), recheckAfterMs: undefined })],
];

const seeingWatch = (distort: (watch: ObservedWatch) => Partial<ObservedWatch>) =>
  seeing(({ watches }) => ({ watches: watches?.map((watch) => ({ ...watch, ...distort(watch) })) }));

const reading = (distort: (progress: WatchProgress) => Partial<WatchProgress>) =>
  seeingWatch(({ log }) => ({
    log: { ...log, progress: log.progress && { ...log.progress, ...distort(log.progress) } },
  }));

export const watchMutants: typeof mutants = [
  ["does not wait for the spans in flight", "judged", reading(({ at }) => ({ judgedUntil: at }))],
  [
    "counts what was judged before spans were lost",
    "judged",
    reading(({ counts }) => ({ counts: { ...counts, gaps: 0 } })),
  ],
  ["takes a killed watch's last line for a sign of life", "judged", seeingWatch(() => ({ state: { is: "running" } }))],
  [
    "takes an approval for leave to go on without live evidence",
    "judged",
    seeing(({ rollout }) => {
      const [latest, ...older] = rollout.status.history;
      const order = rollout.metadata.annotations?.["smokegate.dev/promote"];
      if (!latest?.watch || !order?.startsWith(`${latest.number}/${latest.step}/`) || order === latest.watch.order)
        return {};
      return withStatus(rollout, { history: [{ ...latest, watch: { ...latest.watch, asking: true } }, ...older] });
    }),
  ],
  [
    "reads no harm from a watch that has exited",
    "harm",
    seeingWatch(({ state }) => (state.is === "exited" ? { log: {} } : {})),
  ],
  [
    "takes a dead relay for want of customers",
    "missed",
    reading(({ relay }) => ({ relay: relay && { ...relay, problem: undefined } })),
  ],
];

const withBake = (changes: (status: RolloutStatus) => Partial<RolloutStatus["bake"]> | undefined) =>
  seeing(({ rollout }) => {
    const [bake, more] = [rollout.status.bake, changes(rollout.status)];
    return more ? withStatus(rollout, { bake: { ...bake, ...more } as RolloutStatus["bake"] }) : {};
  });

export const bakeMutants: typeof mutants = [
  [
    "forgets a finding that crossed the promotion",
    "undone",
    seeing(({ rollout, route, services, watches }) =>
      rollout.status.bake
        ? {
            route: route && { ...route, mark: undefined },
            services: services.map((service) => ({ ...service, mark: undefined })),
            watches: watches?.map((watch) => ({ ...watch, log: { ...watch.log, harm: undefined } })),
          }
        : {},
    ),
  ],
  ["undoes a release for an outage", "undoes", withBake(({ bake, alarm }) => bake && alarm && { failure: "errors" })],
  [
    "bakes a revision that an undo brought back",
    "undoes",
    withBake(({ history: [latest], bake }) =>
      !bake && latest?.bypass?.by === "undo" && latest.outcome === "Promoted"
        ? { attempt: latest.number, replaces: latest.replaces, since: latest.since, until: latest.since, excused: [] }
        : undefined,
    ),
  ],
  ["stops counting at promotion", "told", reading(() => ({ serving: undefined }))],
  [
    "starts no release during the alarm",
    "rests",
    (observed, now) => {
      const decision = decide(observed, now);
      const isNew = decision.status.history[0]?.number !== observed.rollout.status.history[0]?.number;
      const isHeld = isNew && observed.rollout.status.alarm && !decision.status.history[0]?.bypass;
      return isHeld
        ? { rollback: [], certain: false, status: observed.rollout.status, actions: [], events: [] }
        : decision;
    },
  ],
];
