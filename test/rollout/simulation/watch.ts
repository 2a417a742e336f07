import { type LiveCounts, noCoverage } from "../../../src/api/live.ts";
import type { Decision } from "../../../src/rollout/actions.ts";
import type { ObservedWatch, WatchProgress } from "../../../src/rollout/observed.ts";
import { broken } from "./invariants.ts";
import { change, readyOf, shareOf, type World } from "./world.ts";

/** How long a span takes to be judged. */
const flightMs = 4000;

export const doubt = { reason: "PossibleDuplicate" as const, message: "it may have acted twice", traceIds: [] };

const time = (ms: number) => new Date(ms).toISOString();
const reporting = ({ watches, rollout }: World) =>
  watches?.find(({ name, state }) => name === rollout.status.watch?.job && state.is === "running");
const running = (world: World) => (reporting(world)?.log.harm ? undefined : reporting(world));
const placeOf = ({ rollout: { status } }: World) => `${status.history[0]?.number}/${status.history[0]?.step}`;

export function countsOf(stable: number, candidate: number, more: Partial<LiveCounts> = {}) {
  const side = (conversations: number) => ({ revision: "", conversations, harmed: 0, signals: {}, tools: {} });
  const totals = {
    spans: 0,
    spansWithoutRevision: 0,
    conversations: stable + candidate,
    gaps: 0,
    coverage: noCoverage,
  };
  return { ...totals, notJudged: {}, stableToo: [], revisions: [side(stable), side(candidate)], ...more } as LiveCounts;
}

function withWatch(
  world: World,
  watch: ObservedWatch,
  changes: Partial<ObservedWatch>,
  live: World["live"] = world.live,
) {
  const watches = world.watches!.map((each) => (each === watch ? { ...each, ...changes } : each));
  return change(world, { watches, live });
}

/** The running watch writes a line. `judged` is how many more of the candidate's conversations it has seen. */
function report(world: World, changes: (old: WatchProgress) => Partial<WatchProgress>, judged = 0): World {
  const watch = reporting(world);
  if (!watch) return world;
  const { now, live } = world;
  const relay = { key: "", candidateSpans: 1, unplacedSpans: 0 };
  const { stable, candidate = stable } = world.watchSpecs![watch.uid]!;
  const nothing = { conversations: 0, turns: 0, counts: {}, examples: {} };
  const serving = { rules: { errors: "" }, revisions: { [stable]: nothing, [candidate]: nothing } };
  const old = watch.log.progress ?? { at: "", judgedUntil: "", counts: countsOf(1, 0), relay, metrics: [], serving };
  if (live.harm?.watch === watch.uid && now >= live.harm.at + flightMs) {
    const harm = { reason: "LiveFinding" as const, message: "a duplicate", traceIds: [] };
    return withWatch(world, watch, { log: { ...watch.log, harm }, state: { is: "exited", code: 1, message: "" } });
  }
  const counts = countsOf(1, old.counts.revisions[1]!.conversations + judged, {
    gaps: old.counts.gaps,
    doubts: old.counts.doubts,
  });
  const progress = { ...old, counts, at: time(now), judgedUntil: time(now - flightMs), ...changes({ ...old, counts }) };
  if (JSON.stringify(progress) === JSON.stringify(old)) return world;
  return withWatch(world, watch, { log: { ...watch.log, progress } }, { ...live, judged: live.judged + judged });
}

const hasTraffic = (world: World) => shareOf(world, world.rollout.status.history[0]?.revision ?? "") > 0;
const isFed = (world: World) => reporting(world)?.log.progress?.relay?.problem === undefined;

/** Whatever was on its way is gone too. */
function losing(world: World): World {
  return { ...world, live: { ...world.live, harm: undefined, lost: { judged: world.live.judged, at: world.now } } };
}

const withRelay = (world: World, problem: string | undefined) =>
  report(losing(world), ({ relay, counts }) => ({
    relay: { ...relay!, problem },
    counts: { ...counts, gaps: counts.gaps + 1 },
  }));

