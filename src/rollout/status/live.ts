import { signalNames } from "../../api/live.ts";
import type { LiveStatus } from "../../api/resource/watch.ts";

export interface LiveRow {
  label: string;
  /** Conversations. */
  stable: number;
  candidate: number;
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
    ...signalNames.map((signal) => row(signal, (side) => side.signals[signal])),
    ...tools.map((tool) => row(`used ${tool}`, (side) => (Object.hasOwn(side.tools, tool) ? side.tools[tool] : 0))),
  ];
}
