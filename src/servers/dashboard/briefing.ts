// What somebody needs to know first: what happened, whether customers were harmed, and what to do next.
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import { type Attempt, activeAttempt, weightAt } from "../../api/resource/status.ts";
import { clip, plural, sentence } from "../../base/text.ts";
import { gateOf, isPaused } from "../../rollout/attempt.ts";
import { progressOf, subjectOf } from "../../rollout/status/progress.ts";
import type { Briefing, RolloutSummary, Tone } from "./views.ts";

type Harm = Briefing["harm"];

export const outcomeWords = { Promoted: "Promoted", RolledBack: "Rolled back", Superseded: "Superseded" } as const;

const gateAdvice = {
  approval: "This step has passed and needs an approval. Promote to go on, or abort.",
  pause: "Somebody paused it. Resume to go on, or abort.",
  hold: "Nothing. It goes on when the hold is over; promote ends the hold now.",
};

function placeOf(attempt: Attempt): string {
  return attempt.step === 0 ? "before any traffic" : `at ${weightAt(attempt, attempt.step)}%`;
}

/** A finding without the particulars in brackets at its end, which the timeline or the advice gives. */
function causeOf({ failure }: Attempt): string {
  const [first] = failure?.findings ?? [];
  const message = failure?.message.replace(/ \(trace [^()]*\)$/, "") ?? "";
  const cause = first ? `In ${first.case}, ${first.message.replace(/ \(.*\)$/s, "")}` : message;
  return sentence(clip(cause, 240));
}

/** Only what was never exposed gets a plain no. */
function harmOf(attempt: Attempt): Harm {
  if (attempt.step === 0 && !attempt.bypass) {
    return { answer: "No.", tone: "passed", detail: "It was stopped before it got any customer's request." };
  }
  const { conversations = 0, harmed = 0, notJudged = 0 } = attempt.watch ?? {};
  const rest = notJudged > 0 ? `, and ${plural(notJudged, "turn")} of either revision could not be` : "";
  const judged = `${plural(conversations, "conversation")} of its own ${conversations === 1 ? "was" : "were"} judged${rest}.`;
  const reason = attempt.failure?.reason;
  if (harmed > 0 || reason === "LiveFinding") {
    const found = `${plural(Math.max(1, harmed), "conversation")} had a duplicate or broke a rule.`;
    // The counts may be from just before the finding.
    const detail = `${found} ${harmed > 0 ? judged : "Others may have been under way."}`;
    return { answer: "Yes.", tone: "failed", detail };
  }
  if (reason === "LiveRegression")
    return { answer: "Yes.", tone: "failed", detail: `Its customers fared worse than stable's. ${judged}` };
  if (conversations > 0 && reason !== "MetricFailed") {
    return {
      answer: "None seen.",
      tone: "inconclusive",
      detail: `${judged} The last few may have ended too late for that.`,
    };
  }
  const seen = conversations > 0 ? judged : "None of its customers' conversations was judged.";
  return { answer: "Possibly.", tone: "inconclusive", detail: `It had traffic until it was rolled back. ${seen}` };
}

function nextAfter({ failure, diagnosis, step }: Attempt, traceIds: string[] = []): string {
  if (failure?.reason === "Aborted") return "Ship another revision, or retry this one.";
  if (diagnosis?.fault === "environment")
    return "Stable fails the same way. Mend the dependency or the suite, then retry.";
  if (failure?.verdict === "inconclusive")
    return "Nothing was shown to be wrong with the revision. Mend what kept it from being checked, then retry.";
  const where = traceIds.length > 0 ? `, starting with the trace ${traceIds[0]}` : "";
  const effects = step > 0 ? ` A rollback reverses no effect, so check what it did for customers${where}.` : "";
  return `Fix or revert the change, and ship again.${effects}`;
}

