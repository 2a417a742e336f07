// Stable's record is kept in parts, so that the oldest conversations, and those of a revision that is undone, can leave it.
import type { StableRecord } from "../../api/live.ts";
import { combined, forgetting, noRecord, type RuleHashes } from "../../api/record.ts";
import type { KeptRecord, Period } from "../../api/resource/stable.ts";
import type { Harm } from "../../api/resource/watch.ts";

type Part = KeptRecord["parts"][number];

/** So it covers the last 8,000 to 12,000 conversations. */
const partSize = 4000;
const leastKept = 8000;
const maxParts = 5;
const maxPeriods = 48;
const dayMs = 86_400_000;

export function sumOf(parts: readonly Part[] = []): StableRecord {
  return parts.reduce<StableRecord>((sum, part) => combined(sum, part), noRecord);
}

/** `suspect` takes in the certain findings too. Where one becomes certain, `possiblyHarmed` is a negative change. */
export function harmCounted({ conversations, counts: { harmed = 0, suspect = 0 } }: StableRecord): Harm {
  return { conversations, harmed, possiblyHarmed: suspect - harmed };
}

/** The last day, with conversations during an alarm too. Beyond the limit, the two shortest neighbours become one. */
export function withPeriod(before: readonly Period[] = [], block: StableRecord, until: string): Period[] {
  const { conversations, harmed, possiblyHarmed } = harmCounted(block);
  const errors = block.counts.errors ?? 0;
  const all = [...before, { until, conversations, harmed, possiblyHarmed: Math.max(0, possiblyHarmed), errors }].filter(
    (period) => period.conversations + period.harmed > 0 && Date.parse(until) - Date.parse(period.until) < dayMs,
  );
  if (all.length <= maxPeriods) return all;
  const lengths = all.slice(2).map((period, index) => Date.parse(period.until) - Date.parse(all[index]?.until ?? ""));
  const at = lengths.indexOf(Math.min(...lengths)) + 1;
  const joined = all.slice(at, at + 2).reduce((older, newer) => ({
    until: newer.until,
    conversations: older.conversations + newer.conversations,
    harmed: older.harmed + newer.harmed,
    possiblyHarmed: older.possiblyHarmed + newer.possiblyHarmed,
    errors: older.errors + newer.errors,
  }));
  return all.toSpliced(at, 2, joined);
}

export function withConversations(record: KeptRecord, revision: string, added: StableRecord): KeptRecord {
  const [newest, ...older] = record.parts;
  const hasRoom = newest?.revision === revision && newest.conversations < partSize;
  const all = hasRoom
    ? [{ ...combined(newest, added), revision }, ...older]
    : [{ ...added, revision }, ...record.parts];
  const parts = all.filter((_, index) => sumOf(all.slice(0, index)).conversations < leastKept);
  return { ...record, parts: parts.length > maxParts ? withSmallestJoined(parts) : parts };
}

export function withoutRevision(record: KeptRecord, revision: string): KeptRecord {
  return { ...record, parts: record.parts.filter((part) => part.revision !== revision) };
}

export function underRules(record: KeptRecord | undefined, rules: RuleHashes, changed: readonly string[]): KeptRecord {
  return {
    rules,
    parts: record?.parts.map((part) => ({ ...forgetting(part, changed), revision: part.revision })) ?? [],
  };
}

/** Many releases with few customers each. The newest part stays as it is, since its revision may yet be undone. */
function withSmallestJoined(parts: readonly Part[]): Part[] {
  const pairs = parts.slice(2).map((_, index) => sumOf(parts.slice(index + 1, index + 3)));
  const sizes = pairs.map(({ conversations }) => conversations);
  const at = sizes.lastIndexOf(Math.min(...sizes));
  const [newer, older] = [parts[at + 1]?.revision, parts[at + 2]?.revision];
  return parts.toSpliced(at + 1, 2, { ...(pairs[at] ?? noRecord), revision: newer === older ? newer : undefined });
}
