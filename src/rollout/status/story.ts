// What happened, whether customers were harmed, and what to do next. An attempt's story comes from that attempt, and
// from the rest of the status only where it speaks of the present.
import { undoTarget } from "../../api/resource/interventions.ts";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt, type Failure, type RolloutStatus, weightAt } from "../../api/resource/status.ts";
import type { HarmAnswer, Story, Tone } from "../../api/story.ts";
import { clip, sentence } from "../../base/text.ts";
import { becameStable, gateOf, hadTraffic, isCommitted, isPaused, isUndo, shareOf } from "../attempt.ts";
import { harmBy } from "../harm.ts";
import { harmsOf, isSuspect } from "./harm.ts";
import { progressOf, subjectOf } from "./progress.ts";

type Telling = Omit<Story, "harms">;

const gateWords = {
  approval: ["This step has passed its run, and needs an approval.", "Promote to go on, or abort."],
  pause: ["Somebody paused it.", "Resume to go on, or abort."],
  hold: [
    "This step has passed its run, and is on hold.",
    "It goes on when the hold is over; promote ends the hold now.",
  ],
} as const;

/** The candidate alone showed these, or its own template caused them. */
const ownFaults = ["LiveFinding", "LiveRegression", "InvalidSpec"];

/** Without the particulars in brackets at its end, which the timeline or the advice gives. */
function brief(message: string): string {
  return sentence(clip(message.replace(/ \(trace [^()]*\)$/, ""), 240));
}

function causeOf({ findings: [first], message }: Failure): string {
  return brief(first ? `In ${first.case || "the run"}, ${first.message.replace(/ \(.*\)$/s, "")}` : message);
}

/** How an attempt ended, in a word or two. */
export function outcomeOf(attempt: Attempt): { outcome: string; tone: Tone } {
  if (attempt.undone) return { outcome: "Undone", tone: "failed" };
  if (!attempt.outcome) return { outcome: "Under way", tone: "running" };
  if (attempt.outcome === "Promoted") return { outcome: isUndo(attempt) ? "Brought back" : "Promoted", tone: "passed" };
  if (isUndo(attempt)) return { outcome: "Undo stopped", tone: "inconclusive" };
  return attempt.outcome === "RolledBack"
    ? { outcome: "Rolled back", tone: "failed" }
    : { outcome: "Superseded", tone: "stopped" };
}

/** The same, in a line. */
export function noteOn(attempt: Attempt): string {
  const { failure, bypass, outcome, undone, replaces } = attempt;
  if (undone) {
    const promotion = noteOn({ ...attempt, undone: undefined });
    return `${promotion} Attempt ${undone.attempt} undid it. ${undone.reason ? brief(undone.reason) : ""}`.trim();
  }
  if (isUndo(attempt)) return failure ? `${replaces} was not undone. ${causeOf(failure)}` : `An undo of ${replaces}.`;
  if (failure) return causeOf(failure);
  if (bypass?.by === "force") return sentence(`Forced, with no more runs: ${bypass.reason}`);
  if (bypass?.by === "outage") return "It took over, since stable had no ready pod.";
  if (bypass) return "An earlier stable revision, which needs no runs.";
  return outcome ? "It passed every run." : "";
}

function adviceAfter(
  { run }: RolloutStatus,
  { reason, verdict }: Failure,
  { diagnosis }: Attempt,
  hasHarmed: boolean,
): string {
  if (hasHarmed) return "Fix or revert the change, and ship again. A retry could bring the same harm back.";
  if (reason === "Aborted") return "Ship another revision, or retry this one.";
  if (!diagnosis && run?.purpose === "diagnosis")
    return "Wait for the same cases to run against stable. That shows whether the change is at fault.";
  if (diagnosis?.fault === "environment") return "Mend the dependency or the suite, then retry.";
  if (verdict === "inconclusive")
    return "Nothing was shown to be wrong with the revision. Mend what kept it from being checked, then retry.";
  return diagnosis?.fault === "version" || ownFaults.includes(reason)
    ? "Fix or revert the change, and ship again."
    : "It is not known whether the change or its environment is at fault. Find that out, then ship a fix or retry.";
}