export const watchHappenings = {
  "watch starts": (world) => {
    const watch = world.watches?.find(({ state }) => state.is === "starting");
    return watch ? withWatch(world, watch, { state: { is: "running" } }) : world;
  },
  "watch reports": (world) => report(world, () => ({})),
  "a customer is judged": (world) => report(world, () => ({}), Number(hasTraffic(world) && isFed(world))),
  "a customer is harmed": (world) => {
    const [watch, attempt] = [running(world), world.rollout.status.history[0]];
    const isDue =
      watch &&
      !world.live.harm &&
      !attempt?.bypass &&
      attempt?.stage === "testing" &&
      hasTraffic(world) &&
      isFed(world);
    const isRunning = world.jobs.some(({ state }) => state.is === "running");
    return isDue && isRunning
      ? change(world, { live: { ...world.live, harm: { watch: watch.uid, at: world.now } } })
      : world;
  },
  "watch finds a regression": (world) => {
    const watch = running(world);
    const harm = { reason: "LiveRegression" as const, message: "more errors", traceIds: [] };
    const isCandidate = world.rollout.status.history[0]?.revision !== world.rollout.status.stableRevision;
    return watch && isCandidate && hasTraffic(world) ? withWatch(world, watch, { log: { ...watch.log, harm } }) : world;
  },
  "watch has a doubt": (world) => report(world, ({ counts }) => ({ counts: { ...counts, doubts: [doubt] } })),
  "watch is killed": (world) => {
    const watch = running(world);
    return watch ? withWatch(losing(world), watch, { state: { is: "lost", message: "evicted" } }) : world;
  },
  "watch is deleted": (world) => (running(world) ? change(losing(world), { watches: [] }) : world),
  "relay is killed": (world) => (running(world) ? withRelay(world, "is down") : world),
  "relay returns": (world) => (isFed(world) ? world : withRelay(world, undefined)),
} satisfies Record<string, (world: World) => World>;

/** Notes a `promote` from someone who was told that live evidence is lacking. */
export function noteOrder(before: World, after: World): World {
  const given = ({ rollout }: World) => rollout.metadata.annotations?.["smokegate.dev/promote"];
  return given(before) === given(after) ? after : { ...after, live: { ...after.live, ordered: given(after) } };
}

/** A status has been written, by a controller that had read the world as it was then. */
export function noteStatus(before: World, after: World, read: World): World {
  const { live } = after;
  const isAsked = /promote or abort, or live evidence/.test(after.rollout.status.message);
  const stepBegan = placeOf(before) === placeOf(after) ? live.stepBegan : read.live.judged;
  const askedOver = isAsked &&
    live.asked?.place !== placeOf(after) && { place: placeOf(after), order: read.live.ordered };
  return { ...after, live: { ...live, stepBegan, asked: askedOver || live.asked } };
}

/** Holds a decision, taken on this world, to what has truly been judged. */
export function checkLive(world: World, { status, certain }: Decision) {
  const { live, rollout, now, watches } = world;
  const [before] = rollout.status.history;
  const after = status.history.find(({ number }) => number === before?.number);
  const settings = rollout.spec.watch;
  if (!settings || !before || !after || before.failure || after.bypass || before.steps.length === 0) return;
  if (["switching", "resetting", "done"].includes(before.stage)) return;

  const own = watches?.find(({ name }) => name.endsWith(`-w${before.number}`));
  const isStableShort = after.tookOver && readyOf(world, rollout.status.stableRevision) < rollout.spec.replicas;
  if (own?.log.harm?.reason === "LiveRegression" && isStableShort && status.phase === "Paused") return;
  if (own?.log.harm && !after.failure) broken("harm", `it goes on: ${status.message}`);
  if (after.failure?.reason.startsWith("Live") && !certain) broken("harm", "the cut waits for a live read");
  const isMarked = [world.route, ...world.services].some((each) => each?.mark?.includes("WatchQuiet"));
  const isUp = running(world) && isFed(world);
  if (after.failure?.reason === "WatchQuiet" && !isMarked && (!isUp || now - (live.lost?.at ?? -Infinity) < 60_000)) {
    broken("missed", after.failure.message);
  }

  const hasEnded =
    after.step > before.step || (after.stage !== before.stage && /promoting|switching/.test(after.stage));
  const isWaived = live.asked?.place === placeOf(world) && live.ordered !== live.asked.order;
  if (!hasEnded || before.stage === "promoting" || after.tookOver !== before.tookOver || isWaived) return;
  if (!isUp) broken("judged", `step ${before.step} ended with no watch`);
  if (before.step === 0) return;
  const judged = live.judged - Math.max(live.stepBegan, live.lost?.judged ?? 0);
  if (judged < settings.minConversations) broken("judged", `step ${before.step} ended on ${judged} conversations`);
  if (live.harm?.watch === own?.uid) broken("judged", `step ${before.step} ended with harm on its way`);
}
