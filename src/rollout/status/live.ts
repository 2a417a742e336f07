import { countNotJudged, notJudgedMeanings, notJudgedReasons, signalNames } from "../../api/live.ts";
import type { Attempt, RolloutStatus } from "../../api/resource/status.ts";
import type { LiveStatus } from "../../api/resource/watch.ts";
import { plain } from "../../reports/plain.ts";
import type { Colors } from "../../reports/pretty.ts";

export interface LiveRow {
  label: string;
  /** Conversations. */
  stable: number;
  candidate: number;
}

/** What the watch saw during an attempt, with the harm that came to light after its rollback. */
export function liveOf(status: RolloutStatus, { number, live: kept, watch, failure }: Attempt): LiveStatus | undefined {
  const live = status.live?.attempt === number ? status.live : kept;
  if (!live || !watch || !failure || watch.beforeRestart) return live;
  const { conversations, harmed, possiblyHarmed } = watch;
  return { ...live, candidate: { ...live.candidate, conversations, harmed, possiblyHarmed } };
}

/** The conversations judged and harmed, then those with each signal, then those that used each tool. */
export function liveRows({ stable, candidate }: LiveStatus): LiveRow[] {
  const tools = Object.keys({ ...stable.tools, ...candidate.tools }).sort();
  const row = (label: string, of: (side: LiveStatus["stable"]) => number | undefined): LiveRow => ({
    label,
    stable: of(stable) ?? 0,
    candidate: of(candidate) ?? 0,
  });
  return [
    row("judged", (side) => side.conversations),
    row("harmed", (side) => side.harmed),
    row("possibly harmed", (side) => side.possiblyHarmed),
    ...signalNames.map((signal) => row(signal, (side) => side.signals[signal])),
    ...tools.map((tool) => row(`used ${tool}`, (side) => (Object.hasOwn(side.tools, tool) ? side.tools[tool] : 0))),
  ];
}

/** Stable beside the candidate. Signals that neither has shown are left out; what could not be judged never is. */
export function liveLines(live: LiveStatus, colors: Colors, attempt?: Attempt): string[] {
  const heading = `Live conversations${attempt?.undone ? ", up to its promotion" : ""}`;
  const rows = liveRows(live).filter(({ stable, candidate }, index) => index < 2 || stable + candidate > 0);
  const width = Math.max(heading.length, ...rows.map(({ label }) => label.length + 2));
  const line = (label: string, stable: unknown, candidate: unknown): string =>
    plain(`${label.padEnd(width)}  ${`${stable}`.padStart(7)}  ${`${candidate}`.padStart(9)}`);
  const missed = notJudgedReasons.filter((reason) => live.notJudged[reason]);
  const turns = countNotJudged(live.notJudged);
  return [
    "",
    colors.bold(line(heading, "stable", "candidate")),
    ...rows.map(({ label, stable, candidate }) => line(`  ${label}`, stable, candidate)),
    `Conversations judged: ${live.conversations}. Turns that could not be judged: ${turns}.`,
    ...missed.map((reason) => colors.dim(`  ${live.notJudged[reason]} ${notJudgedMeanings[reason]}`)),
    ...live.stableToo.map(({ rule, tool }) =>
      plain(`Stable breaks the rule "${rule}" with ${tool} too, so it is judged as a rate.`),
    ),
    ...live.metrics.map(({ name, result }) => plain(`Metric ${name}: ${result}`)),
    ...(live.silence ? [colors.yellow(plain(`! ${live.silence.message}`))] : []),
  ];
}