/** The status as the controller last wrote it, read as `smoke rollout status` reads it. */
export function briefingOf(rollout: SmokeRollout, now: number): Briefing & { tone: Tone; needsPerson: boolean } {
  const { status } = rollout;
  const reading = { rollout, revision: status.desiredRevision || undefined };
  const progress = progressOf(subjectOf(reading), reading);
  const [latest] = status.history;
  const active = activeAttempt(status);
  const attention = { tone: "failed", needsPerson: true } as const;

  if (active && !active.failure) {
    const gate = isPaused(rollout, active) ? "pause" : gateOf(rollout, active, now);
    const needsPerson = status.phase === "Paused" && gate !== "hold";
    const title = `${active.revision} is ${status.phase === "Paused" ? "waiting" : "rolling out"}, ${placeOf(active)}`;
    const idle = needsPerson
      ? "Mend what it waits for, promote to go on without that, or abort."
      : "Nothing. If a check fails, it is rolled back by itself.";
    const next = gate ? gateAdvice[gate] : idle;
    return {
      title,
      happened: sentence(status.message),
      next,
      needsPerson,
      tone: needsPerson ? "inconclusive" : "running",
    };
  }
  if (progress.is === "refused") {
    return {
      ...attention,
      title: "The spec was refused",
      happened: progress.why,
      next: "Correct it, and apply it again.",
    };
  }
  if (status.alarm && !active) {
    const isHarm = status.alarm.causes.some(({ reason }) => reason === "LiveFinding");
    return {
      ...attention,
      title: `${status.stableRevision} is failing`,
      happened: sentence(status.message),
      harm: isHarm
        ? { answer: "Yes.", tone: "failed", detail: "It still serves all customers." }
        : { answer: "Possibly.", tone: "inconclusive", detail: "It still serves all customers." },
      next: "Mend its key or its dependency, ship a fix, or undo. The alarm ends by itself.",
    };
  }
  if (latest?.failure && (active || progress.is === "rolled-back")) {
    const title = `${latest.revision} ${active ? "is being" : "was"} rolled back ${placeOf(latest)}`;
    const happened = [causeOf(latest), ...(latest.diagnosis ? [sentence(latest.diagnosis.message)] : [])].join(" ");
    return { ...attention, title, happened, harm: harmOf(latest), next: nextAfter(latest, status.live?.traceIds) };
  }
  if (progress.is === "rolled-back") {
    const { undone, served } = progress.attempt ?? {};
    const how = undone?.reason ? `${sentence(undone.reason)} So Smokegate` : "Somebody";
    const detail = "It had been serving all customers.";
    return {
      ...attention,
      title: `${status.failedRevision} was undone`,
      happened: `${how} brought ${status.stableRevision} back. The spec still asks for ${status.failedRevision}, which stays down.`,
      harm: served?.harmed
        ? { answer: "Yes.", tone: "failed", detail }
        : { answer: "Possibly.", tone: "inconclusive", detail },
      next: "Ship a fix, or revert the spec. Retry tests the undone revision again.",
    };
  }
  if (progress.is === "promoted" && status.phase === "Healthy") {
    const happened = latest?.revision === status.stableRevision ? noteOn(latest) : status.message;
    return { title: `${status.stableRevision} serves all traffic`, happened, tone: "passed", needsPerson: false };
  }
  const happened = progress.is === "pending" && status.message === "" ? progress.why : status.message;
  if (status.phase === "Degraded") return { ...attention, title: "It is degraded", happened };
  return { title: "Getting ready", happened, tone: "running", needsPerson: false };
}

/** How an attempt went, in a line. */
export function noteOn(attempt: Attempt): string {
  const { failure, bypass, outcome, changes = [] } = attempt;
  if (failure) return causeOf(attempt);
  if (bypass?.by === "force") return `Promoted by force: ${bypass.reason}`;
  if (bypass) return "An earlier stable revision, brought back with no runs.";
  const changed = changes.length > 0 ? ` Changed: ${changes.join("; ")}.` : "";
  return `${outcome === "Promoted" ? "It passed every run." : ""}${changed}`.trim();
}

export function summaryOf(rollout: SmokeRollout, now: number): RolloutSummary {
  const { namespace, name } = rollout.metadata;
  const { phase, weight, history } = rollout.status;
  const { title, happened, tone, needsPerson } = briefingOf(rollout, now);
  const ended = history.find(({ outcome }) => outcome);
  const last = ended?.outcome && {
    outcome: outcomeWords[ended.outcome],
    revision: ended.revision,
    at: ended.finishedAt ?? ended.since,
  };
  return {
    namespace,
    name,
    phase,
    tone,
    needsPerson,
    weight,
    last,
    headline: tone === "passed" ? title : `${title}. ${happened}`,
  };
}