function stopped(status: RolloutStatus, attempt: Attempt, failure: Failure, hasHarmed: boolean): Telling {
  const { revision, step, stage, diagnosis, outcome } = attempt;
  const how = outcome === "Superseded" ? "superseded" : "rolled back";
  const place = step === 0 ? "before any traffic" : `at ${weightAt(attempt, step)}%`;
  const isHeldDown = attempt === status.history[0] && revision === status.failedRevision;
  return {
    title: `${revision} ${stage === "done" ? "was" : "is being"} ${how} ${place}`,
    tone: outcomeOf(attempt).tone,
    happened: [causeOf(failure), ...(diagnosis ? [sentence(diagnosis.message)] : [])].join(" "),
    next: isHeldDown ? adviceAfter(status, failure, attempt, hasHarmed) : undefined,
  };
}

function underWay(rollout: SmokeRollout, attempt: Attempt, now: number): Telling {
  const { phase, message } = rollout.status;
  const { revision, stage } = attempt;
  const gate = isPaused(rollout, attempt) ? "pause" : gateOf(rollout, attempt, now);
  const isStuck = phase === "Degraded" || attempt.watch?.asking || (phase === "Paused" && !gate);
  const idle = isCommitted(attempt) ? undefined : "If a check fails, it is rolled back by itself.";
  const [happened, next] = isStuck
    ? [
        sentence(message),
        `Mend what it waits for${attempt.watch?.asking ? ", promote to go on without that," : ""} or abort.`,
      ]
    : gate
      ? gateWords[gate]
      : [sentence(message), idle];
  const place = shareOf(attempt) === 0 ? "with no traffic" : `at ${shareOf(attempt)}%`;
  const doing = `${phase === "Paused" ? "waiting" : "rolling out"}, ${place}`;
  return {
    title: `${revision} is ${stage === "promoting" || isCommitted(attempt) ? "being promoted" : doing}`,
    tone: isStuck || (gate && gate !== "hold") ? "inconclusive" : "running",
    happened,
    next,
  };
}

/** An undo is about the revision that it takes down. */
function undo(status: RolloutStatus, attempt: Attempt): Telling {
  const { revision, replaces, failure, bypass, outcome } = attempt;
  const { failedRevision, desiredRevision, message } = status;
  const isNewest = attempt === status.history[0];
  const why = bypass?.reason ? `${brief(bypass.reason)} So Smokegate` : "Somebody";
  if (failure) {
    return {
      title: `The undo of ${replaces} did not happen`,
      tone: "inconclusive",
      happened: `${causeOf(failure)} ${revision} did not come back, and ${replaces} ${isNewest ? "still serves" : "stayed stable"}.`,
      next: isNewest ? `If ${replaces} has to go, undo again or ship a fix.` : undefined,
    };
  }
  if (!outcome) {
    const serving = isCommitted(attempt) ? "" : ` ${replaces} still serves.`;
    const happened = `${why} began an undo.${serving} ${sentence(message)}`;
    return { title: `${replaces} is being undone`, tone: status.phase === "Degraded" ? "failed" : "running", happened };
  }
  const isHeldDown = isNewest && failedRevision !== "" && failedRevision === desiredRevision;
  return {
    title: `${replaces} was undone`,
    tone: "failed",
    happened: `${why} brought ${revision} back.${isHeldDown ? ` The spec asks for ${failedRevision}, which stays down.` : ""}`,
    next: isHeldDown ? "Ship a fix, or revert the spec." : undefined,
  };
}

function promoted(status: RolloutStatus, attempt: Attempt): Telling {
  const { revision, undone, failure } = attempt;
  const isServing = attempt === status.history[0] && status.phase === "Healthy";
  const how = failure ? "took over from a stable that was down" : "was promoted";
  return {
    title: `${revision} ${isServing ? "serves all traffic" : how}${undone ? ", and later undone" : ""}`,
    tone: outcomeOf(attempt).tone,
    happened: noteOn(attempt),
  };
}

