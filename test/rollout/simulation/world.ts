import type { SmokeRollout } from "../../../src/api/resource/rollout.ts";
import { type RolloutSpec, specSchema } from "../../../src/api/resource/spec.ts";
import { statusSchema } from "../../../src/api/resource/status.ts";
import type { Action, WatchSpec } from "../../../src/rollout/actions.ts";
import type { Observed, ObservedRoute } from "../../../src/rollout/observed.ts";

/** A model of the cluster. It is never changed in place, so any earlier world serves as a stale reading. */
export interface World extends Observed {
  now: number;
  /** The source of resource versions and uids. */
  writes: number;
  /** Runners whose Job has been deleted, and that have not stopped yet. */
  orphans: number;
  /** What has truly become of customers' conversations. The counts are of all candidates' that were ever judged. */
  live: {
    judged: number;
    stepBegan: number;
    lost?: { judged: number; at: number };
    /** Its spans are on their way to this watch. */
    harm?: { watch: string; at: number };
    /** The step at which a person was asked to decide, and the `promote` that stood then and stands now. */
    asked?: { place: string; order?: string };
    ordered?: string;
    /** The revisions that have refunded a customer twice while they were stable. */
    harmful?: string[];
  };
  /** What each watch was asked, by its uid. */
  watchSpecs?: Record<string, WatchSpec>;
}

export const name = "agent";

export const specs = {
  canary: { traffic: { httpRoute: "route" }, steps: [{ weight: 5 }, { weight: 25 }] },
  approval: { traffic: { httpRoute: "route" }, steps: [{ weight: 25, hold: "1m", approval: true }] },
  retrying: { traffic: { httpRoute: "route" }, steps: [{ weight: 25 }], smoke: { retryInconclusive: 1 } },
  "blue-green": {},
  scheduled: { traffic: { httpRoute: "route" }, steps: [{ weight: 25 }], smoke: { every: "10m" } },
  affinity: {
    traffic: { route: { parentRefs: [{ name: "gateway" }] }, affinity: { cookie: "revision" }, drain: "30s" },
    steps: [{ weight: 25 }],
    rollbackWindow: 1,
  },
};

const watch = { minConversations: 2, maxWait: "1m" };

export const watchedSpecs = {
  watched: { ...specs.canary, watch },
  "watched with approval": { ...specs.approval, watch },
  "watched blue-green": { watch: { ...watch, whenQuiet: "rollBack" } },
};

export function firstWorld(kind: keyof typeof specs | keyof typeof watchedSpecs): World {
  const given: { smoke?: object } = { ...specs, ...watchedSpecs }[kind];
  const spec = specSchema.parse({
    replicas: 4,
    historyLimit: 2,
    template: { spec: { containers: [{ envFrom: [{ configMapRef: { name: "prompt" } }] }] } },
    ...given,
    smoke: { suite: { configMap: "cases" }, ...given.smoke },
  });
  const metadata = { name, namespace: "test", uid: "uid", generation: 1, resourceVersion: "0" };
  return {
    now: 0,
    writes: 0,
    orphans: 0,
    live: { judged: 0, stepBegan: 0 },
    runners: 0,
    rollout: { metadata, spec, status: statusSchema.parse({}) },
    configMaps: { prompt: { data: { text: "A" } }, cases: { data: { "smoke.yaml": "one" } } },
    revisions: [],
    suites: [],
    services: [],
    jobs: [],
    route: spec.traffic.httpRoute ? { version: "0", weight: 0, state: "accepted" } : undefined,
  };
}

export const isLive = ({ state }: Observed["jobs"][number]) => state.is === "starting" || state.is === "running";

export function change(world: World, changes: Partial<World>): World {
  const next = { ...world, ...changes, writes: world.writes + 1 };
  next.runners = next.orphans + next.jobs.filter(isLive).length;
  return next;
}

export function changeRollout(world: World, changes: Partial<SmokeRollout>): World {
  const metadata = { ...(changes.metadata ?? world.rollout.metadata), resourceVersion: `${world.writes + 1}` };
  return change(world, { rollout: { ...world.rollout, ...changes, metadata } });
}

export function changeSpec(world: World, changes: Partial<RolloutSpec>): World {
  const { metadata, spec } = world.rollout;
  const generation = metadata.generation + 1;
  return changeRollout(world, { metadata: { ...metadata, generation }, spec: { ...spec, ...changes } });
}

/** As in Kubernetes, a write that changes nothing keeps the resource version. */
export function changeRoute(world: World, changes: Partial<ObservedRoute>): World {
  const old = world.route;
  const route = old && { ...old, ...changes };
  if (!old || !route || JSON.stringify(route) === JSON.stringify(old)) return world;
  const state = route.weight === old.weight ? route.state : "pending";
  return change(world, { route: { ...route, state, version: `${world.writes + 1}` } });
}

