const unitMs = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 } as const;
const part = /(\d+(?:\.\d+)?) *(ms|s|m|h)/g;

/** Also valid in a JSON Schema and in a CRD. */
export const durationPattern = "^ *([0-9]+(\\.[0-9]+)? *(ms|s|m|h) *)+$";

/** Timers overflow a little beyond this. */
export const maxDurationMs = 24 * 24 * unitMs.h;

/** Milliseconds in `90s`, `1m30s` or `1.5 s`. A bare number is ambiguous, so it is no duration. */
export function parseDuration(text: string): number | undefined {
  if (text.length > 40 || !new RegExp(durationPattern).test(text)) return undefined;
  let total = 0;
  for (const [, amount, unit] of text.matchAll(part)) total += Number(amount) * unitMs[unit as keyof typeof unitMs];
  return total <= maxDurationMs ? Math.round(total) : undefined;
}

export function formatDuration(ms: number): string {
  if (Math.abs(ms) < 999.5) return `${Math.round(ms)} ms`;
  if (Math.abs(ms) < 119_950) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.trunc(seconds / 60)} min${seconds % 60 ? ` ${Math.abs(seconds % 60)} s` : ""}`;
}
