import { releaseAnnotation } from "../../api/resource/names.ts";
import type { RolloutReading } from "../../api/resource/rollout.ts";
import { parseDuration } from "../../base/duration.ts";
import { progressOf, type RolloutProgress, type Subject, subjectOf } from "./progress.ts";

/** Fixes the revision that a command answers for, and then says how that one stands. */
export class Tracker {
  subject: Subject | undefined;
  /** The release has been seen, and its other objects may still be on their way. */
  settling = false;
  readonly #release: string | undefined;
  #still: { inputs: string; sinceMs: number } | undefined;

  constructor(release?: string) {
    this.#release = release;
  }

  see(reading: RolloutReading, nowMs: number): RolloutProgress {
    if (!this.subject) {
      const why = this.#awaitRelease(reading, nowMs);
      if (why) return { is: "pending", why };
      this.subject = subjectOf(reading);
    }
    return progressOf(this.subject, reading);
  }

  /** A sync is not atomic: the annotation can arrive before the prompt, while the old revision is still healthy. */
  #awaitRelease({ rollout, revision }: RolloutReading, nowMs: number): string | undefined {
    const release = this.#release;
    this.settling = false;
    if (release === undefined) return undefined;
    const live = rollout.metadata.annotations?.[releaseAnnotation];
    const inputs = JSON.stringify([live, revision]);
    if (this.#still?.inputs !== inputs) this.#still = { inputs, sinceMs: nowMs };
    if (live !== release) return `Waiting for release ${release}; ${releaseAnnotation} is ${live ?? "not set"}`;

    const latest = rollout.status.history[0];
    if (latest?.release === release && latest.revision === revision) return undefined;
    this.settling = nowMs - this.#still.sinceMs < (parseDuration(rollout.spec.debounce) ?? 0);
    return this.settling ? `Waiting for the rest of release ${release} to be applied` : undefined;
  }
}