export function updated<Item>(items: Item[], matches: (item: Item) => boolean, changes: Partial<Item>) {
  return items.map((item) => (matches(item) ? { ...item, ...changes } : item));
}

/** The world after an action, or undefined if its precondition does not hold. */
export function perform(world: World, action: Action): World | undefined {
  const { revisions, services, suites, jobs, watches = [] } = world;
  const version = `${world.writes + 1}`;
  switch (action.type) {
    case "cut-route":
      return changeRoute(world, { weight: 0, mark: action.mark, own: withoutPin(world.route?.own, action.revision) });
    case "set-route": {
      if (action.version !== world.route?.version) return undefined;
      const route = { weight: action.weight, own: { stamps: action.stamps, outdated: false, answered: true } };
      return world.route
        ? changeRoute(world, route)
        : change(world, { route: { ...route, version, state: "pending" } });
    }
    case "restart-revision": {
      const restart = { at: action.at, replaced: true };
      return change(world, { revisions: updated(revisions, (pods) => pods.revision === action.revision, { restart }) });
    }
    case "set-weight":
      if (action.version !== undefined && action.version !== world.route?.version) return undefined;
      return changeRoute(world, { weight: action.weight });
    case "cut-service": {
      const { revision, mark } = action;
      return change(world, { services: updated(services, (s) => s.name === action.name, { revision, mark, version }) });
    }
    case "set-service": {
      const { type: _, ...fields } = action;
      const old = services.find((service) => service.name === action.name);
      if (old?.version !== action.version) return undefined;
      const others = services.filter((service) => service !== old);
      return change(world, { services: [...others, { endpoints: [], ...old, ...fields, version }] });
    }
    case "create-revision": {
      const { revision, replicas } = action;
      if (revisions.some((pods) => pods.revision === revision)) return world;
      return change(world, { revisions: [...revisions, { revision, replicas, ready: 0 }] });
    }
    case "copy-revision":
      if (revisions.some((pods) => pods.revision === action.as)) return world;
      return change(world, { revisions: [...revisions, { revision: action.as, replicas: 1, ready: 0 }] });
    case "scale-revision": {
      const { revision, replicas } = action;
      const ready = Math.min(replicas, revisions.find((pods) => pods.revision === revision)?.ready ?? 0);
      return change(world, {
        revisions: updated(revisions, (pods) => pods.revision === revision, { replicas, ready }),
      });
    }
    case "delete-revision":
      return change(world, {
        revisions: revisions.filter((pods) => pods.revision !== action.revision),
        services: services.filter((service) => service.name !== `${name}-${action.revision}`),
      });
    case "freeze-suite":
      return change(world, { suites: [...new Set([...suites, action.suite])] });
    case "delete-suite":
      return change(world, { suites: suites.filter((suite) => suite !== action.suite) });
    case "create-job": {
      if (jobs.some((job) => job.name === action.name)) return world;
      const state = { is: "suspended" } as const;
      return change(world, {
        jobs: [...jobs, { name: action.name, jobSpec: action.jobSpec, uid: version, state, findings: [] }],
      });
    }
    case "start-job":
      return change(world, {
        jobs: updated(jobs, (job) => job.uid === action.uid && job.state.is === "suspended", {
          state: { is: "running" },
        }),
      });
    case "create-watch": {
      if (watches.some((each) => each.name === action.name)) return world;
      const { name, watchSpec } = action;
      const made = {
        name,
        uid: version,
        fingerprint: watchSpec.fingerprint,
        state: { is: "starting" as const },
        log: {},
      };
      return change(world, { watches: [...watches, made], watchSpecs: { ...world.watchSpecs, [version]: watchSpec } });
    }
    case "delete-watch":
      return change(world, { watches: watches.filter(({ uid }) => uid !== action.uid) });
    case "delete-job":
      return change(world, {
        jobs: jobs.filter((job) => job.uid !== action.uid),
        orphans: world.orphans + jobs.filter((job) => job.uid === action.uid && isLive(job)).length,
      });
  }
}

function withoutPin(own: ObservedRoute["own"], revision: string) {
  return own?.stamps
    ? { ...own, stamps: { ...own.stamps, pinned: own.stamps.pinned.filter((each) => each !== revision) } }
    : own;
}

export const readyOf = ({ revisions }: World, revision: string) =>
  revisions.find((pods) => pods.revision === revision)?.ready ?? 0;

export const isPinned = ({ route }: World, revision: string) => route?.own?.stamps?.pinned.includes(revision) ?? false;

/** The percentage of customers' requests that go to a revision. */
export function shareOf({ route, services }: World, revision: string) {
  const selects = (service: string) => services.some((each) => each.name === service && each.revision === revision);
  if (!route) return selects(name) ? 100 : 0;
  const weight = route.weight ?? 50;
  return (selects(`${name}-canary`) ? weight : 0) + (selects(`${name}-stable`) ? 100 - weight : 0);
}
