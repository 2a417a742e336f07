import { kindOf, type LiveReport, type RevisionCounts, type StableRecord } from "../api/live.ts";
import { UsageError } from "../base/errors.ts";
import { groupsOf } from "../base/group.ts";
import type { Roles } from "./identity.ts";
import { usedKey } from "./tally.ts";

/**
 * Stable's record from a saved report: the counts of today's stable where the report has them, and otherwise the record
 * that the report was judged against or, with none, the one revision in it that is not the candidate.
 */
export function recordIn(report: LiveReport, { stable, candidate }: Roles, source: string): StableRecord {
  const named = report.signals.find(({ revision, role }) => revision === stable && role !== "stable");
  const others = report.signals.filter(({ revision, role }) => role !== "candidate" && revision !== candidate);
  if (!named && !report.record && others.length > 1) {
    const names = others.map(({ revision }) => revision).join(", ");
    throw new UsageError(`${source} holds several revisions (${names}); name the one to compare with in --stable`);
  }
  const counts = named ?? others[0];
  const record = (!named && report.record) || (counts && recordOf(counts, report));
  if (!record?.conversations) throw new UsageError(`${source} holds no conversation of stable's`);
  return record;
}

function recordOf(one: RevisionCounts, report: LiveReport): StableRecord {
  const tools = Object.entries(one.tools).map(([tool, count]) => [usedKey(tool), count]);
  const kinds = one.kinds ?? Object.fromEntries(listedKinds(report, one));
  const counts = { ...one.signals, ...Object.fromEntries(tools), ...kinds };
  return { conversations: one.conversations, turns: one.turns, counts };
}

/** A report with no counts by kind did not tell certain findings from possible ones, so its own excuse no certain one. */
function listedKinds({ findings, tolerated }: LiveReport, { revision }: RevisionCounts): [string, number][] {
  const own = [...findings, ...tolerated].filter((finding) => finding.revision === revision);
  return [...groupsOf(own, (finding) => kindOf(finding, true))].map(([key, { length }]) => [key, length]);
}
