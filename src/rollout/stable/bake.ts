import { scopeOf } from "../../api/record.ts";
import { undoTarget } from "../../api/resource/interventions.ts";
import { type Attempt, activeAttempt, type Failure, type RolloutStatus } from "../../api/resource/status.ts";
import { shareOf } from "../attempt.ts";
import { beginBypass } from "../begin.ts";
import { type Context, revisionNamed, withStatus } from "../context.ts";
import { failure } from "../result.ts";
import { markedFailure } from "../rollback.ts";
import { after, instant, millis } from "../time.ts";
import { harmOf } from "../watch/evidence.ts";
import { causesOf } from "./alarm.ts";

/** Only a revision that took its steps is ever undone by us, and only to one that was serving. So no undo follows another. */
export function bakeAfter({ status, spec, now }: Context, attempt: Attempt): RolloutStatus["bake"] {
  if (attempt.bypass || attempt.tookOver || status.stableRevision === "") return undefined;
  const excused = causesOf(status).flatMap(({ key, calm }) => (calm ? scopeOf(key) : []));
  const [since, until] = [instant(now), instant(now + millis(spec.watch?.bake ?? "0s"))];
  return { attempt: attempt.number, replaces: status.stableRevision, since, until, excused, isNew: true };
}

export function isBaking({ bake }: RolloutStatus, now: number): boolean {
  return bake !== undefined && now < Date.parse(bake.until);
}

/** Ends the bake when its time is up, or begins the undo that it has found a reason for. */
export function followBake(context: Context): RolloutStatus {
  const { status, spec, observed, now } = context;
  if (!status.bake) return status;
  const until = observed.unreadable ? status.bake.until : instant(after(status.bake.since, spec.watch?.bake ?? "0s"));
  const bake = { ...status.bake, until, isNew: undefined, failure: status.bake.failure ?? crossing(context) };
  const ended = { ...status, bake: undefined };
  if (!bake.failure) return now < Date.parse(until) ? { ...status, bake } : ended;
  const pods = revisionNamed(context, bake.replaces);
  const isFit = undoTarget(status, bake.replaces) && status.failedRevision !== bake.replaces;
  if (!isFit || !pods || pods.incomplete) return ended;
  if (activeAttempt(status)) return { ...status, bake };
  return beginBypass(withStatus(context, ended), bake.replaces, { by: "undo", reason: bake.failure });
}

/** A candidate makes way for the undo, and starts again after it. One with all the traffic harms nobody by going on. */
export function makingWay({ status }: Context): Failure | undefined {
  const attempt = activeAttempt(status);
  if (!status.bake?.failure || attempt?.bypass || shareOf(attempt) === 100) return undefined;
  return failure("Superseded", "inconclusive", `it starts again once ${status.stableRevision} has been undone`);
}

/** What would have rolled the attempt back, had it not come while the promotion was being written. */
function crossing(context: Context): string | undefined {
  const { bake, history } = context.status;
  const promotion = bake?.isNew ? history.find(({ number }) => number === bake.attempt) : undefined;
  const late = promotion && (markedFailure(context, promotion) ?? harmOf(context, promotion));
  return late?.reason === "Superseded" ? undefined : late?.message;
}
