import { combined } from "../../../src/api/record.ts";
import { activeAttempt } from "../../../src/api/resource/status.ts";
import type { Decision } from "../../../src/rollout/actions.ts";
import { broken } from "./invariants.ts";
import { change, type World } from "./world.ts";

const duplicate = "duplicate refund";

/** Stable has so many more conversations, and each watch that is fed sees them. */
function serve(world: World, conversations: number, counts: Record<string, number> = {}): World {
  const { stableRevision: revision } = world.rollout.status;
  const watches = world.watches?.map((watch) => {
    const { progress } = watch.log;
    const before = progress?.serving?.revisions[revision];
    if (!before || watch.state.is !== "running" || progress.relay?.problem) return watch;
    const served = { ...combined(before, { conversations, turns: conversations, counts }), examples: {} };
    const serving = { ...progress.serving!, revisions: { ...progress.serving!.revisions, [revision]: served } };
    return { ...watch, log: { ...watch.log, progress: { ...progress, serving } } };
  });
  const harmful = [...(world.live.harmful ?? []), ...(counts[duplicate] ? [revision] : [])];
  return change(world, { watches, live: { ...world.live, harmful } });
}

export const stableHappenings = {
  "stable serves customers well": (world) => serve(world, 200),
  "stable refunds a customer twice": (world) => serve(world, 1, { [duplicate]: 1 }),
  "an outage fails stable's customers": (world) => serve(world, 200, { errors: 200 }),
} satisfies Record<string, (world: World) => World>;

/** Holds a decision to what the watch that it reads has seen of stable, and to the turn of a scheduled run. */
export function checkStable({ rollout, watches, now }: World, { status }: Decision) {
  const before = rollout.status;
  if (status.run?.purpose === "schedule" && activeAttempt(status))
    broken("once", "a scheduled run is beside an attempt");
  const failed = status.stableRun?.verdict === "failed";
  if (failed && !status.alarm) broken("told", `a run of stable failed, and it is ${status.phase}`);
  if (status.alarm && status.phase === "Healthy") broken("told", "it is Healthy during the alarm");
  if (status.stableRevision !== before.stableRevision) return;

  const read = watches?.find(({ uid }) => uid === before.watch?.uid);
  const seen = read?.log.progress?.serving?.revisions[before.stableRevision]?.counts ?? {};
  const counted = before.watch?.counted?.[before.stableRevision]?.counts ?? {};
  const isKnown = before.record?.parts.some(({ counts }) => counts[duplicate]) || before.alarm;
  if (isKnown || (seen[duplicate] ?? 0) <= (counted[duplicate] ?? 0)) return;
  if (!status.alarm) broken("told", "stable's first duplicate raised no alarm");
  const isDue = before.bake && now < Date.parse(before.bake.until) && before.bake.excused.length === 0;
  const canGoBack = status.failedRevision !== before.bake?.replaces;
  if (isDue && canGoBack && !status.bake?.failure && !activeAttempt(status)?.bypass)
    broken("undone", "its bake goes on");
}