/** Neither a rollback nor an undo takes back what was done for a customer. */
function withCheck(telling: Telling, harms: HarmAnswer[], wasStopped: boolean): Story {
  const toCheck = harms.filter((harm) => isSuspect(harm) || (wasStopped && harm.answer === "Not known"));
  const trace = /\(trace (\w+)/.exec(toCheck[0]?.evidence ?? "")?.[1];
  const whose = new Intl.ListFormat("en").format(toCheck.map(({ revision }) => revision));
  const check = `Check what ${whose} did for customers${trace ? `, starting with the trace ${trace}` : ""}: Smokegate reverses no effect.`;
  const next = [toCheck.length > 0 && check, telling.next].filter(Boolean).join(" ");
  return { ...telling, harms, next: next || undefined };
}

/** The revisions whose harm is part of an attempt's story. */
export function harmsIn(status: RolloutStatus, attempt: Attempt): HarmAnswer[] {
  const { revision, replaces = "", failure } = attempt;
  const own = isUndo(attempt) ? [replaces, ...(failure && hadTraffic(attempt) ? [revision] : [])] : [revision];
  const failing = status.alarm && attempt === activeAttempt(status) ? [status.stableRevision] : [];
  return harmsOf(status, own, [
    revision,
    ...(attempt === status.history[0] ? [status.failedRevision, ...failing] : []),
  ]);
}

export function attemptStory(rollout: SmokeRollout, attempt: Attempt, now: number): Story {
  const { status } = rollout;
  const { revision, failure, outcome, undone } = attempt;
  const harms = harmsIn(status, attempt);
  if (isUndo(attempt)) return withCheck(undo(status, attempt), harms, true);
  if (!outcome) return withCheck(underWay(rollout, attempt, now), harms, false);
  if (!failure || becameStable(attempt)) return withCheck(promoted(status, attempt), harms, undone !== undefined);
  // A kind of harm that stable does as often makes no finding, and says nothing against the change.
  const hasHarmed = harmBy(status, revision)?.finding !== undefined;
  return withCheck(stopped(status, attempt, failure, hasHarmed), harms, true);
}

/** How the rollout stands, where its newest attempt does not say it. It is read as `smoke rollout status` reads it. */
export function presentStory(rollout: SmokeRollout): Story | undefined {
  const { status } = rollout;
  const { stableRevision: stable, phase, alarm } = status;
  const reading = { rollout, revision: status.desiredRevision || undefined };
  const progress = progressOf(subjectOf(reading), reading);
  const [latest] = status.history;
  const active = activeAttempt(status);
  const happened = status.message && sentence(status.message);
  if (active && !active.failure) return undefined;
  if (progress.is === "refused") {
    const next = "Correct it, and apply it again.";
    return { title: "The spec was refused", tone: "failed", happened: progress.why, harms: [], next };
  }
  if (active) return undefined;
  const ofStable = (telling: Telling): Story => withCheck(telling, harmsOf(status, [stable]), false);
  if (alarm) {
    const next = `Look at its model, keys and dependencies, or ship a fix${undoTarget(status) ? ", or undo" : ""}. The alarm ends by itself.`;
    const causes = alarm.causes.slice(0, 3).map(({ message }) => brief(message));
    return ofStable({
      title: `${stable} is failing, and still serves`,
      tone: "failed",
      happened: causes.join(" "),
      next,
    });
  }
  if (phase === "Degraded") return { title: "The rollout is degraded", tone: "failed", happened, harms: [] };
  if (progress.is === "rolled-back" && latest) return undefined;
  if (progress.is === "promoted" && phase === "Healthy") {
    const isTold = latest && (isUndo(latest) ? latest.failure : latest.revision === stable);
    const telling = { title: `${stable} serves all traffic`, tone: "passed" } as const;
    return isTold ? undefined : ofStable({ ...telling, happened: happened || "It is what the spec asks for." });
  }
  const why = progress.is === "pending" ? progress.why : "";
  return { title: "Getting ready", tone: "running", happened: happened || why, harms: [] };
}

/** What a rollout's page opens on: how it stands, and then its newest attempt. */
export function rolloutStories(rollout: SmokeRollout, now: number): Story[] {
  const [latest] = rollout.status.history;
  return [presentStory(rollout), latest && attemptStory(rollout, latest, now)].filter((story) => story !== undefined);
}
