import type { RolloutReading } from "../../api/resource/rollout.ts";
import { exitCodes } from "../../api/verdict.ts";
import { formatDuration } from "../../base/duration.ts";
import { messageOf, UsageError } from "../../base/errors.ts";
import { Final, poll } from "../../kubernetes/client/poll.ts";
import type { Rollouts } from "../../kubernetes/client/rollouts.ts";
import type { Ending } from "../../rollout/status/ending.ts";
import type { Standing } from "../../rollout/status/standing.ts";
import { Tracker } from "../../rollout/status/tracker.ts";
import { renderOutcome } from "../../rollout/status/view.ts";
import { print, usesColor } from "../output/streams.ts";
import { openProgress } from "./progress.ts";

export interface FollowOptions {
  release?: string;
  timeoutMs?: number;
  format?: "pretty" | "json";
  /** Look once, and show no progress. */
  once?: boolean;
  /** Called for each reading until it gives an ending. */
  judge(
    standing: Standing,
    reading: RolloutReading,
    revision: string,
  ): Ending | undefined | Promise<Ending | undefined>;
}

/** An apply is not atomic, so a refused spec may only be waiting for its ConfigMap. */
const refusedSpecMs = 60_000;

/** Follows the live revision until `judge` ends it, then prints the outcome and sets the exit code. */
export async function follow(rollouts: Rollouts, name: string, options: FollowOptions): Promise<void> {
  const { release, timeoutMs = Number.POSITIVE_INFINITY, once } = options;
  const tracker = new Tracker(release);
  const progress = once ? undefined : await openProgress(rollouts);
  let last: { reading: RolloutReading; standing: Standing } | undefined;
  let why = "";
  let refusedAt: number | undefined;
  const wait = (message: string): undefined => {
    why = message;
    progress?.note(message);
  };

  async function look(): Promise<Ending | undefined> {
    const reading = await rollouts.look(name);
    if (last && reading?.rollout.metadata.uid !== last.reading.rollout.metadata.uid) {
      throw new Final(new Error(`the SmokeRollout "${name}" was deleted`));
    }
    if (!reading && (once || release === undefined)) throw new Final(rollouts.missing(name));
    if (!reading) return wait(`Waiting for ${name} to be created`);

    const now = performance.now();
    const standing = tracker.see(reading, now);
    last = { reading, standing };
    why = "why" in standing ? standing.why : reading.rollout.status.message;
    progress?.show(reading.rollout, standing, why);
    refusedAt = standing.is === "refused" ? (refusedAt ?? now) : undefined;
    if (now - (refusedAt ?? now) > refusedSpecMs) throw new Final(new UsageError(`${name} is refused: ${why}`));
    const ending = await options.judge(standing, reading, tracker.subject?.revision ?? "");
    return (
      ending ?? (once && !tracker.settling ? { result: "open", code: exitCodes.inconclusive, line: why } : undefined)
    );
  }

  const trouble = (error: unknown): void => {
    if (once) throw error;
    wait(`Trying again: ${messageOf(error)}`);
  };
  rollouts.deadline = performance.now() + timeoutMs;
  const ending: Ending = (await poll(look, { deadline: rollouts.deadline, trouble }).finally(progress?.close)) ?? {
    result: "timed-out",
    code: exitCodes.inconclusive,
    line: `Timed out after ${formatDuration(timeoutMs)}. ${why}`,
  };
  process.exitCode = ending.code;
  const outcome = { name, ending, revision: tracker.subject?.revision, ...last };
  await print(process.stdout, renderOutcome(outcome, options.format, usesColor(process.stdout)));
}
