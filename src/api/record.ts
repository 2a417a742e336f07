import * as z from "zod";
import { parseKind, recordSchema, type StableRecord } from "./live.ts";

/**
 * For each tool, and each signal that is tested, a hash of the rules that its counts depend on. These names are the
 * scopes of a record: each starts afresh when its hash changes.
 */
export const ruleHashesSchema = z.record(z.string(), z.string());
export type RuleHashes = z.output<typeof ruleHashesSchema>;

export const exampleSchema = z.object({ message: z.string(), traceIds: z.array(z.string()) });

/** What a rollout's watch has seen of one revision since it started, with the latest finding of each kind. */
export const servedSchema = recordSchema.extend({ examples: z.record(z.string(), exampleSchema) });
export type Served = z.output<typeof servedSchema>;

export const noRecord: StableRecord = { conversations: 0, turns: 0, counts: {} };

export function toolScope(tool: string): string {
  return `tool ${tool}`;
}

/** A kind of finding goes with the tool whose rule it breaks, and any other count is a scope of its own. */
export function scopeOf(key: string): string {
  const kind = parseKind(key);
  return !kind ? key : kind.rule === "undeclaredTools" ? kind.rule : toolScope(kind.tool);
}

export function changedScopes(before: RuleHashes, after: RuleHashes): string[] {
  return Object.keys({ ...before, ...after }).filter((scope) => before[scope] !== after[scope]);
}

/** The turns that a count is out of. */
export function turnsFor({ turns, uncounted }: StableRecord, key: string): number {
  return turns - (uncounted?.[scopeOf(key)] ?? 0);
}

/** The record without what it knew of these scopes. */
export function forgetting(record: StableRecord, scopes: readonly string[]): StableRecord {
  const counts = Object.entries(record.counts).filter(([key]) => !scopes.includes(scopeOf(key)));
  const uncounted = { ...record.uncounted, ...Object.fromEntries(scopes.map((scope) => [scope, record.turns])) };
  return combined({ ...record, counts: Object.fromEntries(counts), uncounted }, noRecord);
}

/** The sum or, with a sign of -1, the difference. No count falls below zero, and those at zero are left out. */
export function combined(left: StableRecord, right: StableRecord, sign = 1): StableRecord {
  const add = (a = 0, b = 0): number => Math.max(0, a + sign * b);
  const addAll = (a: Record<string, number> = {}, b: Record<string, number> = {}): Record<string, number> =>
    Object.fromEntries(
      Object.keys({ ...a, ...b })
        .map((key): [string, number] => [key, add(a[key], b[key])])
        .filter(([, count]) => count > 0),
    );
  const uncounted = addAll(left.uncounted, right.uncounted);
  return {
    conversations: add(left.conversations, right.conversations),
    turns: add(left.turns, right.turns),
    counts: addAll(left.counts, right.counts),
    ...(Object.keys(uncounted).length > 0 && { uncounted }),
  };
}
