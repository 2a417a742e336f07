import type { RolloutStatus } from "../api/resource/status.ts";
import type { Action } from "./actions.ts";
import { type Context, revisionNamed } from "./context.ts";
import { instant } from "./time.ts";

export function isRestarting({ restart }: RolloutStatus): boolean {
  return restart !== undefined && !restart.finishedAt;
}

/** A restart is over when its revision has only new pods, all of them ready, or is stable no longer. */
export function noteRestart(context: Context): RolloutStatus {
  const { status, now } = context;
  const { restart } = status;
  if (!restart || restart.finishedAt) return status;
  const pods = revisionNamed(context, restart.revision);
  const isReplaced = pods?.restart?.at === restart.at && pods.restart.replaced && pods.ready >= pods.replicas;
  const isOver = isReplaced || restart.revision !== status.stableRevision;
  return isOver ? { ...status, restart: { ...restart, finishedAt: instant(now) } } : status;
}

/** It waits for a run against these pods, which would otherwise be spoilt. */
export function restartActions(context: Context): Action[] {
  const { restart, run } = context.status;
  if (!restart || restart.finishedAt || run?.revision === restart.revision) return [];
  const { revision, at } = restart;
  const pods = revisionNamed(context, revision);
  return pods && !pods.incomplete && pods.restart?.at !== at ? [{ type: "restart-revision", revision, at }] : [];
}
