export const verdicts = ["passed", "failed", "inconclusive"] as const;
export type Verdict = (typeof verdicts)[number];

export const exitCodes = { passed: 0, failed: 1, usage: 2, inconclusive: 3 } as const;

/** Failed outranks inconclusive, and no verdict at all is no pass. */
export function overall(parts: readonly Verdict[]): Verdict {
  if (parts.includes("failed")) return "failed";
  return parts.length > 0 && parts.every((part) => part === "passed") ? "passed" : "inconclusive";
}
