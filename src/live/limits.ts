const MiB = 1024 * 1024;

export const limits = {
  /** The spans that are held, without their prompts, so that a late one can be read with the rest of its trace. */
  spanBytes: 10 * MiB,
  /** How long a trace's spans are held after its latest. A turn that has not ended by then is not judged. */
  spanMs: 120_000,
  /** The latest conversations, for what spans their turns and for timelines. No action is lost with one. */
  conversationBytes: 8 * MiB,
  /** Of one conversation. Beyond this it is taken to be an id that customers share, and each turn counts by itself. */
  turns: 100,
  /** Within `live.window`. An action that could repeat a forgotten one is never clean. */
  actions: 200_000,
  /** Beside those, the latest traces with an action, which a late span can still join. */
  openActions: 3000,
  /** The latest on one subject. */
  actionsOnSubject: 100,
  /** Of one live ledger, with a call or a record in the last minutes. */
  ledgerSubjects: 100_000,
  /** Turns that are judged together, in order of time. */
  sortedTurns: 3000,
  /** Further ones are counted together. */
  revisions: 20,
  toolNames: 100,
  /** In a report, of certain findings and of possible ones. */
  findings: 10_000,
  timelines: 50,
};
export type Limits = typeof limits;

/** A rollout's watch never ends, and writes no report. */
export const jobLimits: Limits = { ...limits, findings: 100, timelines: 0 };

/** Files may come in any order, so a scan forgets nothing for its age alone, and needs more room. */
export const scanLimits: Limits = {
  ...limits,
  spanBytes: 24 * MiB,
  conversationBytes: 64 * MiB,
  actions: 500_000,
  openActions: 30_000,
  sortedTurns: 50_000,
};

/** Roughly the memory that plain data takes, at a fraction of the cost of serializing it. */
export function sizeOf(value: unknown): number {
  if (typeof value === "string") return 24 + value.length;
  if (typeof value !== "object" || value === null) return 8;
  let size = 40;
  for (const key in value) size += 16 + sizeOf(value[key as keyof typeof value]);
  return size;
}
