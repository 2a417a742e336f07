const MiB = 1024 * 1024;

export const limits = {
  /** Traces that are held as spans. Past either limit the oldest are closed, and those unfinished are not judged. */
  openTraces: 20_000,
  openTraceBytes: 40 * MiB,
  /** How long an unfinished trace may go without a new span. */
  unfinishedMs: 120_000,
  /** Conversations that a later turn is compared with. Past either limit the oldest are forgotten. */
  conversations: 20_000,
  conversationBytes: 30 * MiB,
  /** Of one conversation; past it the older half are forgotten. */
  turns: 200,
  /** Further ones are counted together. */
  revisions: 20,
  toolNames: 100,
  /** In a report. */
  findings: 10_000,
  timelines: 50,
};
export type Limits = typeof limits;

/** Roughly the memory that plain data takes, at a fraction of the cost of serializing it. */
export function sizeOf(value: unknown): number {
  if (typeof value === "string") return 24 + value.length;
  if (typeof value !== "object" || value === null) return 8;
  let size = 40;
  for (const key in value) size += 16 + sizeOf(value[key as keyof typeof value]);
  return size;
}
