import { formatDuration } from "../base/duration.ts";
import type { Judgement } from "./gate-report.ts";

type Name = Judgement["name"];

export function percent(share: number, moreDigits = 0): string {
  // Rounding must not turn a miss into a perfect score.
  const rounded = Number((share * 100).toFixed(2 + moreDigits));
  return `${share < 1 && rounded === 100 ? `99.99${"9".repeat(moreDigits)}` : rounded}%`;
}

export function figureOf(name: Name, value: number, moreDigits = 0): string {
  if (name === "policyViolations" || name === "duplicateWrites") return String(value);
  if (name === "costPerConversation") return String(Number(value.toPrecision(3 + moreDigits)));
  if (name !== "p95Latency") return percent(value, moreDigits);
  return moreDigits > 0 ? `${Number((value / 1000).toFixed(1 + moreDigits))} s` : formatDuration(value);
}

/** A figure and its limit, with as many digits as it takes for two that differ to look different. */
export function figuresApart(name: Name, value: number, limit: number): [string, string] {
  const moreDigits = [0, 1, 2, 3, 4, 5, 6].find((more) => figureOf(name, value, more) !== figureOf(name, limit, more));
  return [figureOf(name, value, moreDigits), figureOf(name, limit, moreDigits)];
}
