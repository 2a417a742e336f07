import type { RunEvent } from "../../api/event.ts";
import { formatDuration } from "../../base/duration.ts";
import { plural } from "../../base/text.ts";
import { plain } from "../../reports/plain.ts";
import { type Colors, colorsFor, paint } from "../../reports/pretty.ts";
import { titleOf } from "../../reports/summary.ts";
import type { Progress } from "./live.ts";
import { isTerminal, usesColor } from "./streams.ts";

function logLine(event: RunEvent, colors: Colors): string | undefined {
  if (event.event === "run-started") {
    const times = event.repeats > 1 ? `, ${event.repeats} times each` : "";
    const seed = event.seed === undefined ? "" : `, seed ${event.seed}`;
    return plain(`Running ${event.suite}: ${plural(event.cases.length, "case")}${times} (run ${event.run}${seed})`);
  }
  if (event.event === "run-finished" || event.event === "case-progress") return undefined;
  const title = plain(titleOf({ name: event.case, repeat: event.repeat }));
  if (event.event === "finding") {
    return `${paint(colors, event.verdict, "finding")} ${title}: [${event.check}] ${plain(event.message)}`;
  }
  if (event.stopped) return undefined;
  return `${paint(colors, event.verdict, event.verdict)} ${title} in ${formatDuration(event.durationMs)}`;
}

/** A live view at a terminal, and elsewhere one plain line for each thing that happens. */
export async function openProgress(stream: NodeJS.WriteStream): Promise<Progress> {
  const colors = colorsFor(usesColor(stream));
  if (isTerminal(stream) && !process.env.CI) return (await import("./live.ts")).openLive(stream, colors);
  let started = performance.now();
  return {
    onEvent(event): void {
      if (event.event === "run-started") started = performance.now();
      const line = logLine(event, colors);
      const elapsed = `[${((performance.now() - started) / 1000).toFixed(1).padStart(5)} s]`;
      if (line) stream.write(`${colors.dim(elapsed)} ${line}\n`);
      else if (event.event === "run-finished") stream.write("\n");
    },
    close(): void {},
  };
}
