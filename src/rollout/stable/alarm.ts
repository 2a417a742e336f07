import type { StableRecord } from "../../api/live.ts";
import type { AlarmCause } from "../../api/resource/stable.ts";
import type { RolloutStatus } from "../../api/resource/status.ts";
import { instant } from "../time.ts";
import { extended, isOff, rateIn, turnsToTell } from "./rates.ts";

/** How long a rate must be back. An alarm that follows another within the hour waits longer, so that it cannot flap. */
const calmMs = { first: 50_000, relapse: 900_000 };
const relapseMs = 3_600_000;
const maxCauses = 10;

export function causesOf({ alarm }: RolloutStatus): AlarmCause[] {
  return alarm?.causes ?? [];
}

/** The alarm is on for as long as it has a cause. What is certain comes first. */
export function withCauses(status: RolloutStatus, causes: readonly AlarmCause[], now: number): RolloutStatus {
  if (causes.length === 0) return status.alarm ? { ...status, alarm: undefined, recoveredAt: instant(now) } : status;
  const sorted = causes.toSorted((a, b) => Number(b.reason === "LiveFinding") - Number(a.reason === "LiveFinding"));
  return { ...status, alarm: { since: status.alarm?.since ?? instant(now), causes: sorted.slice(0, maxCauses) } };
}

/** The causes that still hold after these conversations. */
export function causesAfter(status: RolloutStatus, block: StableRecord, now: number): AlarmCause[] {
  const isRelapse = Date.parse(status.alarm?.since ?? "") - Date.parse(status.recoveredAt ?? "") < relapseMs;
  return causesOf(status).flatMap((cause) => {
    if (!cause.calm) return cause;
    const calm = extended(cause.calm, rateIn(block, cause.key));
    const isLong = now - Date.parse(calm.since) >= (isRelapse ? calmMs.relapse : calmMs.first);
    if (!isLong || calm.turns < calm.needed) return { ...cause, calm };
    if (!isOff(cause.key, calm)) return [];
    const needed = Math.min(calm.needed, turnsToTell(calm));
    return { ...cause, calm: { ...calm, turns: 0, events: 0, since: instant(now), needed } };
  });
}

export function alarmText(status: RolloutStatus): string | undefined {
  const causes = causesOf(status).slice(0, 3);
  const why = causes.map(({ message }) => message).join("; ");
  return status.alarm && `stable (${status.stableRevision}) is failing: ${why}`;
}
