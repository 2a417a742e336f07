import { relayFault } from "../../../src/api/job.ts";
import { orderPatch } from "../../../src/api/resource/orders.ts";
import type { RolloutStatus } from "../../../src/api/resource/status.ts";
import type { JobState, ObservedJob } from "../../../src/rollout/observed.ts";
import { annotationsFor } from "../../../src/rollout/status/orders.ts";
import { change, changeRollout, changeRoute, changeSpec, isLive, perform, updated, type World } from "./world.ts";

type Happening = (world: World) => World;

const edit =
  (map: string, key: string, text: string): Happening =>
  (world) =>
    change(world, { configMaps: { ...world.configMaps, [map]: { data: { [key]: text } } } });

/** Changes the Job that is running, if there is one. */
const onJob =
  (changes: (job: ObservedJob) => Partial<ObservedJob>): Happening =>
  (world) => {
    const job = world.jobs.find(isLive);
    return job ? change(world, { jobs: updated(world.jobs, (each) => each === job, changes(job)) }) : world;
  };

const finding = (verdict: "failed" | "inconclusive") => ({
  case: "refund",
  check: "ledger",
  verdict,
  message: verdict,
});

function exit(run: string, code: number, findings: ObservedJob["findings"]): JobState {
  const verdict = findings[0]?.verdict ?? "passed";
  return { is: "exited", code, message: JSON.stringify({ run, verdict, findings }) };
}

const candidatePods =
  (changes: Partial<World["revisions"][number]>): Happening =>
  (world) => {
    const { revision } = world.rollout.status.history[0] ?? {};
    return change(world, { revisions: updated(world.revisions, (pods) => pods.revision === revision, changes) });
  };

const deleteService =
  (suffix: string): Happening =>
  (world) =>
    change(world, { services: world.services.filter(({ name }) => !name.endsWith(suffix)) });

const wait =
  (ms: number): Happening =>
  (world) => ({ ...world, now: world.now + ms });

/** All that people, pods and the gateway do to a rollout. */
export const happenings = {
  "prompt becomes A": edit("prompt", "text", "A"),
  "prompt becomes B": edit("prompt", "text", "B"),
  "prompt becomes C": edit("prompt", "text", "C"),
  "suite is edited": edit("cases", "smoke.yaml", "two"),
  "suite is deleted": edit("cases", "other", ""),
  "steps are edited": (world) => changeSpec(world, { steps: [] }),
  "autoscaler scales": (world) => changeSpec(world, { replicas: 9 }),

  "job finishes": onJob(({ name, findings }) => ({ state: exit(name, findings.length > 0 ? 1 : 0, findings) })),
  "job logs a failure": onJob(() => ({ findings: [finding("failed")] })),
  "job logs a doubt": onJob(({ findings }) => ({ findings: [...findings, finding("inconclusive")] })),
  "job blames the relay": onJob(({ findings }) => ({
    findings: [...findings, { ...finding("inconclusive"), check: "evidence", message: relayFault }],
  })),
  "job fails unheard": onJob(({ name }) => ({ state: exit(name, 1, [finding("failed")]) })),
  "job exits 0 with another run's pass": onJob(() => ({ state: exit("other", 0, []) })),
  "job is evicted": onJob(() => ({ state: { is: "lost", message: "evicted", evicted: true } })),
  "job is deleted": (world) => {
    const job = world.jobs.at(-1);
    return (job && perform(world, { type: "delete-job", name: job.name, uid: job.uid })) ?? world;
  },
  "deleted runners stop": (world) => (world.orphans > 0 ? change(world, { orphans: 0 }) : world),

  "pods become ready": (world) =>
    world.revisions.every(({ ready, replicas, trouble }) => ready === replicas && !trouble)
      ? world
      : change(world, {
          revisions: world.revisions.map((pods) => ({ ...pods, ready: pods.replicas, trouble: undefined })),
        }),
  "candidate's pods die": candidatePods({ ready: 0 }),
  "candidate crash-loops": candidatePods({ ready: 0, trouble: { message: "CrashLoopBackOff", hopeless: true } }),
  "stable's pods die": (world) =>
    change(world, {
      revisions: updated(world.revisions, (pods) => pods.revision === world.rollout.status.stableRevision, {
        ready: 0,
      }),
    }),
  "all pods die": (world) => change(world, { revisions: updated(world.revisions, () => true, { ready: 0 }) }),

  "endpoints catch up": (world) => {
    const ready = (revision: string) => world.revisions.some((pods) => pods.revision === revision && pods.ready > 0);
    const services = world.services.map((service) => ({ ...service, endpoints: [service.revision].filter(ready) }));
    const same = services.every(({ endpoints }, index) => endpoints[0] === world.services[index]!.endpoints[0]);
    return same ? world : change(world, { services });
  },
  "gateway accepts": (world) => changeRoute(world, { state: "accepted" }),
  "gateway refuses": (world) => changeRoute(world, { state: "refused", message: "no such Gateway" }),
  "weight drifts to 0": (world) => changeRoute(world, { weight: 0 }),
  "weight drifts to 50": (world) => changeRoute(world, { weight: 50 }),
  "canary Service is deleted": deleteService("-canary"),
  "stable Service is deleted": deleteService("-stable"),

  "6 s pass": wait(6000),
  "10 min pass": wait(600_000),
  "an hour passes": wait(3_600_000),
} satisfies Record<string, Happening>;

export const orders = [
  "abort",
  "promote",
  "pause",
  "resume",
  "retry",
  "run",
  "undo",
  "promote-full",
  "restart",
] as const;

/** An order from someone who saw this status, which may be an old one. */
export function order(world: World, name: (typeof orders)[number], seen: RolloutStatus): World {
  const latest = seen.history[0];
  if (name === "retry" && latest?.outcome !== "RolledBack" && !latest?.setback && latest?.bypass?.by !== "undo")
    return world;
  const { metadata } = world.rollout;
  const id = `r${world.writes}`;
  const given =
    name === "promote-full" ? { order: name, revision: seen.desiredRevision, reason: "hotfix" } : { order: name };
  const patch =
    name === "run" || name === "promote"
      ? orderPatch(name, seen, name === "run" || latest?.watch ? id : undefined)
      : annotationsFor(given, seen, id);
  const merged = { ...metadata.annotations, ...patch };
  const annotations = Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== null));
  return changeRollout(world, { metadata: { ...metadata, annotations: annotations as Record<string, string> } });
}
