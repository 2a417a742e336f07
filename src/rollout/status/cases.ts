import type { RunEvent, Stage } from "../../api/event.ts";
import type { Verdict } from "../../api/verdict.ts";

export interface RunningCase {
  stage?: Stage;
  verdict?: Verdict;
  finding?: string;
}

/** How each case of a run stands, from its events so far. */
export class RunningCases {
  job = "";
  byName = new Map<string, RunningCase>();

  add(event: RunEvent | undefined): void {
    if (event?.event === "run-started") {
      this.job = event.run;
      this.byName = new Map(event.cases.map((name) => [name, {}]));
    }
    const known = event && "case" in event ? this.byName.get(event.case) : undefined;
    if (!event || !known) return;
    if (event.event === "case-progress") known.stage = event.stage;
    if (event.event === "case-finished") known.verdict = event.verdict;
    if (event.event === "finding") {
      known.verdict ??= event.verdict;
      known.finding ??= `[${event.check}] ${event.message}`;
    }
  }
}
