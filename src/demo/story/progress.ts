import * as z from "zod";
import { type RolloutStatus, weightAt } from "../../api/resource/status.ts";
import type { Tell } from "./moment.ts";

const runEvent = z.object({ event: z.string(), run: z.string(), cases: z.array(z.string()).default([]) });

/** Turns the rollout's status and its runners' logs into moments, telling each step's verdict once. */
export class Progress {
  readonly #tell: Tell;
  readonly #runs = new Map<string, { cases: number; finished: number }>();
  readonly #told = new Set<string>();

  constructor(tell: Tell) {
    this.#tell = tell;
  }

  statusIs({ history: [attempt] }: RolloutStatus): void {
    for (const run of attempt?.runs ?? []) {
      if (!attempt || !run.verdict || this.#told.has(run.job)) continue;
      this.#told.add(run.job);
      // The watch cut this run short, and the release's fate tells why.
      if (attempt.failure?.reason === "LiveFinding" && run.verdict !== "passed") continue;
      const cases = this.#runs.get(run.job)?.cases ?? 0;
      this.#tell({
        is: "tested",
        weight: weightAt(attempt, run.step),
        run,
        cases,
        tookMs: Date.now() - Date.parse(run.startedAt),
      });
    }
  }

  logged(line: string, { run: current, weight }: RolloutStatus): void {
    const said = line.startsWith("{") && line.endsWith("}") ? runEvent.safeParse(JSON.parse(line)).data : undefined;
    if (said?.event === "run-started") this.#runs.set(said.run, { cases: said.cases.length, finished: 0 });
    const counts = said && this.#runs.get(said.run);
    if (!counts || current?.job !== said.run || current.purpose !== "step" || current.verdict) return;
    if (said.event === "case-finished") counts.finished++;
    this.#tell({ is: "testing", weight, ...counts });
  }
}
