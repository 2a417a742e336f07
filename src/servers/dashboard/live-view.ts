import { countNotJudged, liveEventSchema } from "../../api/live.ts";
import type { LiveStatus } from "../../api/resource/watch.ts";
import { jsonOrText } from "../../base/json.ts";
import { plural, sentence } from "../../base/text.ts";
import { liveRows } from "../../rollout/status/live.ts";
import type { LiveView } from "./views.ts";

export type Sample = Pick<LiveStatus, "updatedAt" | "stable" | "candidate">;

const maxSamples = 240;

/** Adds the counts on a line of a watch's log. A long watch is thinned out evenly. */
export function addSample(samples: Sample[], line: string): void {
  const event = liveEventSchema.safeParse(jsonOrText(line)).data;
  if (!event || !("counts" in event)) return;
  const [stable, candidate] = event.counts.revisions;
  if (stable && candidate) samples.push({ updatedAt: event.at, stable, candidate });
  if (samples.length <= maxSamples) return;
  const times = samples.map(({ updatedAt }) => Date.parse(updatedAt));
  const gaps = times.slice(2).map((time, index) => time - (times[index] ?? 0));
  samples.splice(gaps.indexOf(Math.min(...gaps)) + 1, 1);
}

/** Each signal's share of the conversations so far. Without the watch's log there is only the status's one point. */
export function liveView(live: LiveStatus, logged: readonly Sample[] = [], isOver = false): LiveView {
  // The watch goes on after the attempt, and what it sees then is stable's alone.
  const own = isOver ? logged.filter(({ updatedAt }) => updatedAt < live.updatedAt) : logged;
  const samples = (own.at(-1)?.updatedAt ?? "") >= live.updatedAt ? own : [...own, live];
  const tables = samples.map((sample) =>
    liveRows({ ...live, ...sample }).filter(({ label }) => !label.startsWith("used ")),
  );
  const [judged, ...rows] = tables.at(-1) ?? [];
  const shares = (row: number, side: "stable" | "candidate"): (number | null)[] =>
    tables.map(([all, ...rest]) => (all?.[side] ? (100 * (rest[row]?.[side] ?? 0)) / all[side] : null));
  const notJudged = countNotJudged(live.notJudged);
  const coverage = [
    `Judged: ${plural(judged?.stable ?? 0, "conversation")} of stable's and ${judged?.candidate} of the candidate's.`,
    `Could not be judged: ${plural(notJudged, "turn")}.`,
    ...(live.silence ? [sentence(live.silence.message)] : []),
  ];
  return {
    coverage: coverage.join(" "),
    signals: rows.map(({ label, stable, candidate }, row) => ({
      label: label.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`),
      stable: `${stable} of ${judged?.stable}`,
      candidate: `${candidate} of ${judged?.candidate}`,
      series: [
        samples.map(({ updatedAt }) => Date.parse(updatedAt) / 1000),
        shares(row, "stable"),
        shares(row, "candidate"),
      ],
    })),
  };
}
