import type { Usage } from "../../api/evidence.ts";
import { stringOf } from "./fields.ts";

/** Undefined unless both counts were reported, since a missing count is not zero. */
export function usageOf(model: unknown, inputTokens: unknown, outputTokens: unknown): Usage[] | undefined {
  if (typeof inputTokens !== "number" || typeof outputTokens !== "number") return undefined;
  return [{ model: stringOf(model), inputTokens, outputTokens }];
}
