import { createLogUpdate } from "log-update";
import type { SmokeRollout } from "../../api/resource/rollout.ts";
import type { Attempt } from "../../api/resource/status.ts";
import { clip } from "../../base/text.ts";
import type { Listener } from "../../kubernetes/client/follow.ts";
import { plain } from "../../reports/plain.ts";
import { type Colors, paint } from "../../reports/pretty.ts";
import { marks } from "../../reports/summary.ts";
import { type RunningCase, RunningCases } from "../../rollout/status/cases.ts";
import { liveLines } from "../../rollout/status/live.ts";
import { attemptIn, stepLines, trafficLines } from "../../rollout/status/view.ts";

const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const frameMs = 120;

/** On a short screen, what went wrong and what is running come first. */
function rank({ stage, verdict }: RunningCase): number {
  if (verdict) return verdict === "passed" ? 3 : 0;
  return stage ? 1 : 2;
}

/** Redraws the weight, the steps, and the cases under the step that they test. */
export function openLive(stream: NodeJS.WriteStream, colors: Colors): Display {
  const update = createLogUpdate(stream, { showCursor: true });
  let shown: { rollout?: SmokeRollout; attempt?: Attempt; message: string } = { message: "" };
  const run = new RunningCases();

  function caseLines(spin: string, room: number): string[] {
    const width = Math.max(20, (stream.columns || 80) - 7);
    const all = [...run.byName];
    const listed = all.length > room ? all.toSorted(([, a], [, b]) => rank(a) - rank(b)).slice(0, room) : all;
    const done = all.filter(([, { verdict }]) => verdict).length;
    const lines = listed.map(([name, { stage, verdict, finding }]) => {
      const mark = verdict ? paint(colors, verdict, marks[verdict]) : stage ? colors.cyan(spin) : "·";
      return `${mark} ${clip(plain(`${name}  ${finding ?? (verdict ? "" : (stage ?? ""))}`.trimEnd()), width)}`;
    });
    return [...lines, colors.dim(`${done}/${all.length} cases`)].map((line) => `    ${line}`);
  }

  function draw(): void {
    const { rollout, attempt, message } = shown;
    const spin = spinner.charAt(Math.floor(performance.now() / frameMs) % spinner.length);
    const steps = attempt ? stepLines(attempt, colors, spin) : [];
    const live = rollout?.status.live;
    if (live && live.attempt === attempt?.number) steps.push(...liveLines(live, colors));
    if (attempt && rollout?.status.run?.job === run.job) {
      steps.splice(attempt.step + 1, 0, ...caseLines(spin, Math.max(3, (stream.rows || 24) - steps.length - 8)));
    }
    update([...(rollout ? trafficLines(rollout, colors) : []), ...steps, "", plain(message)].join("\n"));
  }

  const timer = setInterval(draw, frameMs).unref();
  return {
    show(rollout, progress, message): void {
      shown = { rollout, attempt: attemptIn(progress), message };
    },
    note(message): void {
      shown = { ...shown, message };
    },
    onEvent: (event): void => run.add(event),
    close(): void {
      clearInterval(timer);
      update.clear();
    },
  };
}

export interface Display extends Listener {
  close(): void;
}
