import { followEvents } from "../../kubernetes/client/events.ts";
import type { Rollouts } from "../../kubernetes/client/rollouts.ts";
import { plain } from "../../reports/plain.ts";
import { type Colors, colorsFor } from "../../reports/pretty.ts";
import { attemptIn } from "../../rollout/status/view.ts";
import { isTerminal, usesColor } from "../output/streams.ts";
import type { Display } from "./live.ts";

/** One line for each change, for a CI log. */
export function openLog(write: (line: string) => void, colors: Colors): Display {
  const started = performance.now();
  let latest = "";
  const say = (text: string): void => {
    const elapsed = `[${((performance.now() - started) / 1000).toFixed(1).padStart(5)} s]`;
    write(`${colors.dim(elapsed)} ${plain(text)}\n`);
  };
  const note = (text: string): void => {
    if (text !== latest) say(text);
    latest = text;
  };
  return {
    note,
    show({ status }, standing, message): void {
      // A status that is not about this revision would mislead.
      note(attemptIn(standing) ? `${status.phase}, weight ${status.weight}%: ${message}` : message);
    },
    onEvent(event): void {
      if (event.event === "finding") say(`  finding ${event.case}: [${event.check}] ${event.message}`);
      if (event.event === "case-finished" && !event.stopped) say(`  ${event.verdict} ${event.case}`);
    },
    close(): void {},
  };
}

/** Shows a rollout on standard error, with the cases of whichever Job is testing its step. */
export async function openProgress(rollouts: Rollouts): Promise<Omit<Display, "onEvent">> {
  const stream = process.stderr;
  const colors = colorsFor(usesColor(stream));
  const display =
    isTerminal(stream) && !process.env.CI
      ? (await import("./live.ts")).openLive(stream, colors)
      : openLog((line) => stream.write(line), colors);
  let following: { job: string; stop: AbortController } | undefined;
  return {
    note: display.note,
    show(rollout, standing, message): void {
      display.show(rollout, standing, message);
      const { run } = rollout.status;
      if (run?.purpose !== "step" || run.attempt !== attemptIn(standing)?.number || run.job === following?.job) return;
      following?.stop.abort();
      following = { job: run.job, stop: new AbortController() };
      void followEvents(rollouts, run.job, display.onEvent, following.stop.signal);
    },
    close(): void {
      following?.stop.abort();
      display.close();
    },
  };
}
