import { asText } from "../../base/json.ts";
import { isPlaceholder } from "../../base/placeholder.ts";
import { clip } from "../../base/text.ts";
import { first, type Span } from "./span.ts";

/** `attribute` is the suite's `live.user`. */
export function userOf(spans: readonly Span[], attribute: string | undefined): string | undefined {
  if (attribute !== undefined) return valuesOf(spans, [attribute])[0];
  // The Claude Agent SDK's `user.id` names the installation, which would make a customer of each pod.
  const others = spans.filter(({ name }) => !name.startsWith("claude_code."));
  return valuesOf(others, ["user.id", "enduser.id"])[0];
}

/** The first value of each attribute. Spans come in order of their start, so an agent's beats a sub-agent's. */
export function valuesOf(spans: readonly Span[], keys: readonly string[]): string[] {
  const values: string[] = [];
  for (const key of keys) {
    for (const { attributes } of spans) {
      const value = first(attributes, key);
      // A tracer that scrubs ids gives every customer the same one.
      if (value === undefined || isPlaceholder(value)) continue;
      values.push(clip(asText(value), 500));
      break;
    }
  }
  return values;
}
