import { kindOf, type LiveReport, type RevisionCounts, type StableRecord } from "../api/live.ts";
import { groupsOf } from "../base/group.ts";
import type { Roles } from "./identity.ts";
import { usedKey } from "./tally.ts";

/**
 * Stable's record from a saved report: the counts of today's stable where the report has them, and otherwise the record
 * that the report was judged against or, with none, all its conversations but the candidate's.
 */
export function recordIn(report: LiveReport, { stable, candidate }: Roles): StableRecord {
  const named = report.signals.filter(({ revision, role }) => revision === stable && role !== "stable");
  if (named.length === 0 && report.record) return report.record;
  const others = report.signals.filter(({ revision, role }) => role !== "candidate" && revision !== candidate);
  const counts = new Map<string, number>();
  const record = { conversations: 0, turns: 0 };
  for (const one of named.length > 0 ? named : others) {
    record.conversations += one.conversations;
    record.turns += one.turns;
    const tools = Object.entries(one.tools).map(([tool, count]): [string, number] => [usedKey(tool), count]);
    const kinds = one.kinds ? Object.entries(one.kinds) : listedKinds(report, one);
    for (const [key, count] of [...Object.entries(one.signals), ...tools, ...kinds])
      counts.set(key, (counts.get(key) ?? 0) + count);
  }
  return { ...record, counts: Object.fromEntries(counts) };
}

/** A report with no counts by kind did not tell certain findings from possible ones, so its own excuse no certain one. */
function listedKinds({ findings, tolerated }: LiveReport, { revision }: RevisionCounts): [string, number][] {
  const own = [...findings, ...tolerated].filter((finding) => finding.revision === revision);
  return [...groupsOf(own, (finding) => kindOf(finding, true))].map(([key, { length }]) => [key, length]);
}
