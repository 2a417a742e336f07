import type { Attempt, RolloutStatus } from "../../api/resource/status.ts";
import { plural, sentence } from "../../base/text.ts";
import { plain } from "../../reports/plain.ts";
import type { Colors } from "../../reports/pretty.ts";
import { totalHarm } from "../harm.ts";
import { alarmText } from "../stable/alarm.ts";
import { harmCounted, sumOf } from "../stable/record.ts";
import { bakeText } from "../summary.ts";
import { harmCounts } from "./harm.ts";

/** How the serving revision is doing: its bake, its record, its latest run and the alarm. */
export function stableLines(status: RolloutStatus, colors: Colors): string[] {
  const { record, stableRun: run, watch, alarm } = status;
  const kind = run?.purpose === "schedule" ? "scheduled run" : "run of stable";
  const facts = [
    bakeText(status),
    record && `stable's record has ${recordText(status)}`,
    run && `the last ${kind}, at ${run.at.replace(/\.\d+Z$/, "Z")}: ${run.verdict}`,
  ];
  const troubles = [alarm && `${alarmText(status)} (since ${alarm.since})`, watch?.silence?.message];
  const lines = [
    ...facts.flatMap((text) => (text ? plain(sentence(text)) : [])),
    ...troubles.flatMap((text) => (text ? colors.red(plain(`! ${text}`)) : [])),
  ];
  return lines.length > 0 ? ["", ...lines] : [];
}

export function recordText({ record, alarm, recoveredAt }: RolloutStatus): string {
  const harm = totalHarm([harmCounted(sumOf(record?.parts))]);
  const without = alarm || recoveredAt ? ", without those during an alarm" : "";
  return `${plural(harm.conversations, "conversation")}${without}: ${harmCounts(harm)}`;
}

/** What became of an attempt's revision after its promotion. */
export function afterPromotion({ served, undone }: Attempt): string | undefined {
  const parts = [
    undone && `undone by attempt ${undone.attempt}${undone.reason ? `: ${undone.reason}` : ""}`,
    served && `${plural(served.conversations, "conversation")} judged as stable`,
  ];
  return parts.filter(Boolean).join("; ") || undefined;
}
