// Stable's record is kept in parts, so that the oldest conversations, and those of a revision that is undone, can leave it.
import type { StableRecord } from "../../api/live.ts";
import { combined, forgetting, noRecord, type RuleHashes } from "../../api/record.ts";
import type { KeptRecord } from "../../api/resource/stable.ts";

type Part = KeptRecord["parts"][number];

/** So it covers the last 8,000 to 12,000 conversations. */
const partSize = 4000;
const leastKept = 8000;
const maxParts = 5;

export function sumOf(parts: readonly Part[] = []): StableRecord {
  return parts.reduce<StableRecord>((sum, part) => combined(sum, part), noRecord);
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
